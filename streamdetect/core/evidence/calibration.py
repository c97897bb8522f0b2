"""From distances to strengths, by what each view's own past peaks say of its tails.

Real signals are not Gaussian: ten deviations are routine on one sensor and unheard of on the next. Each view keeps its
highest peaks on either side, which fade, and its threshold rises with them. But peaks that stand far apart from the
ordinary tail are a fault that recurs, so they stay abnormal. Arrays hold all views below, then above.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import bits_of, exp, from_bits, log
from streamdetect.core.compiling.jit import indices, kernel, routine
from streamdetect.core.compiling.records import Floats, Floats32, Record, Records
from streamdetect.core.evidence.views import ALL_VIEWS, LAGGING, VALUE, ViewConfig, has
from streamdetect.core.expectation.gaussians import Gaussians
from streamdetect.core.params import (
    CAUTION_FADING,
    CAUTION_STEP,
    KNEE,
    LOWEST_PEAK,
    MOST_CAUTION,
    PEAK_FADING,
    PEAKS,
    REFERENCE,
    TAIL_STEP,
    UNCLIPPED,
)
from streamdetect.core.units import MINUTE
from streamdetect.core.workspace import ChannelScore

_SLOTS = 2 * ALL_VIEWS


class Calibration(Record):
    knee: float
    steepness: float  # of the value view below the knee
    sensitivity: Annotated[Floats32, _SLOTS]  # strength for each deviation; 0 for a view that is not in use
    highest: Annotated[Floats32, _SLOTS]  # in this block
    rising: Annotated[Floats32, _SLOTS]  # a peak is kept once it is over, so it cannot raise its own threshold
    novel: Annotated[Floats32, _SLOTS]  # the sensitivity with every peak counted, isolated or not
    tail: Annotated[Floats32, _SLOTS]  # the highest peak that small steps lead up to
    peaks: Annotated[Floats32, _SLOTS * PEAKS]  # highest first; like `tail`, the logarithm of their excess


@kernel
def _slot(view: int, z: float) -> int:
    return view + ALL_VIEWS * (z > 0)


@kernel
def strength_of(calibration: Calibration, view: int, z: float) -> float:
    """Up to the knee the value view is a plain Gaussian tail, which makes a larger epsilon the true alarm rate."""
    strength: float = abs(z) * calibration.sensitivity[_slot(view, z)]
    if view == VALUE:
        return float(max(strength, min(strength * calibration.steepness, calibration.knee)))
    return strength


@kernel
def novel_share(calibration: Calibration, view: int, z: float) -> float:
    """The share of a strength that is left when the same has happened before."""
    return float(calibration.novel[_slot(view, z)] / calibration.sensitivity[_slot(view, z)])


@kernel
def farthest(z: Floats, first: int, end: int) -> float:
    """It compares bits, since integer maxima vectorise."""
    bits = 0
    for view in indices(first, end):
        bits = max(bits, bits_of(abs(z[view])))
    return from_bits(bits)


@kernel
def strongest(calibration: Calibration, z: Floats, first: int, end: int) -> float:
    """The greatest `strength_of` these views, but for the knee."""
    below, above, bits = calibration.sensitivity[:ALL_VIEWS], calibration.sensitivity[ALL_VIEWS:], 0
    for view in indices(first, end):
        bits = max(bits, bits_of(max(z[view] * above[view], -z[view] * below[view])))
    return from_bits(bits)


@kernel
def distance_for(calibration: Calibration, view: int, side: float, strength: float) -> float:
    """The inverse of `strength_of`."""
    sensitivity = calibration.sensitivity[_slot(view, side)]
    if view == VALUE and strength <= calibration.knee:
        strength /= calibration.steepness
    return float(strength / sensitivity) if sensitivity > 0 else math.inf


@routine
def note_peaks(calibration: Calibration, score: ChannelScore, first: int, end: int) -> None:
    below, above, z = calibration.highest[:ALL_VIEWS], calibration.highest[ALL_VIEWS:], score.z
    for view in indices(first, end):
        below[view] = max(below[view], -z[view] if z[view] < -LOWEST_PEAK else 0.0)
        above[view] = max(above[view], z[view] if z[view] > LOWEST_PEAK else 0.0)


@routine
def review_peaks(
    calibration: Calibration, configs: Records[ViewConfig], views: int, readings: int, elapsed: float
) -> None:
    """End a block for the views in the set `views`."""
    for slot in range(_SLOTS):
        view = slot - ALL_VIEWS if slot >= ALL_VIEWS else slot
        highest, rising, config = calibration.highest[slot], calibration.rising[slot], configs[view]
        if not has(views, view):
            continue
        over = highest == 0 if has(LAGGING, view) else highest <= rising
        calibration.highest[slot], calibration.rising[slot] = 0.0, 0.0 if over else max(highest, rising)
        peak = log(rising / config.usual_peak) if over and rising > config.usual_peak else 0.0
        if peak > 0 or calibration.peaks[slot * PEAKS] > 0:
            fade = elapsed / PEAK_FADING + min(readings, elapsed / MINUTE) / config.readings
            tail = max(calibration.tail[slot] - elapsed / PEAK_FADING, 0.0)
            calibration.tail[slot] = peak if tail < peak < tail + TAIL_STEP * log(config.isolation) else tail
            for place in range(slot * PEAKS, (slot + 1) * PEAKS):
                faded = max(calibration.peaks[place] - fade, 0.0)
                calibration.peaks[place], peak = max(faded, peak), min(faded, peak)


@kernel
def next_caution(caution: float, width: int, notified: bool, readings: float) -> float:
    """The logarithm of a factor on all thresholds of a sensor's channels.

    Many channels take long to show their wild tails one by one, so each incident also makes all of them more cautious.
    """
    if not notified:
        return caution * (1 - readings / CAUTION_FADING) if caution > 1e-9 else 0.0
    crowd = log(float(width))
    return min(caution + CAUTION_STEP * crowd, MOST_CAUTION * crowd)


@routine
def set_knee(calibration: Calibration, configs: Records[ViewConfig], width: int, caution: float) -> None:
    calibration.knee = math.sqrt(KNEE * KNEE + 2 * log(float(width)))
    calibration.steepness = configs[VALUE].threshold / REFERENCE * exp(caution)


@routine
def set_sensitivities(
    calibration: Calibration,
    configs: Records[ViewConfig],
    gaussians: Gaussians,
    views: int,
    readings: int,
    independence: float,
    caution: float,
) -> None:
    """`independence` is the share of the readings that say something new."""
    for view in range(ALL_VIEWS):
        if not has(views, view):
            continue
        config = configs[view]
        age = independence * (gaussians.count[view] + UNCLIPPED if gaussians.count[view] else readings)
        plain = REFERENCE * age / (config.threshold * (age + config.youth))
        # A view with no peaks does not rest on tails, so it needs no caution.
        plain *= exp(-caution) if caution and config.usual_peak < math.inf else 1.0
        for slot in range(view, _SLOTS, ALL_VIEWS):
            calibration.novel[slot] = calibration.sensitivity[slot] = plain
            if calibration.peaks[slot * PEAKS] > 0:
                excess = _excess(calibration, slot, config)
                calibration.novel[slot] = plain * exp(-excess)
                isolated = config.threshold / (config.isolation * config.usual_peak) * exp(-calibration.tail[slot])
                calibration.sensitivity[slot] = max(calibration.novel[slot], plain * min(isolated, 1.0))


@kernel
def _excess(calibration: Calibration, slot: int, config: ViewConfig) -> float:
    counted, others = math.inf, 0.0
    for place in range((slot + 1) * PEAKS - 1, slot * PEAKS, -1):
        counted = min(calibration.peaks[place], counted + config.lead)
        others += counted
    first = min(calibration.peaks[slot * PEAKS], counted + config.lead)
    return float(config.first_weight * first + config.others_weight * others / (PEAKS - 1))


@routine
def forget_peaks(calibration: Calibration, views: int, kept: bool) -> None:
    """Those still rising, and with `kept` the others too."""
    for slot in range(_SLOTS):
        if has(views, slot % ALL_VIEWS):
            calibration.highest[slot] = calibration.rising[slot] = 0.0
            calibration.tail[slot] *= not kept
            for place in range(slot * PEAKS, (slot + kept) * PEAKS):
                calibration.peaks[place] = 0.0
