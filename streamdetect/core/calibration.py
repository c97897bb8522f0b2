"""From distances to strengths, by what each view's own past peaks say of its tails.

Real signals are not Gaussian: ten deviations are routine on one sensor and unheard of on the next. Each view keeps its
highest peaks on either side, which fade, and its threshold rises with them. Arrays hold all views below, then above.
"""

import math

from streamdetect.core.elementary import bits_of, exp, from_bits, log
from streamdetect.core.gaussians import UNCLIPPED
from streamdetect.core.jit import Floats, Record, indices, kernel, record, routine
from streamdetect.core.rules import DAY
from streamdetect.core.tuning import REFERENCE, TEMPERS
from streamdetect.core.views import ALL_VIEWS, VALUE

PEAKS = 6
BLOCK = 32  # readings between reviews
LOWEST_PEAK = 2.5
FADING = 35 * DAY  # besides each view's fading by readings
CAUTION_STEP, MOST_CAUTION = 0.06, 0.35  # times the logarithm of the number of channels
CAUTION_FADING = 1 - 1 / 10_000
KNEE = 4.56  # the strength of a probability of 5e-6

_SLOTS = 2 * ALL_VIEWS
CALIBRATION = record(
    knee="f8",
    steepness="f8",  # of the value view below the knee
    sensitivity=("f4", _SLOTS),  # strength for each deviation; 0 for a view that is not in use
    highest=("f4", _SLOTS),  # in this block
    rising=("f4", _SLOTS),  # a peak is not kept until it has stopped growing, so it cannot raise its own threshold
    peaks=("f4", _SLOTS * PEAKS),  # highest first, as the logarithm of their excess
)


@kernel
def _slot(view: int, z: float) -> int:
    return view + ALL_VIEWS * (z > 0)


@kernel
def strength_of(calibration: Record, view: int, z: float) -> float:
    """Up to the knee the value view is a plain Gaussian tail, which makes a larger epsilon the true alarm rate."""
    strength: float = abs(z) * calibration.sensitivity[_slot(view, z)]
    if view == VALUE:
        return float(max(strength, min(strength * calibration.steepness, calibration.knee)))
    return strength


@kernel
def strongest(calibration: Record, z: Floats, first: int, end: int) -> float:
    """The greatest `strength_of` these views, but for the knee. It compares bits, since integer maxima vectorise."""
    below, above, bits = calibration.sensitivity[:ALL_VIEWS], calibration.sensitivity[ALL_VIEWS:], 0
    for view in indices(first, end):
        bits = max(bits, bits_of(max(z[view] * above[view], -z[view] * below[view])))
    return from_bits(bits)


@kernel
def distance_for(calibration: Record, view: int, side: float, strength: float) -> float:
    """The inverse of `strength_of`."""
    sensitivity = calibration.sensitivity[_slot(view, side)]
    if view == VALUE and strength <= calibration.knee:
        strength /= calibration.steepness
    return float(strength / sensitivity) if sensitivity > 0 else math.inf


@kernel
def note_peaks(calibration: Record, look: Record, first: int, end: int) -> None:
    below, above, z = calibration.highest[:ALL_VIEWS], calibration.highest[ALL_VIEWS:], look.z
    for view in indices(first, end):
        below[view] = max(below[view], -z[view] if z[view] < -LOWEST_PEAK else 0.0)
        above[view] = max(above[view], z[view] if z[view] > LOWEST_PEAK else 0.0)


@routine
def review_peaks(calibration: Record, views: int, elapsed: int) -> None:
    """End a block for the views in the set `views`."""
    for slot in range(_SLOTS):
        view = slot - ALL_VIEWS if slot >= ALL_VIEWS else slot
        highest, rising, temper = calibration.highest[slot], calibration.rising[slot], TEMPERS[view]
        if not views >> view & 1:
            continue
        calibration.highest[slot], calibration.rising[slot] = 0.0, highest if highest > rising else 0.0
        peak = log(rising / temper.usual_peak) if highest <= rising and rising > temper.usual_peak else 0.0
        if peak > 0 or calibration.peaks[slot * PEAKS] > 0:
            fade = elapsed / FADING + BLOCK / temper.readings
            for place in range(slot * PEAKS, (slot + 1) * PEAKS):
                faded = max(calibration.peaks[place] - fade, 0.0)
                calibration.peaks[place], peak = max(faded, peak), min(faded, peak)


@kernel
def next_caution(caution: float, width: int, opened: bool) -> float:
    """The logarithm of a factor on all thresholds of a sensor's channels.

    Many channels take long to show their wild tails one by one, so each incident also makes all of them more cautious.
    """
    if not opened:
        return caution * CAUTION_FADING
    crowd = log(float(width))
    return min(caution + CAUTION_STEP * crowd, MOST_CAUTION * crowd)


@routine
def set_knee(calibration: Record, width: int, caution: float) -> None:
    calibration.knee = math.sqrt(KNEE * KNEE + 2 * log(float(width)))
    calibration.steepness = TEMPERS[VALUE].threshold / REFERENCE * exp(caution)


@routine
def set_sensitivities(calibration: Record, gaussians: Record, views: int, readings: int, caution: float) -> None:
    for view in range(ALL_VIEWS):
        if not views >> view & 1:
            continue
        temper = TEMPERS[view]
        age = gaussians.count[view] + UNCLIPPED if gaussians.count[view] else readings
        plain = REFERENCE * age / (temper.threshold * (age + temper.youth))
        for slot in range(view, _SLOTS, ALL_VIEWS):
            excess = _excess(calibration, slot, temper) if calibration.peaks[slot * PEAKS] > 0 else 0.0
            calibration.sensitivity[slot] = plain * exp(-excess - caution) if excess + caution else plain


@kernel
def _excess(calibration: Record, slot: int, temper: Record) -> float:
    counted, others = math.inf, 0.0
    for place in range((slot + 1) * PEAKS - 1, slot * PEAKS, -1):
        counted = min(calibration.peaks[place], counted + temper.lead)
        others += counted
    first = min(calibration.peaks[slot * PEAKS], counted + temper.lead)
    return float(temper.first_weight * first + temper.others_weight * others / (PEAKS - 1))


@routine
def forget_peaks(calibration: Record, view: int) -> None:
    for slot in range(view, _SLOTS, ALL_VIEWS):
        calibration.highest[slot] = calibration.rising[slot] = 0.0
        for place in range(slot * PEAKS, (slot + 1) * PEAKS):
            calibration.peaks[place] = 0.0
