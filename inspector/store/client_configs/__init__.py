"""The servers that other MCP clients know. Their files are only read, and nothing in them is started."""

from inspector.store.client_configs.configured import ConfiguredServer, Prompt
from inspector.store.client_configs.places import usual_places
from inspector.store.client_configs.reading import is_config, parse_config, read_config

__all__ = ["ConfiguredServer", "Prompt", "is_config", "parse_config", "read_config", "usual_places"]
