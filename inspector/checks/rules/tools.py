"""Checks the tools that a skill mentions against the server's tool list."""

import re
from collections.abc import Iterator

from inspector.checks.context import SkillContext
from inspector.checks.rule import FORMAT_SPEC, Rule
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import shorten
from inspector.model.values import string

TOOL_NEARLY_EXISTS = Rule(
    "tool-nearly-exists",
    Severity.WARNING,
    "Tool name looks misspelled or outdated",
    "If a tool was renamed, a skill that uses the old name sends the model to a tool that does not exist.",
    "Use the name from tools/list.",
    f"{FORMAT_SPEC}#body-content",
)
TOOL_MISSING = Rule(
    "tool-missing",
    Severity.WARNING,
    "Skill uses a tool that this server does not have",
    "The skill says that the tool belongs to this server, but tools/list does not offer it to this client.",
    "Offer the tool, or list the skill only for clients that get the tool.",
    f"{FORMAT_SPEC}#body-content",
)

_IDENTIFIER = re.compile(
    r"(?<![\w./$-])(?:mcp__\w+?__)?([A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*)(?![\w/-]|\.\w)"
)
_TOOL = r"\**(?:`(?P<quoted>[A-Za-z][\w.-]{0,127})`|(?P<bare>[A-Za-z][A-Za-z0-9]{0,63}_\w{1,64}))\**"
_SERVER = r"(?:this|the\s+`?(?P<server>[\w.-]{1,64}?)`?)(?:\s+MCP)?\s+server"
# Phrases that say which server has a tool. Other mentions may be of the host's or another server's tools.
_CLAIMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\w){_TOOL}\s+(?:MCP\s+)?tool\s+(?:of|on|from|in|(?:provided|exposed|offered)\s+by)\s+{_SERVER}\b",
        rf"\btool\s+{_TOOL}\s+(?:of|on|from|in|(?:provided|exposed|offered)\s+by)\s+{_SERVER}\b",
        rf"\b{_SERVER}(?:['\u2019]s|\s+(?:provides|exposes|offers|has)\s+(?:the|an?))\s+{_TOOL}\s+tool\b",
        r"\bmcp__(?P<server>[\w-]{1,64}?)__(?P<bare>[A-Za-z][\w-]{0,127})(?![\w*<{-])(?P<quoted>)",
    )
]
# Words which show that the skill knows the tool may be missing.
_DOUBT = re.compile(
    r"(\b(no|not|never|removed|former)|n't)\b|\b(if|unless|whether)( the)?\s*$", re.IGNORECASE
)
_GENERIC_WORDS = {"mcp", "server"}


def check_tool_names(context: SkillContext) -> Iterator[Finding]:
    tools = context.shared.tools
    document = context.document
    if tools is None or document is None or context.shared.handshake is None:
        return

    def report(rule: Rule, found: dict[str, tuple[int, str]]) -> Iterator[Finding]:
        """Yield a finding for each tool name in `found`, which has its offset and message, in text order."""
        line = document.body_line
        counted_to = 0
        for name, (offset, message) in found.items():
            line += document.body.count("\n", counted_to, offset)
            counted_to = offset
            yield rule.finding(message, file=context.skill_file, line=line, about=name)

    misspelled = {}
    if tools:
        for name, offset in _identifiers(document.body).items():
            near = tools.closest(name)
            if near and name not in context.shared.names:
                message = f"The server has no tool `{shorten(name, 80)}`, but has `{shorten(near, 80)}`."
                misspelled[name] = offset, message
    yield from report(TOOL_NEARLY_EXISTS, misspelled)

    server_name = string(context.shared.handshake.server_info, "name") or ""
    missing = {
        name: (offset, f"The skill says that this server has the tool `{name}`, but it does not.")
        for name, offset in _claimed(document.body, server_name).items()
        if name not in tools and name not in misspelled
    }
    yield from report(TOOL_MISSING, missing)


def _identifiers(body: str) -> dict[str, int]:
    """Return each word that could be a tool name, with the offset of its first use."""
    offsets: dict[str, int] = {}
    for found in _IDENTIFIER.finditer(body):
        name = found[1]
        in_code = body[found.start() - 1 : found.start()] == "`"
        if ("_" in name or in_code) and not name.isupper():
            offsets.setdefault(name, found.start())
    return offsets


def _claimed(body: str, server_name: str) -> dict[str, int]:
    """Return the tools that the text attributes to this server, in order, each with its first offset."""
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
    return bool(_distinctive_words(one)) and _distinctive_words(one) == _distinctive_words(other)


def _distinctive_words(server_name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", server_name.lower())) - _GENERIC_WORDS
