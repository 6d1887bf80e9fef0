"""Agents' actions as a user's compiled function sees them: like a dict or a tuple, but with nothing copied."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    overload,
    overload_method,
    register_model,
)

from netsim.core.jit.decorators import RULE_OPTIONS, rule

_WHOLES = types.CPointer(types.int64)
_FIELDS = ("count", "agents", "rows", "table")


class _ViewType(types.IterableType):  # type: ignore[misc]
    """Entry k is agent `agents[k]`, whose action is `table[rows[k]]`."""

    def __init__(self, action: Any, form: str) -> None:
        """`form` is "dict", "keys", "values", "items" or "tuple"."""
        self.action, self.form = action, form
        pair = types.BaseTuple.from_types([types.int64, action])
        self.dtype = {"dict": types.int64, "keys": types.int64, "items": pair}.get(form, action)
        super().__init__(f"{form} of actions ({action})")

    @property
    def iterator_type(self) -> Any:
        return _IteratorType(self)


class _IteratorType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, view: _ViewType) -> None:
        self.view = view
        super().__init__(f"iter({view})", view.dtype)


@register_model(_ViewType)
class _ViewModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _ViewType) -> None:
        kinds = types.int64, _WHOLES, _WHOLES, types.CPointer(kind.action)
        super().__init__(manager, kind, list(zip(_FIELDS, kinds, strict=True)))


@register_model(_IteratorType)
class _IteratorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _IteratorType) -> None:
        super().__init__(manager, kind, [("view", kind.view), ("place", types.EphemeralPointer(types.int64))])


for _field in _FIELDS:
    make_attribute_wrapper(_ViewType, _field, f"_{_field}")


@intrinsic  # type: ignore[untyped-decorator]
def dict_view(_context: Any, agents: Any, rows: Any, table: Any, example: Any, _count: Any) -> Any:
    """If `table` has two axes, each row is an action that is a tuple as long as `example`."""
    view = _ViewType(table.dtype if table.ndim == 1 else types.UniTuple(table.dtype, len(example)), "dict")

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        made = context.make_helper(builder, view)
        made.count = values[4]
        for name, kind, array in zip(_FIELDS[1:], (agents, rows, table), values, strict=False):
            data = context.make_array(kind)(context, builder, array).data
            setattr(made, name, builder.bitcast(data, getattr(made, name).type))
        return made._getvalue()

    return view(agents, rows, table, example, types.int64), emit


def _as_form(form: str) -> Any:
    return intrinsic(lambda _, view: (_ViewType(view.action, form)(view), lambda *emitting: emitting[3][0]))


tuple_view = _as_form("tuple")  # of a view of all agents, in order


@rule
def action_in_row(view: Any, row: int) -> Any:
    return view._table[row]


@lower_builtin("getiter", _ViewType)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.view = values[0]
    iterator.place = cgutils.alloca_once_value(builder, context.get_constant(types.int64, 0))
    return iterator._getvalue()


@lower_builtin("iternext", _IteratorType)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    kind = signature.args[0].view
    iterator = context.make_helper(builder, signature.args[0], values[0])
    view, place = context.make_helper(builder, kind, iterator.view), builder.load(iterator.place)
    remains = builder.icmp_signed("<", place, view.count)
    result.set_valid(remains)
    with builder.if_then(remains):
        agent, row = (builder.load(builder.gep(array, [place])) for array in (view.agents, view.rows))
        action = builder.load(builder.gep(view.table, [row]))
        if kind.form == "items":
            result.yield_(context.make_tuple(builder, kind.dtype, [agent, action]))
        else:
            result.yield_(agent if kind.form in {"dict", "keys"} else action)
        builder.store(builder.add(place, place.type(1)), iterator.place)


def _define_method(form: str) -> None:
    convert = _as_form(form)
    overload_method(_ViewType, form, jit_options=RULE_OPTIONS)(
        lambda view: (lambda view: convert(view)) if view.form == "dict" else None
    )


for _form in ("keys", "values", "items"):
    _define_method(_form)


@overload(len, jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _length(view: Any) -> Any:
    return (lambda view: view._count) if isinstance(view, _ViewType) else None


@overload(bool, jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _has_any(view: Any) -> Any:
    return (lambda view: view._count > 0) if isinstance(view, _ViewType) else None


@overload(operator.contains, jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _contains(view: Any, wanted: Any) -> Any:
    def contains(view: Any, wanted: Any) -> bool:
        found = False
        for entry in view:
            found |= entry == wanted
        return found

    return contains if isinstance(view, _ViewType) else None


@overload(operator.getitem, jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _item(view: Any, agent: Any) -> Any:
    def of_dict(view: Any, agent: int) -> Any:
        for other, action in view.items():
            if other == agent:
                return action
        raise KeyError("this agent was not heard")

    def of_tuple(view: Any, agent: int) -> Any:
        if not -view._count <= agent < view._count:
            raise IndexError("there is no such agent")
        return view._table[view._rows[agent + view._count * (agent < 0)]]

    if isinstance(view, _ViewType) and isinstance(agent, types.Integer):
        return {"dict": of_dict, "tuple": of_tuple}.get(view.form)
    return None


@overload_method(_ViewType, "get", jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _get(view: Any, agent: Any, default: Any = None) -> Any:
    def get(view: Any, agent: int, default: Any = None) -> Any:
        return view[agent] if agent in view else default  # noqa: SIM401

    return get if view.form == "dict" else None


@overload(sum, jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _sum(view: Any) -> Any:
    def add_up(view: Any) -> Any:
        total = 0
        for entry in view:
            total += entry
        return total

    return add_up if isinstance(view, _ViewType) else None


@overload_method(_ViewType, "count", jit_options=RULE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _count(view: Any, wanted: Any) -> Any:
    def count(view: Any, wanted: Any) -> int:
        found = 0
        for action in view:
            found += action == wanted
        return found

    return count if view.form == "tuple" else None
