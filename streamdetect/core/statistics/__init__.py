"""Streaming estimators. Nothing here knows of sensors."""
