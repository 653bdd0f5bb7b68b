"""Reads a folder's git history. All calls go through `runner.py`, which keeps git read-only and offline."""
