"""The checks: pure functions that turn a capture into findings."""
