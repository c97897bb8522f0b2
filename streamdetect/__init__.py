"""Streaming anomaly detection for sensor time series.

Names are imported on first use, so that `streamdetect --help` does not pay for Numba and Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdetect.alerts import Alert
    from streamdetect.detector import Detector
    from streamdetect.errors import ConfigError, InputError, StateError, StreamdetectError
    from streamdetect.settings import Settings, load_settings

__version__ = "0.2.0"
__all__ = [
    "Alert",
    "ConfigError",
    "Detector",
    "InputError",
    "Settings",
    "StateError",
    "StreamdetectError",
    "load_settings",
]

_HOMES = {"Alert": "alerts", "Detector": "detector", "Settings": "settings", "load_settings": "settings"}


def __getattr__(name: str) -> Any:
    if name in ("density", "river"):
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
