"""Without labels: the loosest epsilon that keeps incidents within a budget."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamdetect.detector import Detector
from streamdetect.errors import ConfigError
from streamdetect.evaluation.dataset import Dataset, Mask
from streamdetect.evaluation.detections import gather
from streamdetect.evaluation.tuning.changes import Change, Choice, changed
from streamdetect.evaluation.tuning.parts import Parts
from streamdetect.settings import Settings

DAYS = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.0, "year": 365.0}
EPSILONS = [float(f"{lead}e-{power}") for power in range(3, 13) for lead in (3, 1)][1:]
EPSILONS += [float(f"1e-{power}") for power in (14, 16, 20, 25, 30)]
MEASURABLE = 10  # incidents: a history that the budget allows fewer cannot show that the budget is kept


class Budget(NamedTuple):
    incidents: float
    """For each sensor in each period."""
    period: str

    def periods(self, dataset: Dataset, part: Mask) -> float:
        return dataset.days(part) / DAYS[self.period]


def parse_budget(text: str) -> Budget:
    """As in `"2/week"`. A bare number is per month."""
    parsed = re.fullmatch(rf"(\d*\.?\d+)(?:\s*(?:/|per)\s*({'|'.join(DAYS)}))?", text.strip().lower())
    if not parsed or not 0 < float(parsed[1]) < math.inf:
        raise ConfigError(f"--budget {text!r}: write incidents per sensor, as in 1/month, 2/week or 0.5/day")
    return Budget(float(parsed[1]), parsed[2] or "month")


def incidents(dataset: Dataset, part: Mask, settings: Settings) -> int:
    """Those that open in this part and that epsilon governs, which the faults of a sensor itself are not."""
    calls = gather(dataset, dataset.run(Detector(settings)))
    opened = zip(calls.row.tolist(), calls.alerts, strict=True)
    return sum(bool(part[row]) for row, alert in opened if alert.status == "opened" and alert.score is not None)


def within_budget(parts: Parts, settings: Settings, budget: Budget, tell: Callable[[str], None]) -> Choice:
    """`tell` hears of each try."""
    span = budget.periods(parts.past, parts.validation)
    allowed, epsilons, findings = budget.incidents * span, EPSILONS, []
    if allowed < MEASURABLE:
        nominal = allowed / np.count_nonzero(parts.validation)
        epsilons = [epsilon for epsilon in EPSILONS if epsilon <= nominal] or EPSILONS[-1:]
        findings.append(
            f"The history is too short to measure so low a rate. At its cadence, chance alone would use up the budget "
            f"at epsilon = {nominal:.1g}, so nothing looser was tried."
        )
    counts = {}

    def keeps_to_budget(epsilon: float) -> bool:
        tell(f"Trying epsilon = {epsilon:g}")
        trial = changed(settings, [Change(("defaults", "epsilon"), epsilon)])
        counts[epsilon] = incidents(parts.past, parts.validation, trial)
        return counts[epsilon] <= allowed

    place = bisect_left(epsilons, True, key=keeps_to_budget)
    epsilon = epsilons[place] if place < len(epsilons) else min(counts, key=counts.__getitem__)
    rate = float(f"{counts[epsilon] / span:.3g}")
    reason = f"{rate:,g} incidents per sensor per {budget.period} on the validation part"
    findings.append(f"epsilon = {epsilon:g} gives {reason}; the budget is {budget.incidents:g}/{budget.period}.")
    if counts[epsilon] > allowed:
        findings.append("No epsilon keeps to the budget, so it is left as it was.")
        findings.append("The incidents that remain are far from normal: look at them in a report.")
        return Choice([], findings)
    return Choice([Change(("defaults", "epsilon"), epsilon, reason)], findings)
