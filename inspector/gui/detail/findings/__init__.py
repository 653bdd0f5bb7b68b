"""Findings: the one that a page shows in full, and the list of all."""
