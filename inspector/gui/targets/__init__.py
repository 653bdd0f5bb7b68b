"""The open targets and the selection, shared by all parts of the window."""
