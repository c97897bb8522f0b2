"""Setting a whole record to zeros, which is the state of having seen nothing."""

from typing import Any

from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from streamdetect.core.compiling.records import Record


def clear(record: Record) -> None:
    for name in record.dtype.names or ():
        setattr(record, name, 0) if name != "spare" else None


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cgutils.memset(builder, arguments[0], context.get_constant(types.intp, signature.args[0].size), 0)
    return context.get_dummy_value()


type_callable(clear)(lambda _: lambda record: types.none(record))
lower_builtin(clear, types.Record)(_emit)
