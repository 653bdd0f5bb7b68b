"""The tree on the left."""
