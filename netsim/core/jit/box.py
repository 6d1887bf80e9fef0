"""Models passed to compiled code by reference.

Numba passes a tuple as all of its leaves: hundreds of values for a network, at every call of every rule.
That is slow to enter from Python and slower to compile. A box holds the model once, and `box.value` is a
pointer into it that reads like the model itself.
"""

import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numba
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.experimental import structref
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    overload_attribute,
    register_model,
)

from netsim.core.jit.decorators import kernel

_T = TypeVar("_T")


@structref.register
class BoxType(types.StructRef):  # type: ignore[misc]
    @property
    def key(self) -> Any:
        """Numba's own is the type's name, which classes of one name would share."""
        return tuple(self.field_dict.items())


class Box(structref.StructRefProxy, Generic[_T]):  # type: ignore[misc]
    """Its arrays may be written to, but its fields are fixed. `boxed` makes one."""

    value: _T


structref.define_proxy(Box, BoxType, ["model"])


class ReferenceType(types.Type):  # type: ignore[misc]
    """A pointer to a NamedTuple in a box."""

    def __init__(self, target: Any) -> None:
        self.target, self.instance_class = target, target.instance_class
        super().__init__(f"&{target}")

    @property
    def key(self) -> Any:
        return self.target


@register_model(ReferenceType)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ReferenceType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


def _seen_as(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return ReferenceType(kind)
    return (
        types.BaseTuple.from_types(list(map(_seen_as, kind))) if isinstance(kind, types.BaseTuple) else kind
    )


def _read(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return pointer
    if isinstance(kind, types.BaseTuple):
        places = (cgutils.gep_inbounds(builder, pointer, 0, index) for index in range(len(kind)))
        parts = [_read(context, builder, *part) for part in zip(kind, places, strict=True)]
        return context.make_tuple(builder, _seen_as(kind), parts)
    value = builder.load(pointer)
    # Otherwise every write to an array would force the model's fields to be read again.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:
        fields = reference.target.fields
        return _seen_as(reference.target[fields.index(name)]) if name in fields else None


@lower_getattr_generic(ReferenceType)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, reference: ReferenceType, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    kind = reference.target[index]
    value = _read(context, builder, kind, cgutils.gep_inbounds(builder, pointer, 0, index))
    return impl_ret_borrowed(context, builder, _seen_as(kind), value)


@intrinsic  # type: ignore[untyped-decorator]
def _contents(_context: Any, box: Any) -> Any:
    kind = box.field_dict["model"]

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        payload = context.nrt.meminfo_data(builder, context.make_helper(builder, box, values[0]).meminfo)
        value = _read(
            context, builder, kind, builder.bitcast(payload, context.get_value_type(kind).as_pointer())
        )
        return impl_ret_borrowed(context, builder, _seen_as(kind), value)

    return _seen_as(kind)(box), emit


overload_attribute(BoxType, "value")(lambda box: lambda box: _contents(box))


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
    if signature not in dispatcher.overloads:
        dispatcher.compile(signature)
    return functools.partial(dispatcher.get_overload(signature), box)
