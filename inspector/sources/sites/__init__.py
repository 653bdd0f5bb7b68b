"""Captures the skills that a well-known index lists, on the web or in a built site's folder."""
