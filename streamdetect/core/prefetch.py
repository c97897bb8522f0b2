"""Asking for memory a few readings early. A large fleet's models are in no cache when their turn comes."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from streamdetect.core.compiling.jit import kernel
from streamdetect.core.state import Channel, Sensor, State
from streamdetect.core.statistics.window import WORDS
from streamdetect.core.workspace import Batch

LINE = 64  # bytes
SMALL_FLEET, LARGE_FLEET = 100, 4_000
SENSORS_AHEAD, CHANNELS_AHEAD, ROWS_AHEAD = 4, 2, 64
_SELDOM_READ = (
    "search.samples",
    "seasons.level",
    "seasons.spread",
    "seasons.visits",
    "calibration.rising",
    "calibration.novel",
    "calibration.tail",
    "curves",
    "drift.levels",
    "calibration.peaks",
    "window.blocks",
    "initial_samples",
)


def _lines_in_use() -> NDArray[Any]:
    """Offsets into a channel's record that cover all that every reading touches."""
    used = np.ones(Channel.dtype.itemsize, np.uint8)
    used.view(Channel.dtype)["habits"].fill(0)
    for path in _SELDOM_READ:
        reduce(lambda fields, name: fields[name], path.split("."), used.view(Channel.dtype)["model"]).fill(0)
    return np.unique(np.flatnonzero(used) // LINE) * LINE


_CHANNEL_LINES, _SENSOR_BYTES = _lines_in_use(), Sensor.dtype.itemsize


@kernel
def prefetch_ahead(state: State, batch: Batch, row: int) -> None:
    if row + SENSORS_AHEAD >= len(batch.time):
        return
    _prefetch(batch.sensor, row + ROWS_AHEAD, 0)
    _prefetch(batch.time, row + ROWS_AHEAD, 0)
    _prefetch(batch.start, row + ROWS_AHEAD, 0)
    _prefetch(batch.channel, batch.start[row] + ROWS_AHEAD, 0)
    _prefetch(batch.value, batch.start[row] + ROWS_AHEAD, 0)
    if len(state.sensors) <= SMALL_FLEET:
        return
    for offset in range(0, _SENSOR_BYTES + LINE, LINE):
        _prefetch(state.sensors, batch.slots[batch.sensor[row + SENSORS_AHEAD]], offset)
    slot = batch.slots[batch.sensor[row + CHANNELS_AHEAD]]
    if slot >= 0:
        _prefetch(state.arena, state.sensors[slot].block, 0)
        _prefetch(state.schedule, slot, 0)
        for offset in _CHANNEL_LINES:
            _prefetch(state.channels, state.sensors[slot].first_channel, offset)
    slot = batch.slots[batch.sensor[row + 1]]
    if slot >= 0 and len(state.sensors) > LARGE_FLEET:
        _prefetch_places(state, state.sensors[slot])


@kernel
def _prefetch_places(state: State, sensor: Sensor) -> None:
    """The lines whose place only the model knows, now that it has been fetched itself."""
    model = state.channels[sensor.first_channel].model
    _prefetch(model.search.samples, model.search.filled, 0)
    for season in range(2):
        _prefetch(model.seasons.level, model.seasons.bin[season], 0)
        _prefetch(model.seasons.visits, model.seasons.bin[season], 0)
    for offset in range(0, 3 * LINE, LINE):
        _prefetch(state.arena, sensor.block + model.window.filled * WORDS, offset)


def _prefetch(array: NDArray[Any], index: int, offset: int) -> None:
    """A hint about the byte `offset` past `array[index]`. It reads nothing, so it may point anywhere."""


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, word = context.make_array(signature.args[0])(context, builder, arguments[0]), ir.IntType(32)
    offset = builder.add(builder.mul(arguments[1], array.itemsize), arguments[2])
    address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [address, word(0), word(3), word(1)])  # to read, into every cache, as data
    return context.get_dummy_value()


_hint = intrinsic(lambda _, array, index, offset: (types.void(array, types.int64, types.int64), _emit))
overload(_prefetch, inline="always")(
    lambda array, index, offset: lambda array, index, offset: _hint(array, index, offset)
)
