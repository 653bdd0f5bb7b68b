"""Finds the versions in a capture's samples, and the faults that all of them have."""
