"""Every request and response as it crossed the wire."""
