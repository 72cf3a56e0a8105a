"""Ask for memory ahead of its use: some kernels wait on reads more than on arithmetic."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, int32_t, voidptr_t
from numba.extending import intrinsic

LINE = 16  # Four-byte numbers in a line of the cache.


def _typer(_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, int32_t(0), int32_t(3), int32_t(1)])  # Read, keep, data.

    return types.void(array, types.int64), generate


# prefetch(array, offset), in a kernel: a hint for the element at this flat offset. It cannot fault.
prefetch = intrinsic(_typer)
