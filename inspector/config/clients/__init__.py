"""Servers from the config files of other MCP clients. The files are only read, and nothing is started."""

from inspector.config.clients.imported_server import ConfiguredServer, Prompt
from inspector.config.clients.locations import find_config_files
from inspector.config.clients.read import is_config, parse_config, read_config

__all__ = ["ConfiguredServer", "Prompt", "find_config_files", "is_config", "parse_config", "read_config"]
