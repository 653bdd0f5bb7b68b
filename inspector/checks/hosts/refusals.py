"""Why a host refuses something, and the checks that several hosts share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ParamSpec
from urllib.parse import SplitResult, urlsplit

from inspector.checks.hosts import fixes
from inspector.checks.hosts.profile import Assumption
from inspector.checks.schema import Shape, Value
from inspector.model.evidence.capture import Handshake
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import FailureKind, Reply
from inspector.model.results.result import LossFix
from inspector.model.text import shorten
from inspector.model.values import Json, show_value, string

Arguments = ParamSpec("Arguments")
LEFT_OUT = Value("left out", lambda _: False)


@dataclass
class HostRefusal(Exception):
    """Why a host refuses something. The code that catches it decides whether a file or skills are lost."""

    reason: str
    fix: LossFix
    rests_on: Assumption | None = None


@contextmanager
def assuming(assumption: Assumption) -> Iterator[None]:
    """Mark a refusal that the block raises as true only if `assumption` holds."""
    try:
        yield
    except HostRefusal as refusal:
        refusal.rests_on = assumption
        raise


def refusal_from(
    check: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> HostRefusal | None:
    """Run a check, and return the refusal that it raises, if any."""
    try:
        check(*args, **kwargs)
    except HostRefusal as refusal:
        return refusal
    return None


def show_uri(uri: str) -> str:
    return f"`{shorten(uri, 120)}`"


def bad_uri(uri: str, problem: str, fix: LossFix = fixes.URI) -> HostRefusal:
    """Return a refusal that starts with a URI or path, such as "`a?b` has a query"."""
    return HostRefusal(f"{show_uri(uri)} {problem}", fix)


def misnamed(entry: Entry) -> HostRefusal:
    return bad_uri(entry.uri or "", f"does not end in /{entry.name}/SKILL.md", fixes.SKILL_URI)


def outside_skill(uri: str) -> HostRefusal:
    return bad_uri(uri, "is not a file inside the skill", fixes.FILE_URI)


def dot_segment(uri: str) -> HostRefusal:
    return bad_uri(uri, "has a `.` or `..` segment", fixes.FILE_URI)


def check_schema(value: Json, shape: Shape, prefix: str, fix: LossFix = fixes.SCHEMA) -> None:
    if faults := shape.faults(value):
        is_extra = faults[0].expected == LEFT_OUT.expected
        raise HostRefusal(f"{prefix}{faults[0]}", fixes.LEAVE_OUT if is_extra else fix)


def check_field_schema(fields: dict[str, Json], shape: Shape) -> None:
    """Check frontmatter against a host's schema, and refuse it with the fix for the faulty field."""
    if faults := shape.faults(fields):
        raise HostRefusal(f"in its frontmatter, {faults[0]}", fixes.OF_FIELD[str(faults[0].path[0])])


def check_description_length(description: str) -> None:
    if not 1 <= len(description) <= 1024:
        reason = f"the description has {len(description):,} characters, not 1 to 1,024"
        raise HostRefusal(reason, fixes.OF_FIELD["description"])


def check_extension_declared(handshake: Handshake) -> None:
    if handshake.declaration is None:
        raise HostRefusal("the server does not declare the skills extension", fixes.DECLARATION)
    if not isinstance(handshake.declaration, dict):
        reason = f"the extension is declared as {show_value(handshake.declaration, 40)}, not as an object"
        raise HostRefusal(reason, fixes.DECLARATION)


def check_not_blocked(reply: Reply) -> None:
    """Refuse a request that a gateway blocked or the server ignored, where no rule reports that."""
    failure = reply.failure
    if failure is None or failure.kind is FailureKind.THROTTLED:
        return
    if failure.http_status or failure.kind is FailureKind.TIMEOUT:
        raise HostRefusal(f"{reply.method} fails ({shorten(str(failure), 100).rstrip('.')})", fixes.ANSWER)


def check_no_repeats(entries: Iterable[Json], place: str) -> None:
    for uri, times in Counter(string(entry, "uri") for entry in entries).items():
        if uri and times > 1:
            raise HostRefusal(f"it rejects a {place} that has {show_uri(uri)} twice", fixes.REPEAT)


def check_manifest(entry: Entry, row_keys: Sequence[str], own_key: str) -> None:
    """Check that the manifest has SKILL.md and no repeats. The keys are URIs as the host compares them."""
    if entry.dynamic:
        return
    seen = set()
    for row, key in zip(entry.rows, row_keys, strict=True):
        if key in seen:
            raise HostRefusal(f"its manifest lists {show_uri(entry.path_of(row.uri))} twice", fixes.MANIFEST)
        seen.add(key)
    if own_key not in seen:
        raise HostRefusal("its manifest does not list its SKILL.md", fixes.MANIFEST)


def split_uri(uri: str) -> SplitResult:
    try:
        return urlsplit(uri)
    except ValueError:
        raise bad_uri(uri, "is not a valid absolute URI") from None


def parse_url(uri: str) -> str:
    """Return the normalized URL, or raise a refusal if it does not parse."""
    url = normalized_url(uri)
    if url is None:
        raise bad_uri(uri, "does not parse as a URL")
    return url


def normalized_url(uri: str) -> str | None:
    """Return the URI as JavaScript's `URL` and pydantic normalize it, or `None` if they reject it."""
    # Imported here to keep start-up fast: only unusual URIs need it.
    from pydantic_core import Url

    try:
        return str(Url(uri))
    except ValueError:
        return None
