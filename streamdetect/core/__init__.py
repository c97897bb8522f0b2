"""The compiled detector. It imports only NumPy and Numba, and reads no clock, file or random generator.

`loop` takes readings in, and `timing` puts them in order. The `steps` have `cleaning` make a value of each, compare
that with the `expectation`, weigh the `evidence`, hand the verdict to `incidents`, and then learn.
"""
