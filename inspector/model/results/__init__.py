"""What the checks make of a capture: findings, statuses, comparisons and reviews."""
