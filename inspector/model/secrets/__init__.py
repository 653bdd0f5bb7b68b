"""Finds credentials, and masks them in any text."""
