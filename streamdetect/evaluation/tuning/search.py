"""With labels: one setting after another, each changed only if that really helps on the validation part.

A best of many tries always looks like a gain. So the validation part is cut into blocks, and a change must win in
more of those blocks, or by more, than chance would allow.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from streamdetect.detector import Detector
from streamdetect.evaluation.dataset import Channel, Dataset
from streamdetect.evaluation.detections import gather
from streamdetect.evaluation.labels import Labels
from streamdetect.evaluation.metrics import match
from streamdetect.evaluation.truth import Truth
from streamdetect.evaluation.tuning.bandwidth import best_bandwidth
from streamdetect.evaluation.tuning.changes import Change, Choice, changed
from streamdetect.evaluation.tuning.parts import Parts
from streamdetect.evaluation.tuning.proposed import finding
from streamdetect.evaluation.tuning.transforms import better_transform
from streamdetect.settings import Settings
from streamdetect.settings.base import format_duration
from streamdetect.settings.rules import MAX_WINDOW

# Thresholds follow each sensor's own peaks, so on heavy-tailed data even the smallest of these lets alerts through.
EPSILONS = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10, 1e-12, 1e-15, 1e-20, 1e-30)
WINDOW_FACTORS = (0.25, 0.5, 2, 4)
MOST_BANDWIDTHS = 200  # past this many channels, each cross-validates its own as it runs
BLOCKS, SHUFFLES = 24, 10_000
LEAST_GAIN, BY_CHANCE = 0.02, 0.01

Candidate = tuple[str, list[Change]]
Tally = NDArray[np.int64]  # for each block: events found, events missed, false alerts


def validation_truth(parts: Parts, labels: Labels, tolerance: int) -> Truth:
    """`labels` are those of the whole history."""
    past_rows = np.cumsum(~parts.test) - 1
    outages = {int(past_rows[row]): start for row, start in labels.outages.items() if not parts.test[row]}
    return Truth(parts.past, Labels(labels.rows[~parts.test], outages), tolerance, 0, parts.validation)


def search(
    parts: Parts, truth: Truth, settings: Settings, proposals: dict[str, list[Change]], tell: Callable[[str], None]
) -> Choice:
    """`truth` is that of the validation part. `tell` hears of each try."""
    choice, best = Choice([], []), _tally(truth, settings)
    for setting, changes in proposals.items():
        tell(f"Trying {setting}")
        tally = _tally(truth, changed(settings, [*choice.changes, *changes]))
        # The readings speak for it already, so it takes a real loss to leave it out.
        if doubt(tally, best):
            choice.changes.extend(changes)
            choice.findings.append(finding(setting, changes))
            best = tally
        else:
            figures = f"{_f1(tally.sum(0)):.2f}, against {_f1(best.sum(0)):.2f}"
            choice.findings.append(f"{setting}: kept; {changes[0].reason}, but validation F1 would be {figures}.")
    for setting, candidates in _STAGES.items():
        present, tried = changed(settings, choice.changes), []
        for name, changes in candidates(present, parts.training):
            tell(f"Trying {name}")
            tried.append((_tally(truth, changed(present, changes)), name, changes))
        if not tried:
            choice.findings.append(f"{setting}: kept; there was nothing to try.")
            continue
        tally, name, changes = max(tried, key=lambda each: float(_f1(each[0].sum(0))))
        figures = f"validation F1 {_f1(tally.sum(0)):.2f}, against {_f1(best.sum(0)):.2f}"
        if not (why := doubt(best, tally)):
            choice.changes.extend(change._replace(reason=change.reason or figures) for change in changes)
            choice.findings.append(f"{setting}: changed; {name} gives {figures}.")
            best = tally
        else:
            choice.findings.append(f"{setting}: kept; no clear gain from {name} ({figures}): {why}.")
    return choice


def doubt(before: Tally, after: Tally) -> str | None:
    """Why a gain is not real, or None.

    A paired permutation test: if the change did nothing, each block's two tallies might as well be swapped.
    """
    old, new = before.sum(0), after.sum(0)
    moved = np.random.default_rng(0).integers(2, size=(SHUFFLES, len(before))) @ (after - before)
    gain = _f1(new) - _f1(old)
    if gain < LEAST_GAIN:
        return f"F1 must rise by {LEAST_GAIN}"
    chance = np.mean(_f1(new - moved) - _f1(old + moved) >= gain)
    return (
        f"luck gives as much {chance:.1%} of the time, and {BY_CHANCE:.0%} is allowed" if chance > BY_CHANCE else None
    )


def _tally(truth: Truth, settings: Settings) -> Tally:
    dataset = truth.dataset
    detections = gather(dataset, dataset.run(Detector(settings)), settings, truth.outages)
    matching, starts = match(truth, detections), truth.events.start
    # One sensor's mistakes tend to come together, so with enough sensors a block is made of whole ones.
    if len(dataset.names) >= BLOCKS / 2:
        edges = dataset.first[:-1][:: -(-len(dataset.names) // (10 * BLOCKS))]
    else:
        scored = np.flatnonzero(truth.scored)
        edges = scored[np.arange(BLOCKS) * len(scored) // BLOCKS]
    kinds = starts[matching.found], starts[matching.missed], detections.row[matching.false]
    blocks = (np.searchsorted(edges, rows, "right") - 1 for rows in kinds)
    return np.column_stack([np.bincount(block, minlength=len(edges)) for block in blocks])


def _f1(counts: Tally) -> NDArray[np.float64]:
    found, missed, false = counts.T
    return np.asarray(2 * found / np.maximum(2 * found + missed + false, 1))


def _epsilons(settings: Settings, _: Dataset) -> Iterator[Candidate]:
    present = settings.defaults.epsilon
    # The first of equals wins, and that should be the smallest change.
    for epsilon in sorted(EPSILONS, key=lambda each: abs(math.log(each) - math.log(present))):
        if epsilon != present:
            yield f"epsilon = {epsilon:g}", [Change(("defaults", "epsilon"), epsilon)]


def _windows(settings: Settings, _: Dataset) -> Iterator[Candidate]:
    window = settings.defaults.window
    length = window if isinstance(window, int) else window.size // window.stride
    for tried in sorted({round(length * factor) for factor in WINDOW_FACTORS} - {length}):
        if isinstance(window, int) and 2 <= tried <= MAX_WINDOW:
            yield f"window = {tried}", [Change(("defaults", "window"), tried)]
        elif not isinstance(window, int) and 1 <= tried <= MAX_WINDOW:
            spans = {"size": format_duration(tried * window.stride), "step": format_duration(window.stride)}
            yield (
                f"a window of {spans['size']}",
                [Change(("defaults", "window", key), span) for key, span in spans.items()],
            )


def _transforms(settings: Settings, training: Dataset) -> Iterator[Candidate]:
    changes = [
        Change(_path(channel, "transform"), transform, "it has a long upper tail")
        for channel in _plain(settings, list(training.channels()))
        if (transform := better_transform(channel.values))
    ]
    if changes:
        yield f"transforms for {len(changes):,} skewed channels", changes


def _bandwidths(settings: Settings, training: Dataset) -> Iterator[Candidate]:
    if len(channels := list(training.channels())) > MOST_BANDWIDTHS:
        yield 'bandwidth = "cv"', [Change(("defaults", "bandwidth"), "cv")]
        return
    changes = [
        Change(_path(channel, "bandwidth"), bandwidth, "the best cross-validated likelihood on the training part")
        for channel in _plain(settings, channels)
        if (bandwidth := best_bandwidth(channel.values))
    ]
    if changes:
        yield f"cross-validated bandwidths for {len(changes):,} channels", changes


def _plain(settings: Settings, channels: Sequence[Channel]) -> Iterator[Channel]:
    """The channels that are modelled as they are read, without the values that the detector would not learn."""
    for channel in channels:
        rules, values = settings.for_channel(channel.sensor, channel.name), channel.values
        low, high = rules.valid_range or (-np.inf, np.inf)
        if rules.transform == "none" and not (rules.counter or rules.wraps_at or rules.ignore):
            usable = (values >= low) & (values <= high) & ~np.isin(values, rules.missing_values)
            yield Channel(channel.sensor, channel.name, values[usable])


def _path(channel: Channel, setting: str) -> tuple[str, ...]:
    return "sensors", channel.sensor, "channels", channel.name, setting


_STAGES = {"epsilon": _epsilons, "window": _windows, "transform": _transforms, "bandwidth": _bandwidths}
