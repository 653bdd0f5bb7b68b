"""What git knows of a folder. Every call goes through `program.py`, which keeps it read-only and offline."""
