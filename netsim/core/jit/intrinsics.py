"""Machine instructions that Numba has no Python for."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from netsim.core.jit.decorators import rule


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


@intrinsic  # type: ignore[untyped-decorator]
def words_from(_context: Any, parameters: Any, start: Any) -> Any:
    """A pointer's values from place `start` on, read as 32-bit integers. For compiled code only."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.gep(values[0], [values[1]]), ir.IntType(32).as_pointer())

    return types.CPointer(types.int32)(parameters, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_context: Any, _word: Any) -> Any:
    """How many bits of a 64-bit word are set. For compiled code only."""
    return types.int64(types.uint64), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])


@rule
def lowest_one(word: Any) -> int:
    """The place of the lowest set bit. For compiled code only."""
    return int(count_ones(~word & (word - types.uint64(1))))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, array: Any, _row: Any) -> Any:
    """Start loading a row of an array into the cache. Any row is safe. For compiled code only."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        view = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(view.strides, 0))
        arguments = [
            cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t),
            *map(cgutils.int32_t, (0, 3, 1)),
        ]
        function = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, function, "llvm.prefetch.p0"), arguments)

    return types.void(array, types.int64), emit
