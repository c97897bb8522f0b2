"""Silence that one partition's detector cannot see, since its clock stands still while it gets no readings.

When a partition pauses, a `witness` tells for how long the others went on. When all pause, that is a stop of the
input. `watch` looks out for both, with `service.rhythm`, which knows which pauses are usual.
"""
