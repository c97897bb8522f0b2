"""How unusual a value is, by each view."""
