"""The compiled detector. It imports only NumPy and Numba, and reads no clock, file or random generator.

`loop` takes readings in; `ordering`, `cadence` and `schedule` keep time; `step` judges one moment of one sensor with
`features`, `scoring` and `joint`, hands the verdict to `incidents`, and then calls `learning`.
"""
