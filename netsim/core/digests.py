"""A digest of a user's code and values, which tells whether they have changed."""

import dataclasses
import dis
import functools
import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel


def digest(value: Any) -> str:
    """The same in any process, unlike a pickle. It follows a function into the values that it uses."""
    hashed = hashlib.sha256()
    for piece in _pieces(value, ()):
        hashed.update(piece.encode(errors="backslashreplace") + b"\0")
    return hashed.hexdigest()[:16]


def _pieces(value: Any, within: tuple[int, ...]) -> Iterator[str]:
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif id(value) not in within:
        yield f"({type(value).__name__}"
        for part in _parts(value):
            yield from _pieces(part, (*within, id(value)))
        yield ")"


def _parts(value: Any) -> Any:
    match value:
        case list() | tuple():
            return [*getattr(value, "_fields", ()), *value]
        case Mapping():
            return value.items()
        case set() | frozenset():
            return sorted(map(digest, value))
        case np.ndarray():
            return value.shape, str(value.dtype), value.tolist() if value.dtype.hasobject else value.tobytes()
        case _ if hasattr(type(value), "to_csv"):  # a table of pandas, which is slow to import
            return [value.to_csv()]
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case MethodType():
            return value.__func__, value.__self__
        case functools.partial():
            return value.func, value.args, value.keywords
        case ModuleType():
            file = getattr(value, "__file__", None)
            return [Path(file).read_bytes() if file and not is_installed(file) else value.__name__]
        case FunctionType() if hasattr(value, "_netsim_compiled") or not is_installed(
            value.__code__.co_filename
        ):
            used = {name: value.__globals__.get(name) for name in _names(value.__code__, "LOAD_GLOBAL")}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            attributes = _module_attributes([*used.values(), *cells], value.__code__)
            return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used, attributes
        case type():
            members = [own for cls in value.__mro__ for own in vars(cls).items()]
            kinds = FunctionType, staticmethod, classmethod, int, float, str, tuple
            return value.__name__, [(k, v) for k, v in members if isinstance(v, kinds) and _is_setting(k, v)]
    if hasattr(value, "__wrapped__"):  # a decorated function, such as a compiled or a cached one
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return type(value), [getattr(value, field.name) for field in dataclasses.fields(value)]
    if hasattr(value, "__dict__") and not isinstance(value, FunctionType):
        module_file = getattr(sys.modules.get(type(value).__module__), "__file__", None)
        if module_file and is_installed(module_file) and not isinstance(value, BaseModel):
            return type(value).__name__, [item for item in vars(value).items() if _is_data(*item)]
        return type(value), vars(value)
    return [re.sub(r" at 0x\w+", "", repr(value))]


def _module_attributes(values: list[Any], code: CodeType) -> list[Any]:
    """What the code reads from the user's own modules, whose files do not show what was set since."""
    names = set(_names(code, "LOAD_ATTR", "LOAD_METHOD"))
    modules = [own for own in values if _is_users_module(own)]
    attributes = []
    for module in modules:  # it grows by the submodules
        for name in sorted(names & vars(module).keys()):
            attributes.append(member := vars(module)[name])
            if _is_users_module(member) and member not in modules:
                modules.append(member)
    return attributes


def _is_users_module(value: Any) -> bool:
    file = getattr(value, "__file__", None) if isinstance(value, ModuleType) else None
    return file is not None and not is_installed(file)


def _is_data(name: str, member: Any) -> bool:
    """Of a library's object, such as a distribution or a logger, as opposed to its caches and its ties."""
    is_plain = isinstance(member, str | int | float | tuple | list | dict)
    return isinstance(member, np.ndarray) or (is_plain and not name.startswith("_"))


def _is_setting(name: str, member: Any) -> bool:
    """As opposed to what Python notes about a class, such as its module and line."""
    return callable(member) or not name.startswith("__")


def _names(code: CodeType, *operations: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, *operations)


@functools.cache
def is_installed(file: str) -> bool:
    libraries = [
        str(Path(__file__).parents[1]),
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
    ]
    return any(Path(file).resolve().is_relative_to(Path(folder).resolve()) for folder in libraries)
