"""Text diffs as reports show them."""
