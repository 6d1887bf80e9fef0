"""The fields of any message, as the columns of a table."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from netsim.core.bags.bag import Bag
from netsim.core.errors import InputError, suggest

_INDEX = re.compile(r"\[\d{1,9}\]")
# A value, and the names and indices that lead on from it.
_Cell = tuple[Any, tuple[str, ...]]


def leaves(bag: Bag, type_name: str) -> dict[str, bool]:
    """Each field by its dotted path, such as networks.rssi, and whether it holds numbers."""
    found: dict[str, bool] = {}
    for name, (node, details) in bag.fields(type_name):
        if node.name in {"ARRAY", "SEQUENCE"}:
            node, details = details[0]
        if node.name == "NAME":
            found |= {f"{name}.{path}": is_number for path, is_number in leaves(bag, details).items()}
        else:
            found[name] = details[0] not in {"string", "bool"}
    return found


def paths_named(name: str, paths: Mapping[str, bool]) -> list[str]:
    """A name may leave out the start of its path, and may pick from a list, as in data[2]."""
    bare = _INDEX.sub("", name).lower()
    whole = [path for path in paths if path.lower() == bare]
    ending = whole or [path for path in paths if path.lower().endswith(f".{bare}")]
    return [
        path[: len(path) - len(bare)] + _spelled_as(name, path[len(path) - len(bare) :]) for path in ending
    ]


def _spelled_as(name: str, path: str) -> str:
    """The path, with the indices that the name has."""
    pairs = zip(path.split("."), name.split("."), strict=True)
    return ".".join(field + "".join(_INDEX.findall(given)) for field, given in pairs)


def path_named(name: str, paths: Mapping[str, bool], topic: str) -> str:
    found = paths_named(name, paths)
    if not found:
        raise InputError(f"{topic} has no field {name!r}; {suggest(name, paths)}")
    if len(found) > 1:
        raise InputError(f"in {topic}, {name!r} could be {' or '.join(found)}; give the whole path")
    return found[0]


def steps_of(path: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", path))


def rows_of(cells: Mapping[str, _Cell]) -> Iterator[dict[str, Any]]:
    """One for each element of a list. Lists side by side are read in step, and single values are repeated."""
    reached = {name: _descend(*cell) for name, cell in cells.items()}
    lists = {name: cell for name, cell in reached.items() if isinstance(cell[0], list | np.ndarray)}
    if not lists:
        yield {name: value for name, (value, _) in reached.items()}
        return
    lengths = {len(values) for values, _ in lists.values()}
    if len(lengths) > 1:
        raise InputError(f"the lists {' and '.join(lists)} differ in length, so they cannot be paired")
    for index in range(lengths.pop()):
        yield from rows_of(reached | {name: (values[index], rest) for name, (values, rest) in lists.items()})


def _descend(value: Any, steps: tuple[str, ...]) -> _Cell:
    """As far as the next list."""
    while steps and value is not None:
        if steps[0].isdigit():
            value = value[int(steps[0])] if int(steps[0]) < len(value) else None
        elif isinstance(value, list | np.ndarray):
            break
        else:
            value = getattr(value, steps[0])
        steps = steps[1:]
    return value, steps
