"""Judging the detector against labels, and choosing its settings from history."""
