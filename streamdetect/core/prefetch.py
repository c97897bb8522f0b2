"""Asking for memory a few readings early. A large fleet's models are in no cache when their turn comes."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.backlog import can_wait
from streamdetect.core.compiling.hints import prefetch
from streamdetect.core.compiling.jit import kernel
from streamdetect.core.config import Config
from streamdetect.core.state import Channel, Sensor, State
from streamdetect.core.statistics.window import WORDS
from streamdetect.core.workspace import Batch, Workspace

LINE = 64  # bytes
SMALL_FLEET = 100
SENSORS_AHEAD, CHANNELS_AHEAD = 4, 2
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
_ARRIVAL_BYTES = tuple(
    place[1] for name, place in dict(Channel.dtype.fields or {}).items() if name in ("name", "presence")
)


@kernel
def prefetch_rows(state: State, config: Config, work: Workspace, batch: Batch) -> None:
    row = work.cursor[0].row
    if row + SENSORS_AHEAD >= len(batch.time) or len(state.sensors) <= SMALL_FLEET:
        return
    _prefetch_sensor(state, batch.slots[batch.sensor[row + SENSORS_AHEAD]])
    slot = batch.slots[batch.sensor[row + CHANNELS_AHEAD]]
    if slot >= 0:
        sensor = state.sensors[slot]
        prefetch(state.arena, sensor.block, 0)
        prefetch(state.schedule, slot, 0)
        if can_wait(config, work, sensor):
            for offset in _ARRIVAL_BYTES:
                prefetch(state.channels, sensor.first_channel, offset)
        else:
            _prefetch_channel(state, sensor)


@kernel
def prefetch_chains(state: State, work: Workspace, row: int) -> None:
    if row + SENSORS_AHEAD < len(work.chains):
        _prefetch_sensor(state, work.chains[row + SENSORS_AHEAD].slot)
        _prefetch_channel(state, state.sensors[work.chains[row + CHANNELS_AHEAD].slot])
        _prefetch_places(state, state.sensors[work.chains[row + 1].slot])


@kernel
def _prefetch_sensor(state: State, slot: int) -> None:
    for offset in range(0, _SENSOR_BYTES + LINE, LINE):
        prefetch(state.sensors, slot, offset)


@kernel
def _prefetch_channel(state: State, sensor: Sensor) -> None:
    for offset in _CHANNEL_LINES:
        prefetch(state.channels, sensor.first_channel, offset)


@kernel
def _prefetch_places(state: State, sensor: Sensor) -> None:
    """The lines whose place only the model knows, now that it has been fetched itself."""
    model = state.channels[sensor.first_channel].model
    prefetch(model.search.samples, model.search.filled, 0)
    for season in range(2):
        prefetch(model.seasons.level, model.seasons.bin[season], 0)
        prefetch(model.seasons.visits, model.seasons.bin[season], 0)
    for offset in range(0, 3 * LINE, LINE):
        prefetch(state.arena, sensor.block + model.window.filled * WORDS, offset)
