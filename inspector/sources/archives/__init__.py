"""Reads zip and tar files in place. Nothing is extracted."""
