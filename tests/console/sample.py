from datetime import timedelta

import polars as pl

from tests.notify.sample import START


def scores(sensor, seconds, value=50.0, low=40.0, high=60.0):
    """Rows as in `Scores.table`."""
    times = [START + timedelta(seconds=second) for second in seconds]
    numbers = {"score": 0.5, "value": value, "expected": value, "low": low, "high": high}
    return pl.DataFrame({"sensor": sensor, "timestamp": times, "channel": "heat", **numbers})
