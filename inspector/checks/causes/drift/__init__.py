"""Causes of a mismatch between the listing and the served bytes."""
