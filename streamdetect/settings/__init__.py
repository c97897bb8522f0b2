"""The configuration: its sections, and how they are read and combined."""

from streamdetect.settings.loading import load_settings
from streamdetect.settings.model import Settings
from streamdetect.settings.rules import ChannelRules, SensorRules

__all__ = ["ChannelRules", "SensorRules", "Settings", "load_settings"]
