"""The scores topic, against the scores of one detector."""

import json
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from streamdetect import Detector
from streamdetect.kafka.scores import FIELDS, Thinner
from tests.kafka import plant
from tests.kafka.deployment import wait_for

FRAME = plant.readings(0, 300, sensors=4).with_columns(flow=pl.col("level").shift(7, fill_value=20).sin().round(3))
INTERVAL = ["sensor", "channel", pl.col("timestamp").dt.truncate("20m").alias("interval")]
ORDER = ["sensor", "channel", "timestamp"]


def table(values):
    rows = [row | {"timestamp": datetime.fromisoformat(row["timestamp"])} for row in map(json.loads, values)]
    return pl.DataFrame(rows, infer_schema_length=None)


def thinned(frame):
    """The oracle: each interval's first, lowest and highest row."""
    scores, value = Detector().score_many(frame).scores.table().select(FIELDS), pl.col("value")
    place = pl.int_range(pl.len())
    chosen = (place == 0) | (place == value.arg_min()) | (place == value.arg_max())
    return scores.filter(chosen.over(INTERVAL)).sort(ORDER)


def test_thinning_keeps_the_first_and_the_extremes_however_the_input_is_batched():
    detector, thinner, records = Detector(), Thinner("scores", timedelta(minutes=20)), []
    cuts = [0, *sorted(np.random.default_rng(0).choice(len(FRAME), 40, replace=False)), len(FRAME)]
    for start, end in pairwise(cuts):
        records += thinner.add(detector.score_many(FRAME[start:end]).scores)
    got = table(record.value for record in [*records, *thinner.flush()])
    assert got.sort(ORDER, maintain_order=True).rows() == thinned(FRAME).rows()
    assert got.select(pl.col("timestamp").diff().min().over("sensor", "channel").min()).item() > timedelta(0)


def test_no_interval_sends_every_reading():
    detector, thinner = Detector(), Thinner("scores", timedelta(0))
    assert not thinner.add(detector.flush(scores=True).scores)
    assert len(thinner.add(detector.score_many(FRAME).scores)) == 2 * len(FRAME)


def test_scores_are_published_once_and_a_crash_loses_no_extreme(deploy, client):
    deployment = deploy(client, 2, scores_interval="20m", snapshot_interval="1d", quiet_after="1h")
    deployment.configure(scores_topic=f"{deployment.name}-scores")
    worker = deployment.start()
    wait_for(lambda: len({each.partition() for each in deployment.read(f"{deployment.name}.state")}) == 2, "snapshots")
    deployment.produce(plant.messages(FRAME[:610]))
    deployment.wait_until_done()
    worker.kill()
    deployment.produce(plant.messages(FRAME[610:]))

    deployment.command("run", "--until-end")

    messages = deployment.read(f"{deployment.name}-scores")
    assert all(each.key().decode() == json.loads(each.value())["sensor"] for each in messages)
    assert table(each.value() for each in messages).sort(ORDER).rows() == thinned(FRAME).rows()
