"""Requests that the user writes, for the console and `send`."""
