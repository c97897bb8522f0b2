"""Messages of the input topic become readings and dead letters."""
