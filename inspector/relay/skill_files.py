"""Tracks which resources belong to skills, so that the relay records no other resource's content."""

from inspector.model import uris
from inspector.model.values import Json, items, member, string

_DRAFT_INDEX = "skill://index.json"


class SkillResources:
    """The URIs that belong to skills, according to the entries seen so far on one connection."""

    def __init__(self) -> None:
        self._listed = {_DRAFT_INDEX}
        self._dynamic_roots: set[str] = set()

    def add_entries(self, result: Json) -> None:
        """Add the entries in a result of `skills/list` or `skills/get`."""
        for entry in (*items(result, "skills"), member(result, "skill")):
            rows = [string(row, "uri") for row in items(entry, "resources")]
            uri = string(entry, "uri")
            self._listed.update(uris.canonical(each) for each in (uri, *rows) if each)
            if uri and member(entry, "resources") == "dynamic":
                self._dynamic_roots.add(uris.canonical(uris.skill_root(uri)))

    def __contains__(self, uri: str) -> bool:
        if uris.canonical(uri) in self._listed or uris.is_skill_uri(uri):
            return True
        roots = self._dynamic_roots.intersection(uris.ancestors(uri))
        return any(uris.relative_path(root, uri) for root in roots)
