"""Documents: JSON, line protocol and Avro. What one yields never depends on those around it."""
