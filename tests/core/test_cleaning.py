import math

import numpy as np
import pytest

from streamdetect import Settings
from streamdetect.core.cleaning.counters import Counter, count_on, counter_rate
from streamdetect.core.cleaning.derived import STACK_SIZE, derive
from streamdetect.core.cleaning.transforms import restore, transform
from streamdetect.core.cleaning.values import measured
from streamdetect.core.params import LARGEST
from streamdetect.core.state import Channel
from streamdetect.core.units import SECOND
from streamdetect.core.workspace import ChannelScore
from streamdetect.detector.compiled_settings import CompiledSettings

NAN = math.nan


def rules_of(**defaults):
    """The compiled_settings, and its record for the channel `it`."""
    compiled = CompiledSettings(Settings.model_validate({"defaults": defaults}))
    index = compiled.channel(compiled.group("s"), "it")[0]
    return compiled, compiled.tables().channels[index]


def test_codes_and_infinities_are_missing_and_the_rest_is_bounded(built):
    rules = rules_of(missing_values=[-200, 65_535])[1]
    raw = [0.0, -200.0, 65_535.0, math.inf, NAN, -1e308]
    np.testing.assert_equal([built(measured)(rules, each) for each in raw], [0, NAN, NAN, NAN, NAN, -LARGEST])


def rates(built, totals, seconds):
    counter, found = np.zeros(1, Counter.dtype)[0], []
    for total, second in zip(totals, seconds, strict=True):
        found.append(built(counter_rate)(counter, float(total), int(second) * SECOND))
        built(count_on)(counter, float(total), int(second) * SECOND)
    return found


def test_a_counters_rate_is_its_difference_quotient(built):
    totals, seconds = np.random.default_rng(0).integers(1, 90, (2, 50)).cumsum(axis=1)
    np.testing.assert_allclose(rates(built, totals, seconds), np.r_[NAN, np.diff(totals) / np.diff(seconds)])


@pytest.mark.parametrize(
    ("totals", "seconds", "expected"),
    [
        ([100, 102, 0, 106, 108], range(5), [NAN, 2, NAN, NAN, 2]),
        ([100, 102, 0, 2, 4, 6, 8], range(7), [NAN, 2, NAN, NAN, NAN, NAN, 2]),
        ([100, 102, 103, 104], [0, 1, 1, 2], [NAN, 2, NAN, 2]),
    ],
    ids=["dip", "reset", "equal times"],
)
def test_a_counter_never_gives_a_rate_that_did_not_happen(built, totals, seconds, expected):
    np.testing.assert_equal(rates(built, totals, seconds), expected)


@pytest.mark.parametrize(
    ("exponent", "oracle"), [(1.0, np.positive), (0.0, np.log), (0.5, np.sqrt), (1 / 3, np.cbrt), (2.0, np.square)]
)
def test_transforms_and_their_inverses(built, exponent, oracle):
    values = np.geomspace(1e-20, 1e20, 41)
    transformed = [built(transform)(value, exponent) for value in values]
    np.testing.assert_allclose(transformed, oracle(values), rtol=1e-8, atol=1e-14 * (exponent == 0))
    np.testing.assert_allclose([built(restore)(value, exponent) for value in transformed], values, rtol=1e-8)


def test_powers_keep_the_sign(built):
    assert built(transform)(-9.0, 0.5) == pytest.approx(-3)


def deriving(built, expression):
    compiled, rules = rules_of(derived={"it": expression})
    program = compiled.tables().programs[rules.program.first : rules.program.end]
    channels, scores = np.zeros(2, Channel.dtype), np.zeros(2, ChannelScore.dtype)
    channels["name"] = compiled.number("a"), compiled.number("b")

    def derived(values, latest=NAN):
        scores["value"], channels["latest"] = values, latest
        return built(derive)(program, channels, scores, np.zeros(STACK_SIZE))

    return derived


@pytest.mark.parametrize(
    ("expression", "oracle"),
    [
        ("a - b * 2 + 1", lambda a, b: a - b * 2 + 1),
        ("-a / (b - 2)", lambda a, b: -a / (b - 2)),
        ("a ** b", np.power),
        ("max(a, b) - min(abs(a), 1)", lambda a, b: np.maximum(a, b) - np.minimum(abs(a), 1)),
        ("sqrt(a) + log(b)", lambda a, b: np.sqrt(a) + np.log(b)),
    ],
)
def test_derived_channels_are_numpys_arithmetic_and_missing_where_that_is_not_finite(built, expression, oracle):
    axis = [-3, -2, -0.5, 0, 0.5, 2, 3]
    pairs = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    with np.errstate(all="ignore"):
        expected = oracle(*pairs.T)
    expected[~np.isfinite(expected)] = NAN
    np.testing.assert_allclose(list(map(deriving(built, expression), pairs)), expected, rtol=1e-8, atol=1e-12)


def test_a_missing_operand_keeps_its_last_value_but_one_must_be_fresh(built):
    derived = deriving(built, "a + b")
    found = [derived([1, NAN], [10, 20]), derived([NAN, NAN], [10, 20]), derived([1, NAN])]
    np.testing.assert_equal(found, [21, NAN, NAN])
    assert math.isnan(deriving(built, "max(a, unknown)")([1, 2]))
