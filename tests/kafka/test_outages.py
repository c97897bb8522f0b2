"""What a worker and `record` do when a file, a registry or the cluster is not there. No broker is needed."""

import io
import json

import fastavro
import pytest

from streamdetect import ConfigError, Settings, StreamdetectError
from streamdetect.formats.messages import RegistryUnavailable
from streamdetect.formats.recordings import Recording
from streamdetect.kafka.clients import Disconnected, Messages
from streamdetect.kafka.input.decoding import InputDecoder
from streamdetect.kafka.input.recording import Recorder
from streamdetect.kafka.worker import watch_config

SCHEMA = {"type": "record", "name": "Reading", "fields": [{"name": "heat", "type": "double"}]}


def message(value):
    return Messages([0], [value], [b"pump"], [1_772_366_400_000], int, lambda _: None)


def with_schema(path):
    return Settings.model_validate({"input": {"avro_schema": path}})


def test_a_snapshot_outlives_the_path_of_its_schema(tmp_path):
    (old := tmp_path / "old.avsc").write_text(json.dumps(SCHEMA))
    description = InputDecoder(with_schema(old)).describe()
    moved = with_schema(old.rename(tmp_path / "new.avsc"))
    fastavro.schemaless_writer(body := io.BytesIO(), SCHEMA, {"heat": 7.5})
    avro = message(bytes(5) + body.getvalue())
    assert InputDecoder.as_described(description, Settings(), moved).read(0, avro).readings.value.tolist() == [7.5]
    without = InputDecoder.as_described(description, Settings(), Settings())  # enough when there is nothing to replay
    with pytest.raises(ConfigError, match=r"old\.avsc"):
        without.read(0, avro)


def test_the_input_may_have_the_default_name_of_the_alerts():
    settings = Settings.model_validate({"kafka": {"input_topic": "anomalies", "alert_topic": "x", "max_ahead": "2h"}})
    description = InputDecoder(settings).describe() | {"max_ahead": "3h"}
    assert InputDecoder.as_described(description, Settings(), settings).describe() == description


def test_a_reload_with_a_mistyped_schema_keeps_the_old_settings(tmp_path, caplog):
    (config := tmp_path / "plant.toml").write_text("[defaults]\nepsilon = 1e-5")
    watch = watch_config(config, [])
    config.write_text('[input]\navro_schema = "mistyped.avsc"')
    watch.ask()
    assert not watch.reloaded()
    assert watch.settings.defaults.epsilon == 1e-5
    assert "mistyped.avsc" in caplog.text


def broken_off(outage, count):
    yield from [{0: message(b'{"heat": 1}')}] * count
    raise outage("no answer")


@pytest.mark.parametrize("outage", [Disconnected, RegistryUnavailable])
@pytest.mark.parametrize("name", ["plant.jsonl.gz", "plant.parquet"])
def test_an_outage_ends_a_followed_recording_and_keeps_it(tmp_path, name, outage):
    path = tmp_path / name
    for count, following in ((0, True), (3, False)):  # nothing to keep, and less than was asked for
        with pytest.raises(outage):
            Recorder(path, Settings(), following=following).save(broken_off(outage, count))
        assert not path.exists()
    with pytest.raises(StreamdetectError, match=r"no answer.* 3 readings"):
        Recorder(path, Settings(), following=True).save(broken_off(outage, 3))
    assert sum(map(len, Recording(path, Settings()).batches())) == 3
