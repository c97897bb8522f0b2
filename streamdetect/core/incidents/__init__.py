"""From verdicts to incidents, and the events that report them."""
