"""Known changes that can be undone on the served bytes, which recovers the listed ones."""
