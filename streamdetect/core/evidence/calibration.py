"""From distances to strengths, by what each view's own past peaks say of its tails.

Real signals are not Gaussian: ten deviations are routine on one sensor and unheard of on the next. Each view keeps its
highest peaks on either side, which fade, and its threshold rises with them. Arrays hold all views below, then above.
"""

import math
from typing import Annotated

from streamdetect.core.compiling.elementary import bits_of, exp, from_bits, log
from streamdetect.core.compiling.jit import indices, kernel, routine
from streamdetect.core.compiling.records import Floats, Floats32, Record
from streamdetect.core.evidence.view_params import REFERENCE, VIEW_PARAMS, ViewParams
from streamdetect.core.evidence.views import ALL_VIEWS, VALUE
from streamdetect.core.expectation.gaussians import UNCLIPPED, Gaussians
from streamdetect.core.units import DAY
from streamdetect.core.workspace import ChannelScore

PEAKS = 6
BLOCK = 32  # readings between reviews
LOWEST_PEAK = 2.5
FADING = 35 * DAY  # besides each view's fading by readings
SCALE_STEP, LARGEST_SCALE = 0.06, 0.35  # times the logarithm of the number of channels
SCALE_FADING = 1 - 1 / 10_000
KNEE = 4.56  # the strength of a probability of 5e-6

_SLOTS = 2 * ALL_VIEWS


class Calibration(Record):
    knee: float
    steepness: float  # of the value view below the knee
    sensitivity: Annotated[Floats32, _SLOTS]  # strength for each deviation; 0 for a view that is not in use
    highest: Annotated[Floats32, _SLOTS]  # in this block
    rising: Annotated[
        Floats32, _SLOTS
    ]  # a peak is not kept until it has stopped growing, so it cannot raise its own threshold
    peaks: Annotated[Floats32, _SLOTS * PEAKS]  # highest first, as the logarithm of their excess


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
def strongest(calibration: Calibration, z: Floats, first: int, end: int) -> float:
    """The greatest `strength_of` these views, but for the knee. It compares bits, since integer maxima vectorise."""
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


@kernel
def note_peaks(calibration: Calibration, score: ChannelScore, first: int, end: int) -> None:
    below, above, z = calibration.highest[:ALL_VIEWS], calibration.highest[ALL_VIEWS:], score.z
    for view in indices(first, end):
        below[view] = max(below[view], -z[view] if z[view] < -LOWEST_PEAK else 0.0)
        above[view] = max(above[view], z[view] if z[view] > LOWEST_PEAK else 0.0)


@routine
def review_peaks(calibration: Calibration, views: int, elapsed: int) -> None:
    """End a block for the views in the set `views`."""
    for slot in range(_SLOTS):
        view = slot - ALL_VIEWS if slot >= ALL_VIEWS else slot
        highest, rising, params = calibration.highest[slot], calibration.rising[slot], VIEW_PARAMS[view]
        if not views >> view & 1:
            continue
        calibration.highest[slot], calibration.rising[slot] = 0.0, highest if highest > rising else 0.0
        peak = log(rising / params.usual_peak) if highest <= rising and rising > params.usual_peak else 0.0
        if peak > 0 or calibration.peaks[slot * PEAKS] > 0:
            fade = elapsed / FADING + BLOCK / params.readings
            for place in range(slot * PEAKS, (slot + 1) * PEAKS):
                faded = max(calibration.peaks[place] - fade, 0.0)
                calibration.peaks[place], peak = max(faded, peak), min(faded, peak)


@kernel
def next_threshold_scale(threshold_scale: float, width: int, opened: bool) -> float:
    """The logarithm of a factor on all thresholds of a sensor's channels.

    Many channels take long to show their wild tails one by one, so each incident also makes all of them more cautious.
    """
    if not opened:
        return threshold_scale * SCALE_FADING
    crowd = log(float(width))
    return min(threshold_scale + SCALE_STEP * crowd, LARGEST_SCALE * crowd)


@routine
def set_knee(calibration: Calibration, width: int, threshold_scale: float) -> None:
    calibration.knee = math.sqrt(KNEE * KNEE + 2 * log(float(width)))
    calibration.steepness = VIEW_PARAMS[VALUE].threshold / REFERENCE * exp(threshold_scale)


@routine
def set_sensitivities(
    calibration: Calibration, gaussians: Gaussians, views: int, readings: int, threshold_scale: float
) -> None:
    for view in range(ALL_VIEWS):
        if not views >> view & 1:
            continue
        params = VIEW_PARAMS[view]
        age = gaussians.count[view] + UNCLIPPED if gaussians.count[view] else readings
        plain = REFERENCE * age / (params.threshold * (age + params.youth))
        for slot in range(view, _SLOTS, ALL_VIEWS):
            excess = _excess(calibration, slot, params) if calibration.peaks[slot * PEAKS] > 0 else 0.0
            calibration.sensitivity[slot] = (
                plain * exp(-excess - threshold_scale) if excess + threshold_scale else plain
            )


@kernel
def _excess(calibration: Calibration, slot: int, params: ViewParams) -> float:
    counted, others = math.inf, 0.0
    for place in range((slot + 1) * PEAKS - 1, slot * PEAKS, -1):
        counted = min(calibration.peaks[place], counted + params.lead)
        others += counted
    first = min(calibration.peaks[slot * PEAKS], counted + params.lead)
    return float(params.first_weight * first + params.others_weight * others / (PEAKS - 1))


@routine
def forget_peaks(calibration: Calibration, view: int) -> None:
    for slot in range(view, _SLOTS, ALL_VIEWS):
        calibration.highest[slot] = calibration.rising[slot] = 0.0
        for place in range(slot * PEAKS, (slot + 1) * PEAKS):
            calibration.peaks[place] = 0.0
