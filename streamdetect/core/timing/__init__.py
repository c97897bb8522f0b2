"""Event time: putting readings in order, wrong clocks, cadence, timers and the calendar."""
