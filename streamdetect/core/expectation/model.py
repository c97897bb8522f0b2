"""All that is learned of one channel. Levels in it are relative to `origin`, so a huge offset costs no precision."""

from typing import Annotated

from streamdetect.core.compiling.records import Floats, Record
from streamdetect.core.evidence.calibration import Calibration
from streamdetect.core.expectation.cycle import CycleSearch
from streamdetect.core.expectation.forecast import Forecast
from streamdetect.core.expectation.gaussians import Gaussians
from streamdetect.core.expectation.initial_samples import INITIAL_SAMPLES
from streamdetect.core.expectation.novelty import Reservoir
from streamdetect.core.expectation.resolution import Resolution
from streamdetect.core.expectation.seasons import Seasons
from streamdetect.core.statistics.window import Window
from streamdetect.core.units import Count, Time


class Model(Record):
    count: Count
    origin: float
    reviewed: Time  # the time of the last review
    calm: Time  # when its window features were last ordinary
    switching: int  # readings until a switch between two known modes has passed through the short window
    residual: float  # from the seasonal level, smoothed
    resolution: Resolution
    forecast: Forecast
    gaussians: Gaussians
    calibration: Calibration
    reservoir: Reservoir
    window: Window
    seasons: Seasons
    search: CycleSearch
    initial_samples: Annotated[Floats, INITIAL_SAMPLES]
