import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def by_name(lines):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return {canonicalize_name(requirement.name): requirement.specifier for requirement in requirements}


def versions(specifiers, operator):
    return {
        name: Version(clause.version)
        for name, specifier in specifiers.items()
        for clause in specifier
        if clause.operator == operator
    }


def pins(file):
    return versions(by_name((ROOT / file).read_text(encoding="utf-8").splitlines()), "==")


BOUNDS = by_name(
    PROJECT["dependencies"]
    + PROJECT["optional-dependencies"]["cluster"]
    + PROJECT["optional-dependencies"]["ros"]
)


def test_the_lowest_versions_that_are_tested_are_the_lower_bounds():
    assert pins("constraints-lowest.txt") == versions(BOUNDS, ">=")
    assert pins("constraints-lowest.txt").keys() == BOUNDS.keys()


def test_the_usual_versions_are_within_the_bounds():
    usual = pins("constraints.txt")
    assert [name for name, bounds in BOUNDS.items() if usual[name] not in bounds] == []


def test_no_numba_is_allowed_beyond_the_release_that_is_tested():
    tested = pins("constraints.txt")["numba"]
    assert versions(BOUNDS, "<")["numba"] == Version(f"{tested.major}.{tested.minor + 1}")


def test_every_library_that_is_imported_has_a_bound():
    imported = set()
    for path in (ROOT / "netsim").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module]
                    if isinstance(node, ast.ImportFrom)
                    else [alias.name for alias in node.names]
                )
                imported |= {name.partition(".")[0] for name in names}
    pinned_by_others = {"llvmlite", "pydantic_core"}
    in_extras = by_name(PROJECT["optional-dependencies"]["learning"])
    providers = packages_distributions()
    for library in imported - sys.stdlib_module_names - pinned_by_others - {"netsim"}:
        assert (BOUNDS | in_extras).keys() & map(canonicalize_name, providers[library]), library
