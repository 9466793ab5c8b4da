"""The background engine: a warm worker process, and the thread that drives it."""
