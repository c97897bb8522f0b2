"""The real command line as a release that detects differently: it sees no rise of pump-1, and pump-2 heals slowly."""

from streamdetect import Detector, Settings
from streamdetect.cli import main

OTHER = Settings.model_validate(
    {"sensors": {"pump-1": {"direction": "down", "min_deviation": 1e6}, "pump-2": {"hold_off": 45}}}
)
from_bytes = Detector.from_bytes

if __name__ == "__main__":
    Detector.from_bytes = lambda data: from_bytes(data, OTHER)
    main()
