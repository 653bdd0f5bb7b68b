"""Checks the syntax of file URIs, and whether a host can save files with those names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from inspector.checks.context import SkillContext
from inspector.checks.hosts.evidence import ORDINARY_URI
from inspector.checks.hosts.refusals import normalized_url
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.model import uris
from inspector.model.evidence.skipped_files import folders_above
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import shorten
from inspector.model.values import show_value

FILE_URI_INVALID = Rule(
    "file-uri-invalid",
    Severity.ERROR,
    "File URI contains a character that is not allowed",
    "Clients reject the entry. The TypeScript SDK and fast-agent then list no skills at all.",
    "Percent-encode each path segment separately (`C#.md` becomes `C%23.md`), and join them with `/`.",
    f"{SKILLS_SPEC}#resource-mapping",
)
ARCHIVE_ENTRY_ESCAPES = Rule(
    "archive-entry-escapes",
    Severity.ERROR,
    "Entry leads out of the archive",
    "Unpacking it could overwrite or expose other files, so installers refuse the archive or drop the entry.",
    "Pack it with a relative path that has no `..` part.",
    f"{SKILLS_SPEC}#security-considerations",
)
URI_NOT_ENCODED = Rule(
    "uri-not-encoded",
    Severity.WARNING,
    "URI has a character that should be percent-encoded",
    "RFC 3986 does not allow it."
    " Clients that parse the URI rewrite it, and may then request one that the server does not know.",
    "Percent-encode each path segment of the URI as UTF-8.",
    f"{BASE_SPEC}/server/resources#custom-uri-schemes",
)
URI_REFUSED = Rule(
    "uri-refused",
    Severity.WARNING,
    "Some hosts reject this URI",
    "The URI is valid, but the Python SDK drops such an entry, and the TypeScript SDK and fast-agent list"
    " no skills at all.",
    "Use the form skill://<prefix>/<name>/<path>, and spell the skill's directory the same way in every URI.",
    f"{SKILLS_SPEC}#resource-mapping",
)
NAME_NOT_PORTABLE = Rule(
    "name-not-portable",
    Severity.WARNING,
    "File or folder name cannot be saved on every system",
    "Hosts save skills to disk. fast-agent checks names on every system, and one bad name can empty its"
    " listing.",
    "Rename it.",
    f"{SKILLS_SPEC}#resources",
)
PATHS_COLLIDE = Rule(
    "paths-collide",
    Severity.WARNING,
    "Two paths collide on Windows or macOS",
    "One file overwrites the other when a host saves the skill, and fast-agent lists no skills at all.",
    "Rename one of them.",
    f"{SKILLS_SPEC}#resources",
)

_NOT_IN_A_PATH = {
    re.compile("#"): "`#` starts a fragment",
    re.compile(r"\?"): "`?` starts a query",
    re.compile(r"\\"): "a URI cannot contain a backslash",
    re.compile(r"[\x00-\x1f]"): "a URI cannot contain a control character",
    re.compile("%2[fF]"): "`%2F` puts a slash inside a name",
    re.compile("%00"): "`%00` puts a NUL inside a name",
}
# The official TypeScript server leaves `[`, `]` and `|` as they are, and every host accepts them.
_NOT_ENCODED = re.compile(r"[^A-Za-z0-9._~!$&'()*+,;=:@/%\[\]|-]|%(?![0-9A-Fa-f]{2})")
_ENCODED_SEPARATOR = re.compile("%2[fF]|%5[cC]")
_ORDINARY = re.compile(r"[A-Za-z0-9._/-]+")

_DEVICE = re.compile(r"(^|/)(con|prn|aux|nul|(com|lpt)[1-9¹²³])([./]|\Z)", re.IGNORECASE)
_NOT_ON_WINDOWS = {
    re.compile(r'[<>:"|?*\\\x00-\x1f]'): "Windows does not allow one of its characters",
    re.compile(r"[. ](/|\Z)"): "Windows drops a trailing dot or space",
    _DEVICE: "Windows reserves that name for a device",
}
_MOST_NAME_BYTES = 255
_MOST_PATH_CHARACTERS = 1_024
_FAST_AGENT_SIDECAR = ".skill-source.json"


def _report(rule: Rule, problems: Mapping[str, str | None]) -> Iterator[Finding]:
    """Yield one finding for all the files that have a problem."""
    faulty = [uri for uri, problem in problems.items() if problem]
    if faulty:
        yield rule.finding_for_files(f"{problems[faulty[0]]}.", faulty)


def _syntax_problem(path: str) -> str | None:
    """Describe the problem in the undecoded part of a URI below the skill's directory, if any."""
    for pattern, why in _NOT_IN_A_PATH.items():
        if pattern.search(path):
            return f"In {show_value(path, 120)}, {why}"
    return None


def _encoding_problem(uri: str) -> str | None:
    found = _NOT_ENCODED.search(uri)
    if found is None:
        return None
    return f"{show_value(found[0])} must be written as `{quote(found[0], errors='replace')}` in a URI"


def _root_problem(root: str) -> str | None:
    if root.lower().startswith("file:"):
        return "fast-agent rejects the scheme file:"
    name = root.rpartition("/")[2]
    if "%" in name and _ORDINARY.fullmatch(unquote(name)):
        return "The Python SDK and fast-agent do not decode the skill's name"
    if _ENCODED_SEPARATOR.search(root):
        return "fast-agent rejects an encoded slash or backslash"
    uri = f"{root}/{uris.SKILL_FILE}"
    if _NOT_ENCODED.search(uri):
        return None
    normal = normalized_url(uri)
    if normal is None:
        return "The TypeScript SDK and fast-agent cannot parse it as a URL"
    if normal != uri:
        return f"fast-agent rewrites the URI and requests {shorten(normal, 200)}"
    return None


def _name_problem(path: str) -> str | None:
    reason = _why_unsavable(path)
    return reason and f"{show_value(path, 120)} cannot be saved: {reason}"


def _why_unsavable(path: str) -> str | None:
    if len(path) > _MOST_PATH_CHARACTERS:
        return f"it has over {_MOST_PATH_CHARACTERS:,} characters"
    for pattern, why in _NOT_ON_WINDOWS.items():
        if pattern.search(path):
            return why
    if max(map(len, path.encode(errors="replace").split(b"/"))) > _MOST_NAME_BYTES:
        return f"file systems allow only {_MOST_NAME_BYTES} bytes in a name"
    if path.casefold() == _FAST_AGENT_SIDECAR:
        return "fast-agent reserves that name for its own file"
    return None


def check_file_uris(context: SkillContext) -> Iterator[Finding]:
    entry = context.entry
    if entry.uri is None or entry.root is None or not uris.is_skill_uri(entry.uri):
        return
    root = entry.root
    # A file outside the skill has its URI as its path. `file-outside-skill` reports those files.
    paths = {uri: path for uri, path in context.paths.items() if path != uri}
    # Fast path: nearly all URIs are ordinary, and a collision is the only problem that those can have.
    if all(map(ORDINARY_URI.fullmatch, (entry.uri, *paths))):
        yield from _collisions(paths)
        return
    if context.is_entry_from_server:
        depth = root.count("/") + 1
        syntax_problems = {uri: _syntax_problem(uri.split("/", depth)[-1]) for uri in paths}
        yield from _report(FILE_URI_INVALID, syntax_problems)
        paths = {uri: path for uri, path in paths.items() if not syntax_problems[uri]}
        yield from _report(URI_NOT_ENCODED, {uri: _encoding_problem(uri) for uri in paths})
        yield from _rejected_by_hosts(context, root, paths)

    folder = uris.segments(root)[-1]
    if _DEVICE.fullmatch(folder):  # no other name problem is possible in a valid skill name
        yield NAME_NOT_PORTABLE.finding(f"The folder {_name_problem(folder)}.", about="name")
    yield from _report(NAME_NOT_PORTABLE, {uri: _name_problem(path) for uri, path in paths.items()})
    yield from _collisions(paths)


def _rejected_by_hosts(context: SkillContext, root: str, files: Iterable[str]) -> Iterator[Finding]:
    problem = _root_problem(root)
    if problem:
        yield URI_REFUSED.finding(f"{problem} ({shorten(root, 200)}).")
        return
    respelled = [uri for uri in files if not uri.startswith(root + "/") and uri != context.skill_file]
    message = (
        f"Its URI spells {shorten(root, 200)} differently,"
        " so the Python SDK and fast-agent treat the file as outside the skill"
    )
    yield from _report(URI_REFUSED, dict.fromkeys(respelled, message))


def _collisions(paths: dict[str, str]) -> Iterator[Finding]:
    first_with: dict[str, str] = {}
    problems = {}
    for uri, path in paths.items():
        first = first_with.setdefault(uris.composed(path).casefold(), uri)
        if first != uri:
            problems[uri] = (
                f"{show_value(path, 120)} and {show_value(paths[first], 120)}"
                " differ only in case, or in how their accents are encoded"
            )
    for folded, uri in first_with.items():
        if "/" in folded and len(folded) <= _MOST_PATH_CHARACTERS:
            for folder in folders_above(folded):
                file = first_with.get(folder.removesuffix("/"))
                if file:
                    problems[uri] = f"{show_value(paths[file], 120)} is both a file and a folder"
    yield from _report(PATHS_COLLIDE, problems)
