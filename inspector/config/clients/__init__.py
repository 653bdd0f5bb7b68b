"""Servers from the config files of other MCP clients. The files are only read, and nothing is started."""

from inspector.config.clients.imported_server import ConfiguredServer, Prompt
from inspector.config.clients.locations import usual_places
from inspector.config.clients.read import is_config, parse_config, read_config

__all__ = ["ConfiguredServer", "Prompt", "is_config", "parse_config", "read_config", "usual_places"]
