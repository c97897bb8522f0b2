"""The order in which the router sends a backlog on, when one sensor's clock is wrong."""

import json

import numpy as np
import pytest

from streamdetect import Detector, Settings
from streamdetect.kafka.clients import Messages
from streamdetect.kafka.input.decoding import InputDecoder
from streamdetect.kafka.rekeying.batches import RekeyedBatch
from streamdetect.kafka.rekeying.clocks import BY_EVENT, BY_RECORD, corrected_times
from tests.kafka.plant import START


def backlog(minutes, partitions, error, clock):
    """Each partition's messages in these minutes. The clock of sensor 5 is `error` minutes ahead."""
    decoder, parts = InputDecoder(Settings()), []
    for partition, sensors in enumerate(partitions):
        sent = [(START + 60 * minute, sensor) for minute in minutes for sensor in sensors]
        values = [
            json.dumps({"sensor": f"pump-{sensor}", "timestamp": time + 60 * error * (sensor == 5), "v": 1}).encode()
            for time, sensor in sent
        ]
        stamps = [1_000 * time for time, _ in sent] if clock == BY_RECORD else [2_000 * START] * len(sent)
        parts.append(decoder.read(partition, Messages(range(len(sent)), values, [None] * len(sent), stamps, int, id)))
    whole = RekeyedBatch.join(parts)
    return whole, corrected_times(whole, parts, clock)


@pytest.mark.parametrize("error", [-50 * 525_600, -600, -10, 10, 600])
@pytest.mark.parametrize(
    ("clock", "partitions"),
    [(BY_EVENT, [range(4), range(4, 12)]), (BY_RECORD, [range(5), [5], range(6, 12)])],
    ids=["by event", "by record"],
)
def test_a_wrong_clock_makes_no_sensor_silent(clock, partitions, error):
    detector = Detector()
    for first in range(0, 600, 150):
        whole, times = backlog(range(first, first + 150), partitions, error, clock)
        assert len(times) == 150 * 12
        outcome = detector.process(whole.take(np.argsort(times, kind="stable")).readings)
        assert (outcome.alerts, outcome.rejected) == ([], [])


@pytest.mark.parametrize("clock", [BY_EVENT, BY_RECORD])
def test_right_clocks_are_left_alone_however_few_share_a_partition(clock):
    whole, times = backlog(range(0, 6_000, 60), [[0], [1, 2], range(3, 30)], 0, clock)
    assert times.tolist() == whole.readings.time.tolist()
