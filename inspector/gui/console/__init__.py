"""The console: a request that the user writes, beside its reply."""
