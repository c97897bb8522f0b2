"""All that is learned of one channel. Levels in it are relative to `origin`, so a huge offset costs no precision."""

from typing import Annotated

from streamdetect.core.compiling.records import Below, Floats, Int8, Int32, Record, Within
from streamdetect.core.evidence.calibration import Calibration
from streamdetect.core.evidence.drift import Drift
from streamdetect.core.evidence.dwell import Dwell, Stop
from streamdetect.core.evidence.views import SCALES
from streamdetect.core.expectation.contest import Contest
from streamdetect.core.expectation.curves import Curves
from streamdetect.core.expectation.cycle import CycleSearch
from streamdetect.core.expectation.forecast import Forecast
from streamdetect.core.expectation.gaussians import Gaussians
from streamdetect.core.expectation.history import History
from streamdetect.core.expectation.modes import Modes
from streamdetect.core.expectation.novelty import Reservoir
from streamdetect.core.expectation.resolution import Resolution
from streamdetect.core.expectation.seasons import Seasons
from streamdetect.core.params import INITIAL_SAMPLES, INPUTS
from streamdetect.core.statistics.window import Window
from streamdetect.core.units import DAY, Count, Time


class Model(Record):
    history: History
    origin: float
    memory: float  # in readings
    calm: Time  # when its window features were last ordinary
    unsettled: int  # readings until a gap, a switch of modes or a past fault has left the long window
    reviews: Count
    zone: Annotated[int, Within(-DAY, DAY)]  # how far the local clock was ahead of UTC
    basis: int  # of its daily levels; see `learning`
    unreferenced: float  # for how long its drivers or peers have been missing
    shifts: Annotated[Floats, len(SCALES)]  # the residual, averaged over each scale of time
    resolution: Resolution
    forecast: Forecast
    gaussians: Gaussians
    stop: Stop
    window: Window
    calibration: Calibration
    reservoir: Reservoir
    contest: Contest
    modes: Modes
    dwell: Dwell
    drift: Drift
    seasons: Seasons
    curves: Curves
    search: CycleSearch
    initial_samples: Annotated[Floats, INITIAL_SAMPLES]
    partner: Annotated[Int32, Below("width")]  # the channel that its curve follows, when `partnered`
    partnered: bool
    referenced: Annotated[Int8, Below(INPUTS + 1)]  # how many signals its curves follow, if they are drivers or peers
    warm: bool
