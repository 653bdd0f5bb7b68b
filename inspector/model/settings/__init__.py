"""Targets and their connection settings. Each setting is declared once, in `target.py`."""
