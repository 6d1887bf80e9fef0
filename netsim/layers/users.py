"""Users' own MACs and routing protocols, written as classes."""

import functools
from collections.abc import Callable
from typing import Any

from netsim.core.errors import InputError
from netsim.core.jit import frozen, is_compiled
from netsim.layers.layer import Layer


def build_users_layer(model: Any, contract: Callable[[Any], Any], context: Any) -> Layer:
    """`model` is a NamedTuple class. Its `build(context)`, if it has one, gives an instance for a replication."""
    if not (isinstance(model, type) and issubclass(model, tuple) and hasattr(model, "_fields")):
        raise InputError(f"{model!r} is no protocol; write a class that derives from typing.NamedTuple")
    own: Any = model
    if not hasattr(own, "build") and len(own._field_defaults) < len(own._fields):
        raise InputError(
            f"{own.__name__}: give each field a default, or add a classmethod build(cls, context)"
        )
    rules = own.build(context) if hasattr(own, "build") else own()
    if not isinstance(rules, own):
        raise InputError(f"{own.__name__}.build must return an instance of the class")
    try:
        rules = frozen(rules, contract) if is_compiled(rules) else _in_python(model, contract)._make(rules)
    except TypeError as error:
        raise InputError(str(error)) from None
    return Layer(rules, int(getattr(rules, "timers", 1)), int(getattr(rules, "sensing_ns", 0)), is_users=True)


@functools.lru_cache(maxsize=16)
def _in_python(model: Any, contract: Callable[[Any], Any]) -> Any:
    """A subclass, so that the user's class stays as it was written."""
    methods = {
        name: getattr(model, name)
        for name in dir(model)
        if name.startswith("on_") and name not in model._fields
    }
    return contract(type(model.__name__, (model,), methods | {"__slots__": ()}))
