"""A recording, run through a detector."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamdetect.detector import Detector, Outcome
    from streamdetect.formats.recordings import Recording


def replay(
    recording: "Recording", detector: "Detector", *, scores: bool = False, flush: bool = True
) -> Iterator["Outcome"]:
    """The outcome of each batch, and then of the recording's end unless the detector is to go on later."""
    recording.load()
    batches = recording.batches()
    # The kernel releases the GIL, so the next batch is made ready on another core meanwhile.
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (readings := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield detector.process(readings, scores=scores)
    if flush:
        yield detector.flush(scores=scores)
