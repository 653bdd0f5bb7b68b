"""Reads a folder's git history. All calls go through `runner.py`, which keeps it read-only and offline."""
