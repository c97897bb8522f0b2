"""Put wild values in each saved field in turn. Loading must refuse them, or the detector must run to the end.

It goes by the schema in the file, so a new field is covered at once. A failure means that the field needs a declared
range. Run it in the checked build; it prints how many states were refused and how many ran.
"""

import faulthandler
import warnings
from collections import Counter

import numpy as np

from streamdetect import Detector, StateError
from streamdetect.detector import compile_core
from tests.detector.editing import repacked, unpacked, writable
from tests.detector.feeding import MINUTE, feed, readings
from tests.detector.workshop import SAVED_AT, SETTINGS, rows


def wild_values(dtype):
    if dtype.kind == "f":
        return [np.nan, np.inf, -np.finfo(dtype).max, 0]
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return sorted({each for each in (low, -1, 0, 3, 255, 5_000, 2**53, high) if low <= each <= high})


def corruptions(data):
    original = unpacked(data)
    for name in ("stream", "sensors", "channels", "sizes"):
        for path, *_ in original[name]["fields"]:
            contents = original | {name: dict(original[name])}
            field = writable(contents[name], path)
            field = field.view(np.uint8) if field.dtype == bool else field
            for value in [1, 0, 255] if field.dtype == np.uint8 else wild_values(field.dtype):
                field[...] = value
                yield f"{name} {path} = {value}", repacked(data, contents)
    for value in [*wild_values(np.dtype(float)), 2.0**53, -(2.0**53)]:
        arena = np.full(len(original["arena"]) // 8, value, float)
        yield f"arena = {value}", repacked(data, original | {"arena": arena.tobytes()})


def exercise(detector, later):
    detector.sensors(), detector.census(), detector.open_alerts()
    detector.probability("sound", later.time[0] / 1e6, {"x": 20})
    detector.process(later, scores=True)
    detector.flush()


def main():
    compile_core()
    warnings.simplefilter("ignore")
    feed(detector := Detector(SETTINGS["event-time"]), rows(0, SAVED_AT))
    # Long enough for reviews, searches and timers, and with a fault, so that alerts are written.
    fault = [("sound", (SAVED_AT + 300 + step) * MINUTE, {"x": 1e4, "y": 20}) for step in range(20)]
    later, counts = readings(rows(SAVED_AT, SAVED_AT + 300) + fault), Counter()
    for label, data in corruptions(detector.to_bytes()):
        print(label, flush=True)
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            loaded = Detector.from_bytes(data)
        except StateError:
            counts["refused"] += 1
        else:
            exercise(loaded, later)
            counts["ran"] += 1
    print(counts["refused"], counts["ran"])


if __name__ == "__main__":
    main()
