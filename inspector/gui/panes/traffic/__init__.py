"""The Traffic tab: every request and response."""
