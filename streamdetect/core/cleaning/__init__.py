"""From the number that a sensor sent to the value that is modelled, and faults of the sensor itself."""
