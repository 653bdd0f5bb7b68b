"""Searching: in the current view, in all skills, and by name."""
