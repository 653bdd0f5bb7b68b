"""Known rewrites that usually cannot be undone. They are tested by applying them to the listed bytes."""
