"""Review marks in reports."""
