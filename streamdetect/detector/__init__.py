"""The detector: sensors by name on top of the compiled core, with explanations and saved state."""

from streamdetect.core.evidence.views import VIEWS
from streamdetect.detector.detector import Detector
from streamdetect.detector.engine import Outcome, Position, Wanted, compile_core
from streamdetect.detector.scores import Scores
from streamdetect.detector.status import Census, SensorStatus

__all__ = ["VIEWS", "Census", "Detector", "Outcome", "Position", "Scores", "SensorStatus", "Wanted", "compile_core"]
