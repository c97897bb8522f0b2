"""Choosing settings from history: by labels, or by a budget of alerts."""
