"""Taking in one reading's values, and noticing when the sensor itself is at fault."""

import math

from streamdetect.core.events import next_event, write_event, write_evidence
from streamdetect.core.exchange import Desk
from streamdetect.core.incidents import NO_CHANGE, OUT_OF_RANGE, STUCK, on_abnormal, on_ordinary
from streamdetect.core.intake import count_on, counter_rate, derive, measured
from streamdetect.core.jit import Floats, Record, Records, kernel, routine
from streamdetect.core.state import Rules
from streamdetect.core.stuck import hold_on, stuck_for


@kernel
def read_values(rules: Rules, channels: Records, desk: Desk, row: Floats, time: int, keep: bool) -> None:
    """Set each look's value from the row. With `keep` false no state changes."""
    for c in range(len(channels)):
        channel, look, own = channels[c], desk.looks[c], rules.channels[channels[c].rules]
        raw = row[c]
        if own.program.end > own.program.first:
            raw = math.nan
        look.value = _accept(channel, own, raw, time, keep)
    # Derived channels come second, since they can stand before their operands.
    for c in range(len(channels) if len(rules.programs) else 0):
        own = rules.channels[channels[c].rules]
        if own.program.end > own.program.first:
            raw = derive(rules.programs[own.program.first : own.program.end], channels, desk.looks, desk.scratch)
            desk.looks[c].value = _accept(channels[c], own, raw, time, keep)


@kernel
def _accept(channel: Record, rules: Record, raw: float, time: int, keep: bool) -> float:
    total = measured(rules, raw)
    if math.isnan(total):
        return math.nan
    outside = not rules.lowest <= total <= rules.highest
    value = math.nan if outside else counter_rate(channel.counter, total, time) if rules.counter else total
    if keep:
        channel.outside, channel.latest = outside, total if outside else channel.latest
        if not outside:
            count_on(channel.counter, total, time)
        if not math.isnan(value):
            channel.latest = value
            channel.smallest = value if value > 0 and not 0 < channel.smallest < value else channel.smallest
            hold_on(channel.hold, value, time)
    return value


@kernel
def has_fault(channel: Record, rules: Record, kind: int) -> bool:
    faulty = channel.outside if kind == OUT_OF_RANGE else rules.stuck and stuck_for(channel.hold) > 0
    return bool(faulty and not rules.ignore)


@kernel
def watch_faults(rules: Rules, sensor: Record, channels: Records, desk: Desk, time: int) -> None:
    for kind in range(STUCK, OUT_OF_RANGE + 1):
        incident = sensor.stuck if kind == STUCK else sensor.out_of_range
        faulty, onset = 0, time
        for c in range(len(channels)):
            if has_fault(channels[c], rules.channels[channels[c].rules], kind):
                faulty += 1
                onset = min(onset, channels[c].hold.since) if kind == STUCK else time
        own = rules.sensors[sensor.rules]
        if faulty:
            change = on_abnormal(incident, time, onset, own.min_duration, kind, float(faulty))
        else:
            change = on_ordinary(incident, time, 1 if kind == STUCK else own.hold_off)
        if change != NO_CHANGE:
            event = next_event(desk.cursor[0], desk.events, 1 + kind - STUCK)
            write_event(event, sensor, incident, change, time, 0.0)
            _show_fault(event, incident, rules.channels, channels, desk.looks)


@routine
def _show_fault(event: Record, incident: Record, rules: Records, channels: Records, looks: Records) -> None:
    for c in range(len(channels)):
        own, look = rules[channels[c].rules], looks[c]
        look.weight = 1.0 if has_fault(channels[c], own, event.kind) else 0.0
        look.expected = look.low = look.high = math.nan
        if event.kind == OUT_OF_RANGE:
            look.low, look.high = own.lowest, own.highest
    write_evidence(event, incident, channels, looks)
