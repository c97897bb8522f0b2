"""`publish`, `record` and `watch`, against `replay`."""

import json
import time

import polars as pl

from tests.kafka import plant
from tests.kafka.deployment import by_sensor

FRAME = plant.readings(0, 400).with_columns(flow=pl.col("level").shift(7, fill_value=20).sin().round(3))


def printed(done):
    return by_sensor(map(json.loads, done.stdout.splitlines()))


def test_a_published_file_gives_the_alerts_of_its_replay(deploy, client, tmp_path):
    """With an `[input]` section that describes the file, and must not be applied to what was published."""
    deployment, path = deploy(client, partitions=0), tmp_path / "plant.csv"
    when = pl.from_epoch("timestamp").dt.to_string("%d.%m.%Y %H:%M")
    FRAME.select("level", "flow", unit="sensor", when=when).reverse().write_csv(path)
    deployment.configure(
        '[input]\nsensor = "unit"\ntime = "when"\ntime_format = "%d.%m.%Y %H:%M"\n[defaults]\ntimezone = "Asia/Tokyo"'
    )
    expected = printed(deployment.command("replay", path))

    assert "4,800 readings" in deployment.command("publish", path).stderr
    deployment.command("run", "--until-end")

    assert expected
    assert deployment.alerts() == expected
    assert printed(deployment.command("watch", "--from-start", "--until-end")) == expected
    assert not deployment.ends(f"{deployment.name}.rekeyed")


def test_a_recording_replays_as_the_topic_runs(deploy, tmp_path):
    """With an `[input]` section that describes the topic, and must not be applied to the recording."""
    deployment = deploy()
    deployment.configure('[input]\nsensor = "device.id"\ntime = "ts"\nchannels = "data.*"')
    nested = (
        (sensor, json.dumps({"device": {"id": sensor, "slot": 3}, "ts": stamp, "data": {"level": level, "flow": flow}}))
        for sensor, stamp, level, flow in FRAME.iter_rows()
    )
    deployment.produce([*nested, ("pump-0", "rubbish")])

    for name in ("plant.jsonl.gz", "plant.csv", "plant.parquet"):
        assert "Left out 1 as unreadable" in deployment.command("record", tmp_path / name).stderr
        assert printed(deployment.command("replay", tmp_path / name)) == plant.unbroken(FRAME)


def test_an_empty_topic_leaves_a_recording_alone(deploy, tmp_path):
    (tmp_path / "plant.jsonl").write_text("kept")
    assert "no readings" in deploy().command("record", tmp_path / "plant.jsonl", status=2).stderr
    assert (tmp_path / "plant.jsonl").read_text() == "kept"


def test_speed_sends_no_reading_early(deploy, tmp_path):
    deployment, began = deploy(partitions=1), time.time() * 1000
    plant.readings(0, 4, sensors=1).write_csv(tmp_path / "plant.csv")
    deployment.command("publish", tmp_path / "plant.csv", "--speed", 60)
    stamps = [message.timestamp()[1] for message in deployment.read(deployment.input)]
    assert len(stamps) == 4
    assert all(stamp >= began + 1000 * minute for minute, stamp in enumerate(stamps))
