"""A recording, run through a detector."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from streamdetect.formats.ahead import ahead

if TYPE_CHECKING:
    from streamdetect.detector import Detector, Outcome
    from streamdetect.formats.recordings import Recording


def replay(
    recording: "Recording", detector: "Detector", *, scores: bool = False, flush: bool = True
) -> Iterator["Outcome"]:
    """The outcome of each batch, and then of the recording's end unless the detector is to go on later."""
    recording.load()
    for readings in ahead(recording.batches()):
        yield detector.process(readings, scores=scores)
    if flush:
        yield detector.flush(scores=scores)
