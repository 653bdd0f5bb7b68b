"""Parsers and scanners for the content of files."""
