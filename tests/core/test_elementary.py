import numpy as np

from streamdetect.core.compiling.elementary import bits_of, exp, log, power

RNG = np.random.default_rng(0)


def test_exp(built):
    x = np.r_[RNG.uniform(-700, 700, 2_000), RNG.normal(0, 1, 500), 0, 1e-300, -700, 700]
    np.testing.assert_allclose(list(map(built(exp), x)), np.exp(x), rtol=1e-9)
    np.testing.assert_allclose(list(map(built(exp), [-np.inf, -1e9, 1e9, np.inf])), np.exp([-700, -700, 700, 700]))


def test_log(built):
    x = np.r_[10 ** RNG.uniform(-300, 300, 2_000), 1 + RNG.normal(0, 1e-6, 500), 2 ** np.arange(-4, 4, 0.5)]
    np.testing.assert_allclose(list(map(built(log), x)), np.log(x), rtol=1e-13)


def test_power(built):
    x, exponent = np.r_[0, 10 ** RNG.uniform(-50, 50, 500)], RNG.uniform(0.01, 4, 501)
    np.testing.assert_allclose(list(map(built(power), x, exponent, strict=True)), x**exponent, rtol=1e-9)


def test_bits_sort_as_the_floats_do(built):
    x = np.r_[0, 5e-324, np.sort(10 ** RNG.uniform(-300, 300, 200)), np.inf]
    assert (np.diff(list(map(built(bits_of), x))) > 0).all()
