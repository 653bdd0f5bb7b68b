"""What the checks produce from a capture: findings, statuses, comparisons and reviews."""
