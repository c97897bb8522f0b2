"""The features that a sensor has to ask for, and the view of many channels that change at once."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.detector.feeding import MINUTE, changes, detector, feed, minutes, seconds, steady

OPTIONAL = [long + each for long in ("", "long_") for each in ("minimum", "maximum", "slope", "count")]


def rise(values):
    """Of the fitted line, over the length of evenly spaced values."""
    return np.polyfit(np.arange(len(values)), values, 1)[0] * np.sqrt(len(values) ** 2 - 1)


ORACLES = {"minimum": np.min, "maximum": np.max, "slope": rise, "count": len}


@pytest.mark.parametrize("feature", OPTIONAL)
def test_each_agrees_with_numpy(feature):
    rows, oracle = steady("s", minutes(0, 400)), ORACLES[feature.removeprefix("long_")]
    found = feed(detector(features=[feature], window=5), rows, "views").scores.by_channel()[f"f_{feature}"][200:]
    values = np.array([each["x"] for *_, each in rows])

    def over(lengths):
        """The long window is seven whole short ones and the one being filled, so its length goes round."""
        return [oracle(sliding_window_view(values, n)[200 + at - n + 1]) for at, n in enumerate(lengths)]

    choices = [36 + (np.arange(200) + phase) % 5 for phase in range(5)] if "long" in feature else [[5] * 200]
    assert any(np.allclose(found, over(lengths), atol=1e-6) for lengths in choices)


@pytest.mark.parametrize("feature", OPTIONAL)
def test_each_alone_finds_a_fault_of_its_kind(feature):
    kind, start = feature.removeprefix("long_"), 3_000 * MINUTE
    times = [*range(0, start, 20), *range(start, start + 200 * MINUTE, 2 if kind == "count" else 20)]
    rows = steady("s", times)
    for _, at, values in rows:
        since = max(at - start, 0) / MINUTE
        values["x"] += {"minimum": -50 * (since > 0), "maximum": 50 * (since > 0), "slope": 3 * since, "count": 0}[kind]
    first, *_ = feed(detector(features=[feature], window={"size": "10m", "step": "2m"}), rows).alerts
    assert start < seconds(first.time) <= start + 100 * MINUTE


def test_small_jumps_of_many_channels_at_once_are_found_together_and_not_alone():
    def alerts(jumping):
        rows = steady("s", minutes(0, 1_510), "abcdefghijkl")
        for step, (_, _, values) in enumerate(rows[1_500:1_504]):
            values.update(dict.fromkeys(jumping, 20 + 1.6 * (-1) ** step))
        return feed(detector(features=["change"]), rows).alerts

    assert alerts("a") == []
    assert changes(together := alerts("abcdefghijkl")) == [("s", "opened")]
    assert "several channels" in together[0].message
