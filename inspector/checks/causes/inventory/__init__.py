"""Finds skills that the listing lacks, and says where they are and what a host would need to load them."""
