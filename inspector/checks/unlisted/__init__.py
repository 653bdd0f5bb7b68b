"""Reports the skills that a listing lacks, and answers why one skill is not there."""
