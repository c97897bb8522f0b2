"""The report's page, live. Nothing here knows where its news comes from, or how a command is carried out."""

from streamdetect.console.board import Board, Standing
from streamdetect.console.server import Command, serving

__all__ = ["Board", "Command", "Standing", "serving"]
