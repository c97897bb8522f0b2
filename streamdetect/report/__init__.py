"""One HTML file that shows a run of the detector and works offline."""

from streamdetect.report.overview import Mark
from streamdetect.report.report import Report

__all__ = ["Mark", "Report"]
