"""`verify A B` and `verify --all`."""
