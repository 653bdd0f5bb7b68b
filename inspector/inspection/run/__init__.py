"""One run: it captures the evidence, then judges it."""
