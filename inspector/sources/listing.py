"""Turns listed entries into the skills of a capture, and opens saved listings."""

from collections.abc import Iterable
from pathlib import Path

from inspector.content import strict_json
from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Depth, Found, Kind, Origin, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.site_index import INDEX_FILE, WELL_KNOWN
from inspector.model.text import show_size
from inspector.model.values import Json, items, member, same, show_value, string
from inspector.store.blobs import TemporaryBlobs

LISTING_FORMAT_VERSION = 1
_RUNNERS = {
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".ts": "npx tsx",
    ".py": "python",
    ".jar": "java -jar",
}


class SkillIndex:
    """The skills found so far, each under a unique key. An entry that is repeated exactly counts once."""

    def __init__(self) -> None:
        self.skills: dict[str, Skill] = {}
        self._repeats: dict[str, int] = {}

    def add(self, raws: Iterable[Json], found: Found, reply: Reply | None) -> list[Skill]:
        """Add raw entries, and return the skills that are new."""
        added = []
        for raw in raws:
            entry = Entry.of(raw)
            key = name = entry.uri or f"(entry {len(self.skills) + 1})"
            if key in self.skills and same(self.skills[key].entry.raw, raw):
                continue
            while key in self.skills:
                self._repeats[name] = self._repeats.get(name, 1) + 1
                key = f"{name} ({self._repeats[name]})"
            self.skills[key] = Skill(key, entry, found, reply)
            added.append(self.skills[key])
        return added


def is_index_file(path: Path) -> bool:
    """Return whether the path is a site's index. Outside `.well-known`, its content has to show that."""
    if path.name != INDEX_FILE:
        return False
    if WELL_KNOWN in path.absolute().parts:
        return True
    try:
        if not path.is_file() or path.stat().st_size > limits.MESSAGE_BYTES:
            return False
        document = strict_json.load_file(path.read_bytes())
    except (OSError, ValueError):
        return False
    rows = (row for row in items(document, "skills") if isinstance(row, dict))
    return any(row.keys() & {"url", "files"} and not row.keys() & {"uri", "entry"} for row in rows)


def open_listing(path: Path, name: str, depth: Depth) -> Capture:
    """Read a saved listing: `list --format json` output, or a `skills/list` response or its bare result."""
    if path.stat().st_size > limits.MESSAGE_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {show_size(limits.MESSAGE_BYTES)} for a listing."
        )
    try:
        document = strict_json.load_file(path.read_bytes())
    except ValueError as error:
        if path.suffix in _RUNNERS:
            raise InputError(
                f"{path} is a program. Give the command that starts the server, such as"
                f" `{_RUNNERS[path.suffix]} {path.name}`; in a terminal, after `--`."
            ) from error
        raise InputError(f"{path} is neither a snapshot nor a saved listing in JSON: {error}.") from error

    result = member(document, "result") or document
    if not isinstance(member(result, "skills"), list):
        message = f'{path} is not a saved listing: it has no "skills" array.'
        if any(member(document, key) for key in ("mcpServers", "servers", "mcp", "context_servers")):
            message += " It is a client's config, so choose one of its servers (--config FILE NAME)."
        raise InputError(message)

    if len(result["skills"]) > limits.ENTRIES:
        raise InputError(f"{path} exceeds the limit of {limits.ENTRIES:,} entries for a listing.")

    failure = None
    has_own_uris = True
    only: tuple[str, ...] = ()
    if "format_version" in result:
        version = result["format_version"]
        if version != LISTING_FORMAT_VERSION:
            raise InputError(
                f"{path} has format_version {show_value(version)}, not {LISTING_FORMAT_VERSION}."
                " If a newer Skills Inspector wrote it, update to open it."
            )
        if not all(isinstance(skill, dict) and "entry" in skill for skill in result["skills"]):
            raise InputError(f"{path} is not a saved listing: its skills have no entries.")
        only = tuple(map(str, items(result, "options", "skills")))
        has_own_uris = member(result, "server", "kind") not in (Kind.FOLDER, Kind.SITE)
        gaps = _gaps_when_saved(result)
        if gaps or member(result, "server", "listed_whole") is not True:
            failure = Failure(
                FailureKind.LIMIT, f"The listing was incomplete when it was saved. {gaps}".strip()
            )
        result = {"skills": [skill["entry"] for skill in result["skills"]]}
    elif string(result, "nextCursor") is not None:
        failure = Failure(FailureKind.LIMIT, "The saved response is one page of several.")

    page = Reply("skills/list", {}, result)
    return Capture(
        Origin(Kind.LISTING, name, str(path), has_own_uris=has_own_uris),
        TemporaryBlobs(),
        depth,
        only,
        pages=(page,),
        listing_failure=failure,
        skills=tuple(SkillIndex().add(items(result, "skills"), Found.LISTED, page)),
    )


def _gaps_when_saved(report: Json) -> str:
    """Return a saved listing's messages about files left out of entries built from a folder or a draft."""
    has_made_entries = member(report, "server", "kind") == Kind.FOLDER or any(
        member(skill, "found") == Found.DRAFT for skill in items(report, "skills")
    )
    if not has_made_entries:
        return ""
    gaps = [
        finding for finding in items(report, "findings") if member(finding, "rule") == "bytes-unavailable"
    ]
    return " ".join(string(finding, "message") or "" for finding in gaps)
