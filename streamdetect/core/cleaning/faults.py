"""Incidents in which the sensor itself is at fault: a value that is stuck, or out of range."""

import math

from streamdetect.core.cleaning.stuck import stuck_for
from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Records
from streamdetect.core.config import ChannelConfig, Config
from streamdetect.core.incidents.events import next_event, write_event, write_evidence
from streamdetect.core.incidents.lifecycle import NO_CHANGE, OUT_OF_RANGE, STUCK, Incident, on_abnormal, on_ordinary
from streamdetect.core.state import Channel, Sensor, opening_delay
from streamdetect.core.workspace import ChannelScore, Event, Workspace


@kernel
def has_fault(channel: Channel, channel_config: ChannelConfig, kind: int) -> bool:
    faulty = channel.outside if kind == OUT_OF_RANGE else channel_config.stuck and stuck_for(channel.hold) > 0
    return bool(faulty and not channel_config.ignore)


@kernel
def watch_faults(config: Config, sensor: Sensor, channels: Records[Channel], work: Workspace, time: int) -> None:
    for kind in range(STUCK, OUT_OF_RANGE + 1):
        incident = sensor.stuck if kind == STUCK else sensor.out_of_range
        faulty, onset = 0, time
        for c in range(len(channels)):
            if has_fault(channels[c], config.channels[channels[c].config_index], kind):
                faulty += 1
                onset = min(onset, channels[c].hold.since) if kind == STUCK else time
        sensor_config = config.sensors[sensor.config_index]
        if faulty:
            change = on_abnormal(incident, time, onset, opening_delay(sensor, sensor_config, time), kind, float(faulty))
        else:
            change = on_ordinary(incident, time, 1 if kind == STUCK else sensor_config.hold_off)
        if change != NO_CHANGE:
            event = next_event(work.cursor[0], work.events, 1 + kind - STUCK)
            write_event(event, sensor, incident, change, time, 0.0)
            _show_fault(event, incident, config.channels, channels, work.scores)


@routine
def _show_fault(
    event: Event,
    incident: Incident,
    channel_configs: Records[ChannelConfig],
    channels: Records[Channel],
    scores: Records[ChannelScore],
) -> None:
    for c in range(len(channels)):
        channel_config, score = channel_configs[channels[c].config_index], scores[c]
        score.weight = 1.0 if has_fault(channels[c], channel_config, event.kind) else 0.0
        score.expected = score.low = score.high = math.nan
        if event.kind == OUT_OF_RANGE:
            score.low, score.high = channel_config.lowest, channel_config.highest
    write_evidence(event, incident, channels, scores)
