"""The views of one channel, and how unusual each finds a pane."""

import math

from streamdetect.core.elementary import clip
from streamdetect.core.incidents import COLLECTIVE, POINT
from streamdetect.core.jit import Floats, Record, kernel, record
from streamdetect.core.moments import learning_rate, welford
from streamdetect.core.window import WINDOW, load, push, windows_with

VIEWS = ("value", "change", "mean", "spread", "long_mean")
VALUE, CHANGE, MEAN, SPREAD, LONG_MEAN = range(len(VIEWS))
N = len(VIEWS)

MODEL = record(count="i8", level="f8", window=WINDOW, mean=("f8", N), variance=("f8", N))


@kernel
def kind_of(view: int) -> int:
    return POINT if view <= CHANGE else COLLECTIVE


@kernel
def look_at(model: Record, look: Record, panes: Floats, limit: float) -> None:
    pane = load(look.pane, 0)
    short, long = windows_with(model.window, panes, pane)
    look.feature[VALUE] = pane.mean
    look.feature[CHANGE] = pane.mean - model.level if model.count else 0.0
    look.feature[MEAN] = short.mean
    look.feature[SPREAD] = math.sqrt(short.squares / short.size)
    look.feature[LONG_MEAN] = long.mean
    for v in range(N):
        look.z[v] = abs(look.feature[v] - model.mean[v]) / math.sqrt(model.variance[v] + 1e-200) / (1 + 0.2 * v)
        if look.z[v] > look.strength:
            look.strength, look.lens = min(look.z[v], 1e9), v
    look.expected = model.mean[VALUE]
    look.low = look.expected - limit * math.sqrt(model.variance[VALUE])
    look.high = look.expected + limit * math.sqrt(model.variance[VALUE])


@kernel
def learn(model: Record, look: Record, panes: Floats, rules: Record) -> None:
    push(model.window, panes, load(look.pane, 0))
    rate = learning_rate(model.count, rules.memory)
    for v in range(N):
        reach = 6 * math.sqrt(model.variance[v]) if model.count > 50 and model.variance[v] > 0 else 1e200
        deviation = clip(look.feature[v] - model.mean[v], -reach, reach)
        model.mean[v], model.variance[v] = welford(model.mean[v], model.variance[v], deviation, rate)
    model.level += learning_rate(model.count, 8.0) * (look.feature[VALUE] - model.level)
    model.count += 1
