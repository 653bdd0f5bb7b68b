"""Causes of a failed connection or request, and of a server with no skills."""
