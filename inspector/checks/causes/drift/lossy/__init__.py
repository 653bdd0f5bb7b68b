"""Known rewrites that usually lose information, so they are replayed on the listed bytes instead."""
