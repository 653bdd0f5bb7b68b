"""Copies an exchange as a shell command."""
