"""A recording, run through a detector."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from streamdetect.formats.ahead import ahead

if TYPE_CHECKING:
    from streamdetect.detector import Detector, Outcome
    from streamdetect.formats.recordings import Recording


def replay(
    recording: Recording,
    detector: Detector,
    *,
    scores: bool = False,
    flush: bool = True,
    early: Sequence[Outcome] = (),
) -> Iterator[Outcome]:
    """The outcome of each batch, and then of the recording's end unless the detector is to go on later.

    `early` holds the outcomes of the detector's head start.
    """
    recording.load()
    yield from early
    for readings in ahead(recording.batches(len(early))):
        yield detector.process(readings, scores=scores)
    if flush:
        yield detector.flush(scores=scores)
