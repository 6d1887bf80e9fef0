"""How rules get compiled. docs/architecture.md explains when to use which decorator."""

import functools
import hashlib
import inspect
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import ir
from numba.core import event, types
from numba.extending import intrinsic, overload_method, register_jitable

from netsim.core.box import Box, ReferenceType

_F = TypeVar("_F", bound=Callable[..., Any])
_T = TypeVar("_T")

# Counting references to every array of a model at every call would cost more than the rules do.
_RULE_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
_PACKAGES_WITHOUT_RULES = {"cli", "plots", "report", "results", "scenario", "study"}


@functools.cache
def cache_folder() -> Path | None:
    """Numba misses edits to a callee in another file, so each state of the source has its own folder."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for source in sorted(package.glob("*/**/*.py")):
        if source.relative_to(package).parts[0] not in _PACKAGES_WITHOUT_RULES:
            digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("netsim")
    folder = Path(root, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    folder, users_folder = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return decorator(cache=folder is not None, **options)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def kernel(function: _F) -> _F:
    """An entry from Python into compiled code, cached on disk. It may allocate arrays."""
    return cast(_F, _cached(numba.njit, function, error_model="numpy", nogil=True))


def rule(function: _F) -> _F:
    """Plain Python when Python calls it, and inlined when a kernel does.

    A rule allocates nothing and returns only numbers or tuples of numbers, never an array.
    """
    return cast(_F, register_jitable(**_RULE_OPTIONS)(function))


def scalar_rule(function: _F) -> _F:
    """A rule over numbers alone that is compiled for Python callers too, so integers wrap alike."""
    return cast(_F, _cached(numba.njit, function, **_RULE_OPTIONS))


def function_address(function: Callable[..., Any], signature: Any) -> int:
    """Compile `function` for calls by address, so that its callers compile once for all such functions."""
    return int(_c_function(function, signature).address)


@functools.cache
def _c_function(function: Callable[..., Any], signature: Any) -> Any:
    return _cached(functools.partial(numba.cfunc, signature), function, error_model="numpy")


@intrinsic  # type: ignore[untyped-decorator]
def call_address(_context: Any, address: Any, arguments: Any) -> Any:
    """Call a C function that returns a double. An array goes as its pointer. For compiled code only."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        passed = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        passed = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(arguments, passed, strict=True)
        ]
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in passed])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), passed)

    return types.float64(address, arguments), emit


_method_parameters: dict[str, list[str]] = {}


def rules(model: type[_T]) -> type[_T]:
    """Make each method of a NamedTuple a rule. Methods of one name take the same parameters everywhere."""
    for name, method in vars(model).items():
        if inspect.isfunction(method) and method.__module__ == model.__module__:
            parameters = list(inspect.signature(method).parameters)
            if name not in _method_parameters:
                _method_parameters[name] = parameters
                _dispatch_on_class(name, method)
            elif parameters != _method_parameters[name]:
                raise TypeError(
                    f"{model.__name__}.{name} must take {_method_parameters[name]}, or be renamed"
                )
    return model


def _dispatch_on_class(name: str, example: Callable[..., Any]) -> None:
    def select(self: Any, *_: Any, **__: Any) -> Any:
        return getattr(self.instance_class, name, None)

    select.__signature__ = inspect.signature(example)  # type: ignore[attr-defined]
    for holder in (types.BaseNamedTuple, ReferenceType):
        overload_method(holder, name, strict=False, jit_options=_RULE_OPTIONS)(select)


@kernel
def boxed(model: _T) -> Box[_T]:
    """For kernels that take a `Box`."""
    return Box(model)


def bind(entry: Callable[..., _T], model: Any, *examples: Any) -> Callable[..., _T]:
    """`entry(Box(model), ...)` for frequent calls from Python: a tenth of the cost of passing the model.

    The other arguments are converted, unchecked, to the types of `examples`.
    """
    box = model if isinstance(model, Box) else boxed(model)
    dispatcher: Any = entry
    signature = tuple(map(numba.typeof, (box, *examples)))
    dispatcher.compile(signature)
    return functools.partial(dispatcher.get_overload(signature), box)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells the user, once, why a first run pauses."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("netsim."):
            self.said = True
            kept = "Later runs reuse it." if cache_folder() else "Set NUMBA_CACHE_DIR to keep it."
            logging.getLogger("netsim").warning("netsim: compiling this model to machine code. %s", kept)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
