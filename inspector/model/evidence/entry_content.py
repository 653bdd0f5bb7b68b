"""The part of an entry that must be the same for every client and on every replica."""

import json

from inspector.model.values import Json, items, member, string


def comparable_entry(entry: Json) -> Json:
    """Return the entry without `_meta` or the order of its files."""
    rows = {
        string(row, "uri") or "": {"digest": member(row, "digest"), "size": member(row, "size")}
        for row in items(entry, "resources")
    }
    return {"frontmatter": member(entry, "frontmatter"), "resources": rows or member(entry, "resources")}


def entry_text(entry: Json) -> str:
    """Return a text that is equal for entries with the same content."""
    return json.dumps(comparable_entry(entry), sort_keys=True)
