"""Odd but possible values and times, for the fuzzer. Each signal is within a few hundred units of zero."""

import numpy as np

SECOND, DAY = 10**6, 86_400 * 10**6


def _sparse(rng, n):
    return (rng.random(n) < 10 ** rng.uniform(-3, -1)) * rng.choice([-1.0, 1.0, 5.0], n)


def _bursty(rng, n):
    bursts = np.convolve(rng.random(n) < 10 ** rng.uniform(-3, -2), np.ones(rng.integers(2, 20)), "same")
    return rng.poisson(2 * bursts) * rng.integers(2, size=n)


def _cycling(rng, n):
    wave = np.sin(np.arange(n) * 2 * np.pi / rng.choice([2, 2.1, 3, rng.uniform(2, 400)]))
    return (np.sign(wave) if rng.integers(2) else wave) + rng.choice([0, 0.05]) * rng.normal(size=n)


SIGNALS = {
    "noise": lambda rng, n: rng.normal(size=n),
    "sparse": _sparse,
    "bursty": _bursty,
    "cycling": _cycling,
    "coarse": lambda rng, n: np.round(rng.normal(0, rng.uniform(0.1, 1), n)),
    "constant": lambda rng, n: np.zeros(n),
    "wild": lambda rng, n: np.clip(rng.standard_cauchy(n), -200, 200),
    "walk": lambda rng, n: np.cumsum(rng.normal(size=n)) / np.sqrt(n),
    "steps": lambda rng, n: rng.normal(size=n)[np.cumsum(rng.random(n) < 0.01) % n],
    "total": lambda rng, n: np.cumsum(rng.random(n)) % rng.integers(20, 200),
}
# Of a unit. Outside `ORDINARY`, a run must end with finite state, but need not find a fault.
ORDINARY, EXTREME = (1.0, 1.0, 1.0, 1e-3, 1e6, 1e-12, 1e12), (1e-320, 1e-150, 1e-40, 1e35, 1e99, 1e305)
GLITCHES = (np.nan, np.inf, -np.inf, 1.7e308, -1.7e308, 5e-324, -200.0, 65_535.0, 0.0)


def values(rng, n):
    """One signal, or several one after another."""
    cuts = np.sort(rng.integers(n, size=rng.choice([0, 0, 1, 3])))
    lengths = np.diff([0, *cuts, n])
    return np.concatenate([SIGNALS[rng.choice(list(SIGNALS))](rng, max(k, 20))[:k] for k in lengths]).astype(float)


def damage(rng, column):
    """Lone glitches, and a channel that comes late, leaves or is seldom sent."""
    n = len(column)
    if rng.random() < 0.3:
        column[rng.integers(n, size=2)] = rng.choice(GLITCHES, 2)
    if rng.random() < 0.2:
        start = rng.choice([0, rng.integers(n)])
        column[start : rng.integers(start, n)] = np.nan
    if rng.random() < 0.1:
        column[rng.random(n) < rng.random()] = np.nan


def arrivals(rng, n, step):
    """Times since the start: regular, irregular or in bursts, with equal times and long gaps."""
    gaps = step * rng.choice([np.ones(n), rng.exponential(size=n), 10.0 * (np.arange(n) % 10 == 0)])
    gaps[rng.integers(n, size=rng.choice([0, 0, 3]))] = rng.choice([30 * step, 2 * DAY, 400 * DAY])
    return np.cumsum(gaps).astype(np.int64)


def clock_errors(rng, n, step):
    """Stragglers, lone wrong stamps, and a clock that is wrong for a while."""
    errors = np.zeros(n, np.int64)
    if rng.random() < 0.3:
        errors -= (rng.random(n) < 0.1) * rng.integers(5 * step, size=n)
    for _ in range(rng.choice([0, 0, 0, 1, 3])):
        start = rng.integers(n)
        errors[start : start + rng.choice([1, 1, 2, 50])] = rng.choice([-56 * 365, -1, 0.04, 2, 400, 170 * 365]) * DAY
    return errors
