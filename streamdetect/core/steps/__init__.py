"""One step of one sensor, in order: release a reading, score it, decide, and only then learn."""
