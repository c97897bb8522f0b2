import subprocess
import sys
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest

from docs.generate_configuration import PAGE, page
from streamdetect.errors import ConfigError
from streamdetect.settings import load_settings
from streamdetect.settings.explaining import as_toml, dotted

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "c.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_settings(tmp_path / "c.toml", **options)

    return load


def test_the_command_line_beats_the_environment_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("STREAMDETECT_KAFKA__BOOTSTRAP_SERVERS", "a:1,b:2")
    monkeypatch.setenv("STREAMDETECT_KAFKA__GROUP_ID", "123")
    monkeypatch.setenv("STREAMDETECT_INPUT__SENSOR", '["site", "id"]')
    monkeypatch.setenv("STREAMDETECT_DEFAULTS__EPSILON", "1e-4")
    monkeypatch.setenv("STREAMDETECT_DEFAULTS__LATENESS", "1s")
    monkeypatch.setenv("STREAMDETECT_KAFKA_PORT", "set by Kubernetes")
    text = '\ufeff[kafka]\r\nbootstrap_servers = "c:3"\r\ninput_topic = "in"\r\n[sensors.a]\r\ncounter = true'
    settings = load(text, overrides=["defaults.lateness=5m", "defaults.window=8"])
    kafka, rules = settings.kafka, settings.for_sensor("a")
    assert (kafka.bootstrap_servers, kafka.group_id, kafka.input_topic) == ("a:1,b:2", "123", "in")
    assert settings.input.sensor == ("site", "id")
    assert (rules.epsilon, rules.lateness, rules.window, rules.counter) == (1e-4, timedelta(minutes=5), 8, True)
    assert settings.sensors["a"].model_fields_set == {"counter"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[defaults]\nepsilom = 1", "c.toml: defaults: unknown key 'epsilom'; did you mean 'epsilon'?"),
        ("[kafak]", "did you mean 'kafka'?"),
        ("epsilon = 1e-4", "it belongs under [defaults]"),
        ('[sensors."p-*".channels.t]\ndirection = "upward"', 'sensors."p-*".channels.t.direction: should be'),
        ('[defaults]\nwindow = { size = "5x" }', "defaults.window.size: '5x' is not a duration"),
        ('[defaults]\nwindow = { step = "5m" }', "defaults.window: needs size"),
        ('[defaults]\nmodels = ["kde", "gauss"]', "defaults.models[1]"),
        ('[defaults]\nmaintenance = [{ start = "02:00Z", end = "03:00Z" }]', "takes no zone"),
        ('[defaults.channels.a]\ndrivers = ["a"]', "c.toml: defaults.channels.a.drivers: 'a' cannot drive itself"),
        (
            '[defaults.channels]\na.drivers = ["b"]\n[sensors."p*".channels]\nb.drivers = ["c"]\n'
            '[sensors.p1.channels]\nc.drivers = ["a"]',
            "sensors.p1: the drivers form a circle: 'a' drives 'c', which drives 'b', which drives 'a'",
        ),
        ("[defaults]\nepsilon 1", "line 2"),
        ("[defaults]".encode("utf-16"), "UTF-8"),
        ("[kafka]\nsasl_password = ['hunter2']", "kafka.sasl_password"),
        ('[input]\nschema_registry = "http://me:hunter2@localhost"', "schema_registry_auth"),
        ('[kafka]\nsasl_password = "hunter2"', "sasl_mechanism"),
    ],
)
def test_a_fault_is_one_line_that_names_the_key_and_no_secret(load, text, complaint):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert complaint in str(raised.value)
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("DEFAULTS__EPSILON", "the environment: defaults.epsilon"),
        ("DEFAULTS__EPSILOM", "the environment: defaults: unknown key 'epsilom'"),
        ("DEFAULT__EPSILON", "did you mean 'defaults'"),
        ("DEFAULTS_EPSILON", "two underscores"),
    ],
)
def test_a_fault_in_the_environment_is_blamed_on_it(load, monkeypatch, name, complaint):
    monkeypatch.setenv(f"STREAMDETECT_{name}", "7")
    with pytest.raises(ConfigError, match=complaint):
        load("[defaults]\nepsilon = 1e-4")


@pytest.mark.parametrize("path", sorted(CONFIGS.rglob("*.toml")), ids=lambda path: path.stem)
def test_every_example_is_valid(path):
    assert load_settings(path).model_fields_set


def test_a_copy_with_other_sensors_forgets_the_old_patterns(load):
    settings = load('[sensors."a*"]\ncounter = true')
    assert settings.for_sensor("a1").counter
    assert settings == load('[sensors."a*"]\ncounter = true')
    assert not settings.model_copy(update={"sensors": {}}).for_sensor("a1").counter


def test_the_examples_mean_what_their_comments_say():
    pumps, meters, fleet = (load_settings(CONFIGS / f"{name}.toml") for name in ("pump", "meter", "fleet"))
    assert pumps.for_sensor("pump-7").epsilon > pumps.for_sensor("pump-1").epsilon
    assert pumps.for_channel("pump-7", "temperature").valid_range == (-40, 150)
    assert [meters.for_channel("meter-1", name).counter for name in ("energy", "voltage")] == [True, False]
    fridge = fleet.for_sensor("oslo/fridge-12")
    assert (fridge.timezone, fridge.window.size) == ("Europe/Oslo", timedelta(minutes=15))


def test_check_says_where_each_setting_came_from_and_shows_no_secret(monkeypatch):
    def check(*arguments):
        command = [sys.executable, "-m", "streamdetect", "check", "--config", CONFIGS / "pump.toml", *arguments]
        return [" ".join(line.split()) for line in subprocess.check_output(command, text=True).splitlines()]

    monkeypatch.setenv("STREAMDETECT_DEFAULTS__HOLD_OFF", "7")
    monkeypatch.setenv("STREAMDETECT_INPUT__SCHEMA_REGISTRY_AUTH", "me:hunter2")
    assert {'schema_registry_auth = "**********" # environment', 'input_topic = "readings" # file'} <= set(check())
    assert {
        "epsilon = 1e-05 # [sensors.pump-7]",
        'lateness = "10s" # [sensors."pump-*"]',
        "hold_off = 7 # [defaults] in the environment",
        "counter = false # default",
        'min_deviation = 2.0 # [sensors."pump-*".channels.temperature]',
    } <= set(check("--sensor", "pump-7"))


@pytest.mark.parametrize("value", ['a "b"\\c\n', 1e-05, [], [1.5, 2], {"a b": {"c": [True]}}, [{"ü": "x"}], {}])
def test_what_is_shown_as_toml_reads_back(value):
    shown = f"{dotted(['sensors', 'a.b *', 'x'])} = {as_toml(value)}"
    assert tomllib.loads(shown) == {"sensors": {"a.b *": {"x": value}}}


def test_the_manual_is_current():
    assert PAGE.read_text("utf-8") == page(), "run: python docs/generate_configuration.py"
