"""The graph of the links that are up. Agents count from 0, and the base, if any, is the last node."""

import numpy as np

from netsim.core.arrays import Bools, Floats, Int32s, Ints
from netsim.core.jit import kernel, rule
from netsim.core.numerics import set_leader

MOST_COMPILED_NODES = 500  # for more, all eigenvalues at once would keep Ctrl-C waiting


@rule
def join_components(first_link: Ints, others: Int32s, up: Bools, roots: Ints) -> tuple[int, int]:
    """Give the nodes of each component one root. Returns how many links are up, and how many joined two."""
    links_up, joins = 0, 0
    for node in range(len(roots)):
        roots[node] = node
    for agent in range(len(first_link) - 1):
        for link in range(first_link[agent], first_link[agent + 1]):
            links_up += up[link]
            if joins < len(roots) - 1 and up[link]:
                own, their = set_leader(roots, agent), set_leader(roots, others[link] + 0)
                roots[own] = their
                joins += own != their
    return links_up, joins


@kernel
def laplacian_of(first_link: Ints, others: Int32s, up: Bools, present: Bools) -> Floats:
    """With a row for each node that is present."""
    rows = np.empty(len(present), np.int64)
    size = 0
    for node in range(len(present)):
        rows[node] = size
        size += present[node]
    laplacian = np.zeros((size, size))
    for agent in range(len(first_link) - 1):
        for link in range(first_link[agent], first_link[agent + 1]):
            if up[link]:
                own, their = rows[agent], rows[others[link]]
                laplacian[own, their] = laplacian[their, own] = -1.0
                laplacian[own, own] += 1.0
                laplacian[their, their] += 1.0
    return laplacian


def large_algebraic_connectivity(laplacian: Floats) -> float:
    """Of a connected graph, in short calls: Lanczos's method on an inverse."""
    from scipy import linalg
    from scipy.sparse.linalg import LinearOperator, eigsh

    # Adding 1 everywhere lifts the eigenvalue 0 to the number of nodes, which no other one exceeds.
    factor = linalg.cho_factor((laplacian + 1).T, overwrite_a=True, check_finite=False)
    inverse = LinearOperator(
        laplacian.shape, lambda vector: linalg.cho_solve(factor, vector, check_finite=False), dtype=float
    )
    start = np.random.default_rng(0).random(len(laplacian))
    return float(1 / eigsh(inverse, 1, v0=start, tol=1e-9, return_eigenvectors=False)[0])
