"""Moving a sensor on by one step: its oldest held reading leaves the queue, or its event-time window closes."""

import math

from streamdetect.core.calendar import in_maintenance, time_of_week
from streamdetect.core.exchange import Desk
from streamdetect.core.faults import has_fault, read_values, watch_faults
from streamdetect.core.incidents import STUCK
from streamdetect.core.intake import restore, transform
from streamdetect.core.jit import Floats, Record, Records, kernel
from streamdetect.core.ordering import drop_oldest, row_start
from streamdetect.core.slicing import part
from streamdetect.core.state import Rules, State, channels_of, panes_of, queue_of
from streamdetect.core.window import load, merge, nothing, single, skip, store


@kernel
def release(state: State, rules: Rules, desk: Desk, keep: bool) -> bool:
    """Take the cursor's sensor one step towards the cursor's `until`. True when the looks have panes to be judged.

    With `keep` false, take the row in the desk's scratch at the cursor's time instead, and change no state.
    """
    cursor = desk.cursor[0]
    sensor = state.sensors[cursor.slot]
    own, order, channels = rules.sensors[sensor.rules], sensor.order, part(state.channels, *channels_of(sensor))
    start = row_start(order, own.capacity, 1 + sensor.width, 0)
    queue = part(state.arena, *queue_of(sensor, own))
    time, row = int(queue[start]), part(queue, start + 1, sensor.width)
    due = order.held > order.suspect and (time <= cursor.until or order.held - order.suspect > own.capacity - 2)
    closing = keep and sensor.window_open and (time if due else cursor.until) >= sensor.window_end
    cursor.draining = keep and (due or closing)
    if not keep:
        time, row = cursor.time, part(desk.scratch, len(desk.scratch) - sensor.width, sensor.width)
    elif cursor.draining:
        time = order.judged = sensor.window_end if closing else time
    else:
        return False
    cursor.time, cursor.weekly = time, time_of_week(rules.spans, own, time)
    if closing:
        _close_window(rules, sensor, channels, desk.looks)
        return True
    if keep:
        drop_oldest(order, own.capacity)
    if in_maintenance(rules.spans, own, time, cursor.weekly):
        return False
    read_values(rules, channels, desk, row, time, keep)
    if keep:
        watch_faults(rules, sensor, channels, desk, time)
    _make_panes(rules, channels, desk.looks, time / own.stride if own.stride else float(sensor.steps))
    if keep and own.stride:
        _fill_window(state.arena, sensor, own, channels, desk.looks, time)
        return False
    return True


@kernel
def _make_panes(rules: Rules, channels: Records, looks: Records, position: float) -> None:
    for c in range(len(channels)):
        own = rules.channels[channels[c].rules]
        value = looks[c].value
        if own.exponent != 1 and not math.isnan(value):
            # Zero has no logarithm, but a drop to it must not go unseen.
            value = transform(channels[c].smallest / 2 if own.exponent == 0 and value <= 0 else value, own.exponent)
        unused = math.isnan(value) or own.ignore or has_fault(channels[c], own, STUCK)
        store(looks[c].pane, 0, nothing() if unused else single(value, position))


@kernel
def _fill_window(arena: Floats, sensor: Record, own: Record, channels: Records, looks: Records, time: int) -> None:
    end = (time // own.stride + 1) * own.stride
    for c in range(len(channels)):
        if not sensor.window_open and sensor.steps > 0:
            empty = (end - sensor.window_end) // own.stride - 1
            skip(channels[c].model.window, part(arena, *panes_of(sensor, own, c)), empty)
        store(channels[c].pane, 0, merge(load(channels[c].pane, 0), load(looks[c].pane, 0)))
    sensor.window_open, sensor.window_end = True, end


@kernel
def _close_window(rules: Rules, sensor: Record, channels: Records, looks: Records) -> None:
    for c in range(len(channels)):
        pane = load(channels[c].pane, 0)
        looks[c].value = restore(pane.mean, rules.channels[channels[c].rules].exponent) if pane.size else math.nan
        store(looks[c].pane, 0, pane)
        store(channels[c].pane, 0, nothing())
    sensor.window_open = False
