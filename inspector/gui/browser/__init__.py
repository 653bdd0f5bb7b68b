"""The tree of targets, skills and files on the left of the window."""
