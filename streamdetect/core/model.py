"""All that is learned of one channel. Levels in it are relative to `origin`, so a huge offset costs no precision."""

from streamdetect.core.calibration import CALIBRATION
from streamdetect.core.cycle import SEARCH
from streamdetect.core.forecast import FORECAST
from streamdetect.core.gaussians import GAUSSIANS
from streamdetect.core.jit import record
from streamdetect.core.novelty import RESERVOIR
from streamdetect.core.opening import OPENING
from streamdetect.core.resolution import RESOLUTION
from streamdetect.core.seasons import PROFILES
from streamdetect.core.window import WINDOW

MODEL = record(
    count="i8",
    origin="f8",
    reviewed="i8",  # the time of the last review
    calm="i8",  # when its window features were last ordinary
    switching="i8",  # readings until a switch between two known modes has passed through the short window
    residual="f8",  # from the seasonal level, smoothed
    resolution=RESOLUTION,
    forecast=FORECAST,
    gaussians=GAUSSIANS,
    calibration=CALIBRATION,
    reservoir=RESERVOIR,
    window=WINDOW,
    profiles=PROFILES,
    search=SEARCH,
    opening=("f8", OPENING),
)
