"""What skills take of a model's context: their tokens, and their place in a host's catalog."""
