"""Verified copies of skills, which `pull` writes."""
