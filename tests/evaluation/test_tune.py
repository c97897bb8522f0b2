import re
import tomllib

import numpy as np
import polars as pl
import pytest

from streamdetect import Detector, load_settings
from streamdetect.evaluation.tuning.bandwidth import best_bandwidth
from streamdetect.evaluation.tuning.changes import Change, written
from streamdetect.evaluation.tuning.search import doubt
from streamdetect.evaluation.tuning.transforms import better_transform
from streamdetect.settings import Settings
from streamdetect.simulate import simulate
from tests.evaluation.command import streamdetect
from tests.evaluation.series import STEP, noise

ROWS = 2_200
DEAF = '# Ours.\n[kafka]\ngroup_id = "plant"  # agreed with operations\n\n[defaults]\nepsilon = 1e-200\n'


def fleet(height, sensors=24):
    """One spike each, since a spike that repeats is familiar: two thirds for validation, the rest for the test."""
    spikes = [{(900, 1_300, 1_700)[n % 3] + 5 * n: height} for n in range(sensors)]
    return pl.concat([noise(ROWS, f"s{n}", n, each, each) for n, each in enumerate(spikes)])


@pytest.fixture
def tuned(tmp_path):
    def tune(table, *arguments, config=None, status=0):
        table.write_parquet(tmp_path / "history.parquet")
        if config is not None:
            (tmp_path / "own.toml").write_text(config)
            arguments += ("--config", tmp_path / "own.toml")
        printed = streamdetect("tune", tmp_path / "history.parquet", *arguments, status=status)
        return printed.err if status else printed.out

    return tune


def row(text, name):
    return [float(figure) for figure in re.search(rf"# {name}  +(.*)", text)[1].split()]


def test_a_real_gain_is_taken_and_the_rest_of_the_configuration_is_kept(tuned, tmp_path):
    text = tuned(fleet(12), "--set", "input.time=timestamp", config=DEAF)
    before, after = row(text, "event F1")
    assert after > before + 0.4
    assert all(comment in text for comment in ("# Ours.", "# agreed with operations", "# validation F1"))
    (tmp_path / "tuned.toml").write_text(text)
    settings = load_settings(tmp_path / "tuned.toml")
    assert (settings.kafka.group_id, settings.input.time) == ("plant", ("timestamp",))
    assert settings.defaults.epsilon > 1e-200


def test_the_test_part_chooses_nothing(tuned):
    history = fleet(12)
    late = pl.int_range(pl.len()).over("sensor") >= 0.7 * ROWS
    spoiled = history.with_columns(
        value=pl.when(late).then(pl.col("value").exp()).otherwise("value"),
        label=pl.when(late).then(pl.col("label").shift(200)).otherwise("label"),
    )
    first, second = tuned(history, config=DEAF), tuned(spoiled, config=DEAF)
    assert first != second
    assert first.split("# test part")[0] == second.split("# test part")[0]
    assert tomllib.loads(first) == tomllib.loads(second) != tomllib.loads(DEAF)


@pytest.mark.parametrize("height", [0, 60], ids=["labels that mean nothing", "faults that the defaults find"])
def test_the_defaults_stay_without_a_real_gain(tuned, height):
    text = tuned(fleet(height))
    assert tomllib.loads(text) == {}
    assert "No setting was changed" in text
    assert re.search(r"no clear gain .*\): (F1 must rise|luck)", text)


def test_a_handful_of_events_changes_nothing(tuned):
    text = tuned(fleet(12, sensors=1), config=DEAF)
    assert "Nothing was tried" in text
    assert "streamdetect evaluate" in text
    assert "recall" not in text
    assert tomllib.loads(text) == tomllib.loads(DEAF)


def test_an_unlabelled_start_leaves_events_to_choose_by(tuned):
    late = fleet(12).with_columns(pl.col("timestamp") + 3 * ROWS * STEP)
    early = pl.concat([noise(3 * ROWS, f"s{n}", 100 + n) for n in range(24)]).with_columns(pl.col("label") - 1)
    assert "epsilon: changed" in tuned(pl.concat([early, late]), config=DEAF)


def test_a_gain_in_one_block_alone_is_not_real():
    before = np.tile([1, 1, 0], (20, 1))
    lucky, steady = before.copy(), before.copy()
    before[0, 2] = steady[0, 2] = 30
    steady[::2] += [1, -1, 0]
    assert "luck" in doubt(before, lucky)
    assert not doubt(before, steady)


def test_a_few_lucky_blocks_are_not_a_real_gain():
    before = np.tile([1, 1, 1], (12, 1))
    after = before.copy()
    after[:5, 2] = 0  # five heads in a row: once in 32 tries
    assert "luck" in doubt(before, after)
    after[:9, 2] = 0
    assert not doubt(before, after)


def test_a_wide_budget_is_spent_and_holds_on_readings_that_tune_never_saw(tuned):
    def healthy(seed):
        return pl.concat([noise(7_200, f"s{n}", seed + n) for n in range(10)]).drop("label")

    settings = Settings.model_validate(tomllib.loads(tuned(healthy(0), "--budget", "1/day")))
    opened = sum(alert.status == "opened" for alert in Detector(settings).update_many(healthy(100)))
    assert 50 / 20 < opened < 2 * 50
    assert "end of its range, with budget to spare" in tuned(noise(2_000).drop("label"), "--budget", "10/hour")


def test_a_short_quiet_history_does_not_pass_for_proof(tuned):
    text = tuned(noise(2_000).drop("label"), "--budget", "1/month")
    assert "too short to measure" in text
    assert tomllib.loads(text) == {}


def test_only_the_sensor_that_spends_the_budget_is_quietened(tuned):
    keen = "[sensors.loud]\nepsilon = 0.01\n"
    history = pl.concat([noise(6_000, name, seed) for seed, name in enumerate(["calm", "loud", "still"])])
    # Hourly, since false alerts that come within hours of each other are one incident.
    hourly = history.with_columns(timestamp=10**9 + 3_600 * pl.int_range(pl.len()).over("sensor"))
    text = tuned(hourly.drop("label"), "--budget", "1/month", config=keen)
    chosen = tomllib.loads(text)
    assert (list(chosen), list(chosen["sensors"])) == (["sensors"], ["loud"])
    assert 1e-7 < chosen["sensors"]["loud"]["epsilon"] < 0.01
    before, after = row(text, "incidents")
    assert after < before / 2
    assert "end of its range" not in text


def test_real_faults_over_the_budget_are_named_and_deafen_nobody(tuned):
    spikes = {2_000 + 400 * n + k: 10.0 ** (3 + 3 * n) + k for n in range(5) for k in range(6)}
    text = tuned(pl.concat([noise(6_000, spikes=spikes), noise(6_000, "calm", 1)]), "--budget", "1/day")
    assert tomllib.loads(text) == {}
    assert all(part in text for part in ("end of its range", "'pump'", "the budget is 1/day"))
    assert "month" not in text


def test_brief_spikes_over_the_budget_get_a_least_duration(tuned):
    spikes = {2_000 + 400 * n: 10.0 ** (3 + 3 * n) for n in range(5)}
    text = tuned(pl.concat([noise(6_000, spikes=spikes), noise(6_000, "calm", 1)]), "--budget", "1/day")
    assert tomllib.loads(text) == {"sensors": {"pump": {"min_duration": "60s"}}}


@pytest.mark.parametrize("labelled", [True, False])
def test_proposals_are_written_with_their_reasons(tuned, labelled):
    plant = simulate(4).readings.filter(pl.col("sensor").str.contains("turbine|inverter|meter"))
    text = tuned(plant if labelled else plant.drop("label"))
    settings = Settings.model_validate(tomllib.loads(text))
    assert 'drivers = ["wind"] # power follows wind' in text
    assert settings.for_channel("meter", "energy").counter
    assert {settings.for_sensor(f"inverter-{n}").peers for n in range(1, 5)} == {"inverter-group"}


def test_a_test_part_without_events_has_no_event_scores(tuned):
    text = tuned(pl.concat([noise(1_000, f"s{n}", n, labelled=range(600, 800)) for n in range(5)]))
    assert all(part in text for part in ("row recall", "No event starts in the test part"))
    assert "0 of 0" not in text


def test_what_cannot_be_tuned_is_refused(tuned):
    assert "2/week" in tuned(noise(500), "--budget", "often", status=2)
    assert "too short" in tuned(noise(1), status=2)


def test_the_output_is_as_private_as_the_configuration(tmp_path):
    noise(500).write_csv(tmp_path / "history.csv")
    (own := tmp_path / "own.toml").write_text(DEAF)
    own.chmod(0o600)
    streamdetect("tune", tmp_path / "history.csv", "--config", own, "--output", tmp_path / "tuned.toml")
    assert (tmp_path / "tuned.toml").stat().st_mode & 0o777 == 0o600
    own.chmod(0o644)
    streamdetect("tune", tmp_path / "history.csv", "--config", own, "--output", tmp_path / "tuned.toml")
    assert (tmp_path / "tuned.toml").stat().st_mode & 0o777 == 0o600
    assert "is an input" in streamdetect("tune", tmp_path / "history.csv", "-c", own, "-o", own, status=2).err


@pytest.mark.parametrize(
    "original",
    [
        "",
        "defaults.epsilon = 0.1\nsensors.a.counter = true",
        "defaults = { epsilon = 0.1 }\nsensors = { a = { counter = true } }\r\n",
        "[sensors.a]\ncounter = true\n[defaults]\nepsilon = 0.1\n[sensors.b.channels.c]\nstuck = false",
        "[defaults.channels.c]\nstuck = false\n[kafka]\n",
    ],
)
def test_changes_fit_into_toml_of_any_style_and_names_stay_names(original):
    name = 'x"]\n[kafka]\ngroup_id = "y\x7f\x1b'
    changes = [
        Change(("defaults", "epsilon"), 1e-9, "why"),
        Change(("defaults", "window"), 8, "why"),
        Change(("sensors", name, "channels", "a.b", "transform"), "log", name),
        Change(("sensors", name, "channels", "a.b", "bandwidth"), 0.5, "why"),
        Change(("sensors", "a", "channels", "c", "bandwidth"), 0.25, "why"),
        Change(("sensors", "a", "channels", "d", "bandwidth"), 0.75, "why"),
    ]
    expected = tomllib.loads(original)
    for *tables, key, value in ((*change.path, change.value) for change in changes):
        table = expected
        for each in tables:
            table = table.setdefault(each, {})
        table[key] = value
    assert tomllib.loads(written(original, changes, ["A heading.", name])) == expected


def test_the_bandwidth_follows_the_shape_of_the_data():
    rng = np.random.default_rng(0)
    normal = rng.standard_normal(1_000)
    optimal = (4 / 3 / 800) ** 0.2  # for a Gaussian, by its integrated squared error
    assert optimal / 2 < best_bandwidth(normal) < optimal * 2
    assert best_bandwidth(normal + 20 * (rng.random(1_000) < 0.5)) < 1
    assert best_bandwidth(np.append(normal[1:], 1e6)) < optimal * 2
    assert best_bandwidth(normal.round()) >= 0.5
    assert best_bandwidth(np.ones(1_000)) is None


def test_a_transform_is_suggested_only_for_a_long_tail():
    normal = np.random.default_rng(0).standard_normal(3_000)
    assert better_transform(np.exp(normal)) == "log"
    assert better_transform((2.5 + normal) ** 2) == "sqrt"
    assert better_transform(np.append(50 + normal, [1e6] * 20)) is None
    assert better_transform(np.exp(normal) - 2) is None
    assert better_transform(12 + 46 * np.clip(normal * 3 + 0.3, 0, 1) + normal[::-1]) is None  # off or on
    assert better_transform(np.ones(3_000)) is None
