"""The URIs and the names of a skill's files: their syntax, and whether a host can save them."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, unquote

from pydantic_core import Url

from inspector.checks.context import SkillContext
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.model import uris
from inspector.model.evidence.skipped_files import folders_above
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count, shorten
from inspector.model.values import show_value

FILE_URI_INVALID = Rule(
    "file-uri-invalid",
    Severity.ERROR,
    "A row's URI is not the path of a file",
    "Clients refuse the entry. The TypeScript SDK and fast-agent then list no skills at all.",
    "Percent-encode each name by itself (`C#.md` is `C%23.md`), and join the names with `/`.",
    f"{SKILLS_SPEC}#resource-mapping",
)
URI_NOT_ENCODED = Rule(
    "uri-not-encoded",
    Severity.WARNING,
    "A URI holds a character that RFC 3986 wants encoded",
    "Clients that parse it respell it, and may then ask for a URI that the server does not know.",
    "Percent-encode the UTF-8 of each name in the URI.",
    f"{BASE_SPEC}/server/resources#custom-uri-schemes",
)
URI_REFUSED = Rule(
    "uri-refused",
    Severity.WARNING,
    "A URI is legal, but a reader refuses it",
    "The Python SDK drops such an entry. The TypeScript SDK and fast-agent list no skills at all.",
    "Use the form skill://<prefix>/<name>/<path>, and spell the skill's directory alike in every row.",
    f"{SKILLS_SPEC}#resource-mapping",
)
NAME_NOT_PORTABLE = Rule(
    "name-not-portable",
    Severity.WARNING,
    "A file or a folder has a name that a host cannot save",
    "Hosts write skills to disk. fast-agent checks the names on every system, and one can empty its listing.",
    "Rename it.",
    f"{SKILLS_SPEC}#resources",
)
PATHS_COLLIDE = Rule(
    "paths-collide",
    Severity.WARNING,
    "Two paths of a skill are one on Windows or macOS",
    "One file overwrites the other when a host saves the skill, and fast-agent lists no skills at all.",
    "Rename one of them.",
    f"{SKILLS_SPEC}#resources",
)

_NOT_IN_A_PATH = {
    re.compile("#"): "`#` starts a fragment",
    re.compile(r"\?"): "`?` starts a query",
    re.compile(r"\\"): "a URI cannot hold a backslash",
    re.compile(r"[\x00-\x1f]"): "a URI cannot hold a control character",
    re.compile("%2[fF]"): "`%2F` puts a slash inside a name",
    re.compile("%00"): "`%00` puts a NUL inside a name",
}
# The official TypeScript server leaves `[`, `]` and `|` as they are, and every reader takes them.
_NOT_ENCODED = re.compile(r"[^A-Za-z0-9._~!$&'()*+,;=:@/%\[\]|-]|%(?![0-9A-Fa-f]{2})")
_ENCODED_SEPARATOR = re.compile("%2[fF]|%5[cC]")
_ORDINARY = re.compile(r"[A-Za-z0-9._/-]+")

_DEVICE = re.compile(r"(^|/)(con|prn|aux|nul|(com|lpt)[1-9¹²³])([./]|\Z)", re.IGNORECASE)
_NOT_ON_WINDOWS = {
    re.compile(r'[<>:"|?*\\\x00-\x1f]'): "Windows does not allow one of its characters",
    re.compile(r"[. ](/|\Z)"): "Windows drops a final dot or space",
    _DEVICE: "Windows takes it for a device",
}
# Nearly every URI is of this kind, which breaks no rule but by a collision.
_PLAIN_NAME = r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)\b)[A-Za-z0-9_-][A-Za-z0-9._-]{0,99}+(?<!\.)"
_PLAIN_URI = re.compile(rf"skill:/(?:/{_PLAIN_NAME}){{2,10}}")
_MOST_NAME_BYTES = 255
_MOST_PATH_CHARACTERS = 1_024
_FAST_AGENT_SIDECAR = ".skill-source.json"


def _once(
    context: SkillContext, rule: Rule, files: list[str], problem_of: Callable[[str], str | None]
) -> Iterator[Finding]:
    faulty = [uri for uri in files if problem_of(uri)]
    if not faulty:
        return
    message = f"{problem_of(faulty[0])}."
    if len(faulty) > 1:
        message += f" The same rule goes for {count(len(faulty) - 1, 'more file')}."
    yield rule.finding(
        message, skill=context.skill, file=faulty[0], count=len(faulty), parts=map(Part, faulty)
    )


def _syntax_problem(path: str) -> str | None:
    """Of the part of a URI below the skill's directory, as it is spelled."""
    if _ORDINARY.fullmatch(path):
        return None
    for pattern, why in _NOT_IN_A_PATH.items():
        if pattern.search(path):
            return f"In {show_value(path, 120)}, {why}"
    return None


def _encoding_problem(uri: str) -> str | None:
    found = _NOT_ENCODED.search(uri)
    if found is None:
        return None
    return f"{show_value(found[0])} is written `{quote(found[0], errors='replace')}` in a URI"


def _root_problem(root: str) -> str | None:
    if root.lower().startswith("file:"):
        return "fast-agent refuses the scheme file:"
    name = root.rpartition("/")[2]
    if "%" in name and _ORDINARY.fullmatch(unquote(name)):
        return "The Python SDK and fast-agent do not decode the skill's name"
    if _ENCODED_SEPARATOR.search(root):
        return "fast-agent refuses an encoded slash or backslash"
    uri = f"{root}/{uris.SKILL_FILE}"
    if _NOT_ENCODED.search(uri):
        return None
    try:
        normal = str(Url(uri))
    except ValueError:
        return "The TypeScript SDK and fast-agent cannot parse it as a URL"
    if normal != uri:
        return f"fast-agent asks for it in another spelling, {shorten(normal, 200)}"
    return None


def _name_problem(path: str) -> str | None:
    objection = _objection_to(path)
    if objection is None:
        return None
    return f"{show_value(path, 120)} cannot be saved: {objection}"


def _objection_to(path: str) -> str | None:
    if len(path) > _MOST_PATH_CHARACTERS:
        return f"it has over {_MOST_PATH_CHARACTERS:,} characters"
    for pattern, why in _NOT_ON_WINDOWS.items():
        if pattern.search(path):
            return why
    if max(map(len, path.encode(errors="replace").split(b"/"))) > _MOST_NAME_BYTES:
        return f"file systems allow {_MOST_NAME_BYTES} bytes in a name"
    if path.casefold() == _FAST_AGENT_SIDECAR:
        return "fast-agent keeps that name for a file of its own"
    return None


def _addresses(context: SkillContext) -> Iterator[Finding]:
    entry = context.entry
    if entry.uri is None or entry.root is None or not uris.is_skill_uri(entry.uri):
        return
    root = entry.root
    # A file outside the skill has a rule of its own.
    paths = {uri: path for uri, path in context.paths.items() if path != uri}
    if _PLAIN_URI.fullmatch(entry.uri) and all(map(_PLAIN_URI.fullmatch, paths)):
        yield from _collisions(context, paths)
        return
    if context.entry_is_the_servers:
        depth = root.count("/") + 1
        spelled = {uri: uri.split("/", depth)[-1] for uri in paths}
        invalid = [uri for uri in paths if _syntax_problem(spelled[uri])]
        yield from _once(context, FILE_URI_INVALID, invalid, lambda uri: _syntax_problem(spelled[uri]))
        for uri in invalid:
            del paths[uri]
        yield from _once(context, URI_NOT_ENCODED, list(paths), _encoding_problem)
        yield from _refused(context, root, list(paths))

    folder = uris.segments(root)[-1]
    if _DEVICE.fullmatch(folder):  # no valid name of a skill has any other of the problems
        yield NAME_NOT_PORTABLE.finding(
            f"The folder {_name_problem(folder)}.", skill=context.skill, about="name"
        )
    yield from _once(context, NAME_NOT_PORTABLE, list(paths), lambda uri: _name_problem(paths[uri]))
    yield from _collisions(context, paths)


def _refused(context: SkillContext, root: str, files: list[str]) -> Iterator[Finding]:
    problem = _root_problem(root)
    if problem:
        yield URI_REFUSED.finding(f"{problem} ({shorten(root, 200)}).", skill=context.skill)
        return
    respelled = [uri for uri in files if not uri.startswith(root + "/") and uri != context.skill_file]
    message = f"The Python SDK and fast-agent take it to lie outside {shorten(root, 200)}, which it respells"
    yield from _once(context, URI_REFUSED, respelled, lambda _: message)


def _collisions(context: SkillContext, paths: dict[str, str]) -> Iterator[Finding]:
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
    if problems:
        yield from _once(context, PATHS_COLLIDE, list(problems), problems.get)


SKILL_CHECKS = (_addresses,)
SERVER_CHECKS = ()
