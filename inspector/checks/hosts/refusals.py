"""Why a host refuses something, and the checks that several hosts share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inspector.checks.hosts import fixes
from inspector.checks.schema import Shape
from inspector.model.evidence.capture import Handshake
from inspector.model.evidence.entry import Entry
from inspector.model.results.result import LossFix
from inspector.model.text import shorten
from inspector.model.values import Json, show_value, string


@dataclass(frozen=True)
class HostRefusal:
    """Why a host refuses something. How much it loses depends on where that happens."""

    reason: str
    fix: LossFix


def show_uri(uri: str) -> str:
    return f"`{shorten(uri, 120)}`"


def bad_uri(uri: str, problem: str, fix: LossFix = fixes.URI) -> HostRefusal:
    """Return a refusal that starts with a URI or path, such as "`a?b` has a query"."""
    return HostRefusal(f"{show_uri(uri)} {problem}", fix)


def misnamed(entry: Entry) -> HostRefusal:
    return bad_uri(entry.uri or "", f"does not end in /{entry.name}/SKILL.md")


def outside_skill(uri: str) -> HostRefusal:
    return bad_uri(uri, "is not a file inside the skill")


def check_schema(value: Json, shape: Shape, prefix: str, fix: LossFix = fixes.SCHEMA) -> HostRefusal | None:
    faults = shape.faults(value)
    return HostRefusal(f"{prefix}{faults[0]}", fix) if faults else None


def check_extension_declared(handshake: Handshake) -> HostRefusal | None:
    if handshake.declaration is None:
        return HostRefusal("the server does not declare the skills extension", fixes.DECLARATION)
    if not isinstance(handshake.declaration, dict):
        reason = f"the extension is declared as {show_value(handshake.declaration, 40)}, not as an object"
        return HostRefusal(reason, fixes.DECLARATION)
    return None


def check_no_repeats(entries: Iterable[Json], place: str) -> HostRefusal | None:
    for uri, times in Counter(string(entry, "uri") for entry in entries).items():
        if uri and times > 1:
            return HostRefusal(f"it rejects a {place} that has {show_uri(uri)} twice", fixes.REPEAT)
    return None


def check_manifest(entry: Entry, row_keys: Sequence[str], own_key: str) -> HostRefusal | None:
    """Check for repeated files and for the SKILL.md. The keys are URIs as the host compares them."""
    if entry.dynamic:
        return None
    seen = set()
    for row, key in zip(entry.rows, row_keys, strict=True):
        if key in seen:
            return HostRefusal(f"its manifest lists {show_uri(entry.path_of(row.uri))} twice", fixes.MANIFEST)
        seen.add(key)
    if own_key not in seen:
        return HostRefusal("its manifest does not list its SKILL.md", fixes.MANIFEST)
    return None


def normalized_url(uri: str) -> str | None:
    """Return the URI as JavaScript's `URL` and pydantic normalize it, or `None` if they reject it."""
    # Ordinary URIs never get here, and the import would slow every start.
    from pydantic_core import Url

    try:
        return str(Url(uri))
    except ValueError:
        return None
