"""Slices without Python's rules for negative and overlong bounds, which take more instructions than most kernels."""

from typing import Any

from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray


def part[Array: NDArray[Any]](array: Array, first: int, length: int) -> Array:
    """It must lie within `array`, which is flat and contiguous."""
    return array[first : first + length]  # type: ignore[return-value]


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, (_, first, length) = context.make_array(signature.return_type)(context, builder, arguments[0]), arguments
    if context.enable_boundscheck:
        for bound in (first, builder.add(first, length)):
            cgutils.do_boundscheck(context, builder, bound, builder.add(array.nitems, first.type(1)))
    array.data, array.nitems = builder.gep(array.data, [first]), length
    array.shape = builder.insert_value(array.shape, length, 0)
    return array._getvalue()


type_callable(part)(lambda _: lambda array, first, length: array(array, types.int64, types.int64))
lower_builtin(part, types.Array, types.int64, types.int64)(_emit)
