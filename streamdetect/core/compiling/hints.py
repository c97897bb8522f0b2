"""Asking the processor for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray


def prefetch(array: NDArray[Any], index: int, offset: int) -> None:
    """A hint about the byte `offset` past `array[index]`. It reads nothing, so it may point anywhere."""


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, word = context.make_array(signature.args[0])(context, builder, arguments[0]), ir.IntType(32)
    offset = builder.add(builder.mul(arguments[1], array.itemsize), arguments[2])
    address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [address, word(0), word(3), word(1)])  # to read, into every cache, as data
    return context.get_dummy_value()


type_callable(prefetch)(lambda _: lambda array, index, offset: types.none(array, types.int64, types.int64))
lower_builtin(prefetch, types.Array, types.int64, types.int64)(_emit)
