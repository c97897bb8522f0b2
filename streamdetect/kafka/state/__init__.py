"""Models in Kafka: saving them, restoring them, and moving them in and out of a group."""
