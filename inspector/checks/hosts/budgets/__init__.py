"""What fits in a model's context: a host's catalog of skills, and each file."""
