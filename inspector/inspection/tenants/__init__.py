"""Checks targets against each other if they share a URL and differ in credentials."""
