"""The format and the place of a site's well-known index of skills."""

import os
from pathlib import Path

from inspector.model.values import Json

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
INDEX_FILE = "index.json"
WELL_KNOWN = ".well-known"
INDEX_PATHS = (f"/{WELL_KNOWN}/agent-skills/{INDEX_FILE}", f"/{WELL_KNOWN}/skills/{INDEX_FILE}")


def is_safe_path(path: Json) -> bool:
    """Return whether `npx skills` accepts an item of `files`. It refuses `..` even inside a name."""
    return isinstance(path, str) and path[:1] not in ("", "/", "\\") and ".." not in path and "\0" not in path


def site_folder(index: Path) -> Path:
    """Return the built site's folder: the one that has `.well-known`, or else the index's own."""
    index = Path(os.path.normpath(index.absolute()))
    return next((folder.parent for folder in index.parents if folder.name == WELL_KNOWN), index.parent)
