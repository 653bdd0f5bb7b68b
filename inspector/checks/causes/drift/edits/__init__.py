"""Finds an edit from the listing alone: the size says how much changed, and the digest confirms where."""
