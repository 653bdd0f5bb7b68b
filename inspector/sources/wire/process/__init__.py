"""Servers and builds that run as child processes."""
