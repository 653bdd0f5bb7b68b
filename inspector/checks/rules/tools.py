"""The tools that a skill names, against those that its server has."""

import re
from collections.abc import Iterator

from inspector.checks.context import SkillContext
from inspector.checks.rule import FORMAT_SPEC, Rule
from inspector.checks.tool_names import ToolNames
from inspector.content.frontmatter import Document
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import shorten
from inspector.model.values import string

TOOL_NEARLY_EXISTS = Rule(
    "tool-nearly-exists",
    Severity.WARNING,
    "The skill names a tool that this server nearly has",
    "After a tool is renamed, a skill that uses the old name sends the model to a tool that is not there.",
    "Use the name that tools/list gives.",
    f"{FORMAT_SPEC}#body-content",
)
TOOL_MISSING = Rule(
    "tool-missing",
    Severity.WARNING,
    "The skill sends the model to a tool that this server does not have",
    "The skill says that the tool is this server's, and tools/list does not offer it to this client.",
    "Offer the tool, or list the skill only to clients that get the tool.",
    f"{FORMAT_SPEC}#body-content",
)

_IDENTIFIER = re.compile(
    r"(?<![\w./$-])(?:mcp__\w+?__)?([A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*)(?![\w/-]|\.\w)"
)
_TOOL = r"\**(?:`(?P<quoted>[A-Za-z][\w.-]{0,127})`|(?P<bare>[A-Za-z][A-Za-z0-9]{0,63}_\w{1,64}))\**"
_SERVER = r"(?:this|the\s+`?(?P<server>[\w.-]{1,64}?)`?)(?:\s+MCP)?\s+server"
# Only words that say whose tool it is: a skill names the host's tools and other servers' too.
_CLAIMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\w){_TOOL}\s+(?:MCP\s+)?tool\s+(?:of|on|from|in|(?:provided|exposed|offered)\s+by)\s+{_SERVER}\b",
        rf"\btool\s+{_TOOL}\s+(?:of|on|from|in|(?:provided|exposed|offered)\s+by)\s+{_SERVER}\b",
        rf"\b{_SERVER}(?:['\u2019]s|\s+(?:provides|exposes|offers|has)\s+(?:the|an?))\s+{_TOOL}\s+tool\b",
        r"\bmcp__(?P<server>[\w-]{1,64}?)__(?P<bare>[A-Za-z][\w-]{0,127})(?![\w*<{-])(?P<quoted>)",
    )
]
# What comes before a tool that the skill knows may not be there.
_DOUBT = re.compile(
    r"(\b(no|not|never|removed|former)|n't)\b|\b(if|unless|whether)( the)?\s*$", re.IGNORECASE
)
_GENERIC_WORDS = {"mcp", "server"}


def _tools(context: SkillContext) -> Iterator[Finding]:
    tools = context.shared.tools
    if tools is None or context.document is None:
        return
    near_misses = []
    if tools:
        near_misses = list(_near_misses(context, context.document, tools))
    yield from near_misses
    reported = {finding.about for finding in near_misses}
    for finding in _missing(context, context.document, tools):
        if finding.about not in reported:
            yield finding


def _near_misses(context: SkillContext, document: Document, tools: ToolNames) -> Iterator[Finding]:
    body = document.body
    line = document.body_line
    counted_to = 0
    for name, offset in _identifiers(body):
        near = tools.nearly(name)
        if near and name not in context.shared.names:
            line += body.count("\n", counted_to, offset)
            counted_to = offset
            message = (
                f"It names `{shorten(name, 80)}`; the server has no such tool, but has `{shorten(near, 80)}`."
            )
            yield TOOL_NEARLY_EXISTS.finding(
                message, skill=context.skill, file=context.skill_file, line=line, about=name
            )


def _missing(context: SkillContext, document: Document, tools: ToolNames) -> Iterator[Finding]:
    body = document.body
    assert context.shared.handshake is not None
    server_name = string(context.shared.handshake.server_info, "name") or ""
    line = document.body_line
    counted_to = 0
    for name, offset in _claimed(body, server_name).items():
        if name not in tools:
            line += body.count("\n", counted_to, offset)
            counted_to = offset
            message = f"It names `{name}` as a tool of this server, which has no such tool."
            yield TOOL_MISSING.finding(
                message, skill=context.skill, file=context.skill_file, line=line, about=name
            )


def _identifiers(body: str) -> Iterator[tuple[str, int]]:
    """Each word that could be a tool's name, where it first comes."""
    seen = set()
    for found in _IDENTIFIER.finditer(body):
        name = found[1]
        in_code = body[found.start() - 1 : found.start()] == "`"
        if name not in seen and ("_" in name or in_code) and not name.isupper():
            seen.add(name)
            yield name, found.start()


def _claimed(body: str, server_name: str) -> dict[str, int]:
    """The tools that the text says are this server's, in order, each with where it first says so."""
    if "mcp__" not in body and ("tool" not in body or "erver" not in body):
        return {}
    claims = [found for pattern in _CLAIMS for found in pattern.finditer(body)]
    claimed: dict[str, int] = {}
    for found in sorted(claims, key=re.Match.start):
        is_this_server = found["server"] is None or _is_same_server(found["server"], server_name)
        sentence = re.split(r"[.!?]\s|\n\s*[\n*-]", body[max(0, found.start() - 200) : found.start()])[-1]
        if is_this_server and not _DOUBT.search(sentence):
            claimed.setdefault(found["quoted"] or found["bare"], found.start())
    return claimed


def _is_same_server(one: str, other: str) -> bool:
    return bool(_own_words(one)) and _own_words(one) == _own_words(other)


def _own_words(server_name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", server_name.lower())) - _GENERIC_WORDS


SKILL_CHECKS = (_tools,)
SERVER_CHECKS = ()
