"""Without labels: settings by a budget of incidents. A few loud sensors must not make all the others deaf."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdetect.core.units import SECOND
from streamdetect.detector import Detector
from streamdetect.errors import ConfigError
from streamdetect.evaluation.dataset import Dataset, Mask
from streamdetect.evaluation.detections import gather
from streamdetect.evaluation.tuning.changes import Change, Choice, changed
from streamdetect.evaluation.tuning.parts import Parts
from streamdetect.formats.reasons import listed
from streamdetect.settings import Settings

DAYS = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.0, "year": 365.0}
LOOSER = [float(f"{lead}e-{power}") for power in range(3, 13) for lead in (3, 1)][1:]
# Real faults spend a budget too. The range ends before they would go unheard.
STRICTER = [float(f"1e-{power}") for power in range(4, 13)]
LONGER = (1, 2)  # readings after the first; for brief spikes, which can be too high for any epsilon
FEWEST_OF_A_LOUD_SENSOR = 4  # incidents: fewer may be one bad week
WORTH_IT = 0.8  # a step that leaves a sensor over the budget must leave at most this share of its incidents
HARDLY_USED = 0.1  # a budget of which no more is used asks for a keener detector
MEASURABLE = 10  # incidents: a history that the budget allows fewer cannot show that the budget is kept

Counts = NDArray[np.int64]


class Budget(NamedTuple):
    incidents: float
    """For each sensor in each period."""
    period: str
    to_spend: bool = True
    """The user named it, and so is willing to read that many. Otherwise it is only a ceiling."""

    def __str__(self) -> str:
        return f"{self.incidents:g}/{self.period}"

    def periods(self, dataset: Dataset, part: Mask) -> NDArray[np.float64]:
        """For each sensor."""
        return dataset.days_of_each(part) / DAYS[self.period]

    def rate(self, count: int | np.integer, periods: float) -> str:
        return f"{float(f'{count / periods:.3g}'):,g} incidents per sensor per {self.period}"


USUAL_BUDGET = Budget(1, "month", to_spend=False)


def parse_budget(text: str) -> Budget:
    """As in `"2/week"`. A bare number is per month."""
    parsed = re.fullmatch(rf"(\d*\.?\d+)(?:\s*(?:/|per)\s*({'|'.join(DAYS)}))?", text.strip().lower())
    if not parsed or not 0 < float(parsed[1]) < math.inf:
        raise ConfigError(f"--budget {text!r}: write incidents per sensor, as in 1/month, 2/week or 0.5/day")
    return Budget(float(parsed[1]), parsed[2] or "month")


def incidents(dataset: Dataset, part: Mask, settings: Settings) -> Counts:
    """For each sensor, those that open in this part and that epsilon governs, which a sensor's own faults are not."""
    calls = gather(dataset, dataset.run(Detector(settings)), settings)
    opened = np.array([alert.status == "opened" and alert.score is not None for alert in calls.alerts], bool)
    return np.bincount(dataset.sensor[calls.row[opened & part[calls.row]]], minlength=len(dataset.names))


def within_budget(parts: Parts, settings: Settings, budget: Budget, tell: Callable[[str], None]) -> Choice:
    """`tell` hears of each try."""
    tell("Counting incidents")
    counts, periods = incidents(parts.past, parts.validation, settings), budget.periods(parts.past, parts.validation)
    allowed = budget.incidents * periods
    loud = (counts > allowed) & (counts >= FEWEST_OF_A_LOUD_SENSOR)
    findings = [f"On the validation part there are {budget.rate(counts.sum(), periods.sum())}; the budget is {budget}."]
    if loud.any():
        choice = _quietened(parts, settings, budget, counts, loud, tell)
    elif budget.to_spend and counts.sum() <= HARDLY_USED * allowed.sum():
        choice = _loosened(parts, settings, budget, tell)
    else:
        choice = Choice([], ["epsilon: kept; no sensor is clearly over the budget."])
    return Choice(choice.changes, findings + choice.findings)


def _quietened(
    parts: Parts, settings: Settings, budget: Budget, before: Counts, loud: Mask, tell: Callable[[str], None]
) -> Choice:
    """Each loud sensor gets the mildest steps that keep it to the budget, or else that do most towards it."""
    past, periods = parts.past, budget.periods(parts.past, parts.validation)
    chosen = dict[int, dict[str, Any]]()
    counts, over, allowed = before.copy(), loud.copy(), budget.incidents * periods

    def changes(place: int, steps: dict[str, Any], reason: str = "") -> list[Change]:
        return [Change(("sensors", past.names[place], name), value, reason) for name, value in steps.items()]

    for setting, size in [*(("epsilon", each) for each in STRICTER), *(("min_duration", each) for each in LONGER)]:
        steps = {place: _step(past, place, settings, setting, size) for place in np.flatnonzero(over).tolist()}
        if not (tried := {place: chosen.get(place, {}) | {setting: step} for place, step in steps.items() if step}):
            continue
        tell(f"Trying {setting} on {len(tried):,} sensors")
        trial = changed(settings, [change for each in tried.items() for change in changes(*each)])
        rows = past.with_peers(np.isin(past.sensor, list(tried)), settings)
        some = past.only(rows)
        found = dict(zip(some.names, incidents(some, parts.validation[rows], trial).tolist(), strict=True))
        for place, taken in tried.items():
            if (count := found[past.names[place]]) <= max(WORTH_IT * counts[place], allowed[place]):
                chosen[place], counts[place] = taken, count
        over &= counts > allowed
    reasons = {
        at: f"{counts[at]:,} incidents on the validation part, down from {before[at]:,}" for at in sorted(chosen)
    }
    findings = [
        f"Over it: {loud.sum():,} of the {len(loud):,} sensors, "
        f"with {before[loud].sum():,} of the {before.sum():,} incidents.",
        f"Quietened: {len(chosen):,} of those, which leaves {budget.rate(counts.sum(), periods.sum())}.",
    ]
    if over.any():
        findings += [
            f"The search stopped at the end of its range, epsilon = {STRICTER[-1]:g} and a min_duration of "
            f"{LONGER[-1]} readings. Still over the budget:",
            f"{listed([past.names[place] for place in np.flatnonzero(over)])}.",
            "What remains is far from normal, and may be real faults: look at it in a report.",
        ]
    return Choice([change for at, reason in reasons.items() for change in changes(at, chosen[at], reason)], findings)


def _step(past: Dataset, place: int, settings: Settings, setting: str, size: float) -> float | str | None:
    """The sensor's value for this step; None if it is that strict already."""
    rules = settings.for_sensor(past.names[place])
    if setting == "epsilon":
        return size if size < rules.epsilon else None
    spacing = np.median(np.diff(past.time[past.first[place] : past.first[place + 1]]))
    seconds = math.ceil(size * spacing / SECOND)
    return f"{seconds}s" if seconds > rules.min_duration.total_seconds() else None


def _loosened(parts: Parts, settings: Settings, budget: Budget, tell: Callable[[str], None]) -> Choice:
    """All sensors get the loosest epsilon that keeps them to the budget together."""
    periods = budget.periods(parts.past, parts.validation).sum()
    allowed, counts = budget.incidents * periods, {}
    if allowed < MEASURABLE:
        return Choice([], ["epsilon: kept; the history is too short to measure so low a rate."])

    def keeps_to_budget(epsilon: float) -> bool:
        tell(f"Trying epsilon = {epsilon:g}")
        trial = changed(settings, [Change(("defaults", "epsilon"), epsilon)])
        counts[epsilon] = incidents(parts.past, parts.validation, trial).sum()
        return bool(counts[epsilon] <= allowed)

    looser = [epsilon for epsilon in LOOSER if epsilon > settings.defaults.epsilon]
    if (place := bisect_left(looser, True, key=keeps_to_budget)) == len(looser):
        return Choice([], ["epsilon: kept; no larger one in its range keeps to the budget."])
    reason = f"{budget.rate(counts[looser[place]], periods)} on the validation part"
    end = [] if place else ["The search stopped at the end of its range, with budget to spare."]
    findings = [f"epsilon: raised to {looser[place]:g}, which gives {reason}.", *end]
    return Choice([Change(("defaults", "epsilon"), looser[place], reason)], findings)
