"""What a value should be, and how surely."""
