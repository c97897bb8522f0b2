"""The compiled detector. It imports only NumPy and Numba, and reads no clock, file or random generator.

`loop` takes readings in, and `timing` puts them in order. `release` has `cleaning` make a value of each. `step`
compares that with the `expectation`, weighs the `evidence`, hands the verdict to `incidents`, and then learns.
"""
