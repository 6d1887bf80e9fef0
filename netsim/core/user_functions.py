"""Keys that take a user's function: `"file.py:name"`, or in Python the function itself."""

import functools
import inspect
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from netsim.core.errors import InputError
from netsim.core.files import PythonObject


def locate_function(value: Any, info: ValidationInfo) -> Any:
    # A saved result has only the name of a function that was passed in Python, as "<function name>".
    if callable(value) or (isinstance(value, str) and value.startswith("<function ")):
        return value
    return PythonObject.locate(str(value), (info.context or {}).get("folder", Path.cwd()))


def as_written(value: Any) -> Any:
    return str(value) if isinstance(value, PythonObject) else value


def load_function(located: Any) -> Any:
    """From what `locate_function` gave."""
    if isinstance(located, str):
        raise InputError(f"{located} was passed in Python and is not saved; pass it again")
    return _load(located, located.fingerprint()) if isinstance(located, PythonObject) else located


@functools.cache
def _load(named: PythonObject, _fingerprint: str) -> Any:
    return named.load()


def takes(function: Any, count: int) -> bool:
    """Whether it can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True
