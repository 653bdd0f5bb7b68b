"""A skill's entry: the raw JSON, and the parts of the JSON that have the expected type."""

from collections.abc import Mapping
from functools import cached_property

from inspector.model import uris
from inspector.model.frozen import frozen
from inspector.model.values import Json, items, member, string, whole_number


@frozen(slots=True)
class ManifestRow:
    """One file in a manifest. `digest` is any listed string, well formed or not."""

    uri: str
    digest: str | None
    size: int | None
    raw: Json


@frozen
class Entry:
    raw: Json
    uri: str | None
    frontmatter: dict[str, Json] | None
    rows: tuple[ManifestRow, ...]  # the rows that have a string URI, including duplicates
    dynamic: bool

    @classmethod
    def of(cls, raw: Json) -> "Entry":
        frontmatter = member(raw, "frontmatter")
        if not isinstance(frontmatter, dict):
            frontmatter = None
        rows = []
        for row in items(raw, "resources"):
            uri = string(row, "uri")
            if uri:
                rows.append(ManifestRow(uri, string(row, "digest"), whole_number(row.get("size")), row))
        return cls(
            raw=raw,
            uri=string(raw, "uri") or None,
            frontmatter=frontmatter,
            rows=tuple(rows),
            dynamic=member(raw, "resources") == "dynamic",
        )

    @cached_property
    def root(self) -> str | None:
        return uris.skill_root(self.uri) if self.uri else None

    @property
    def name(self) -> str | None:
        """The listed name, or else the name of the skill's directory."""
        listed = string(self.frontmatter, "name")
        if listed:
            return listed
        if self.root:
            return uris.segments(self.root)[-1]
        return None

    def path_of(self, uri: str) -> str:
        """Return a file's display path: its path inside the skill, or the whole URI if it is outside."""
        return (self.root and uris.relative_path(self.root, uri)) or uri

    def is_copy_of(self, other: "Entry") -> bool:
        """Return whether both entries list the same paths with the same digests."""
        ours, theirs = ({entry.path_of(row.uri): row.digest for row in entry.rows} for entry in (self, other))
        return bool(ours) and all(ours.values()) and ours == theirs

    def folders(self) -> set[str]:
        """Return the canonical URI of each directory that contains a listed file."""
        parents = {row.uri.rpartition("/")[0] + "/" for row in self.rows}
        return {folder for parent in parents for folder in uris.ancestors(parent)}

    def row_for(self, uri: str) -> ManifestRow | None:
        """Return the first row with this URI, in any spelling."""
        return self._rows_by_uri.get(uris.canonical(uri))

    @cached_property
    def _rows_by_uri(self) -> Mapping[str, ManifestRow]:
        return {uris.canonical(row.uri): row for row in reversed(self.rows)}
