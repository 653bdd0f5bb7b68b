"""Skills Inspector: debug and verify MCP servers that serve Agent Skills."""

__version__ = "0.3.0"
