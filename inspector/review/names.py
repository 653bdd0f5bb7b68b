"""Finds the URL hosts and the server's tools that a text names."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from inspector.checks.tool_names import ToolNames
from inspector.content.mentions import UNSPACED_SCRIPTS
from inspector.content.tool_mentions import tools_in
from inspector.review.matches import ReviewMatch

_SCHEMES = ("http", "https", "ftp", "ftps", "sftp", "ws", "wss", "ssh", "git")
_PLACEHOLDER = r"\$?\{[\w.]{1,40}\}|\$\w{1,40}|<[\w-]{1,40}>(?=[.-])"
_SUBSTITUTION = r"\$\{\{[^{}\n]{1,80}+\}\}|\$\([^()\n]{1,80}+\)"
_USER = rf"(?:{_SUBSTITUTION}|[^\s/\\?#@\"'`,()\[\]]){{0,500}}+"
# Commas and brackets usually end a URL, but not in a password, which follows a colon that starts no port.
_USER_AND_PASSWORD = (
    r"[^\s/\\?#@\"'`,():]{1,200}+:(?!\d++[,)\]])"
    rf"(?:{_SUBSTITUTION}|<[^<>\n]{{1,80}}+>|[^\s/\\?#@\"'`]){{1,200}}+"
)
# The host is what follows the last `@`, whatever the part before it looks like.
_AUTHORITY = re.compile(
    rf":(?://|\\/\\/)(?:{_USER}@|{_USER_AND_PASSWORD}@){{0,8}}+"
    rf"(?P<host>\[[0-9a-fA-F:.]{{2,45}}\]|(?:[\w.-]|\*(?=\.)|%[0-9a-fA-F]{{2}}|{_PLACEHOLDER})++)"
)
_ONLY_PLACEHOLDERS = re.compile(rf"(?:{_PLACEHOLDER}|[*._-])*+")
_RUN_ON_WORDS = re.compile(rf"(?<=[a-zA-Z0-9])[{UNSPACED_SCRIPTS}][^.]{{0,200}}+\Z")


def hosts(text: str) -> Iterator[ReviewMatch]:
    for found in _AUTHORITY.finditer(text):
        before = text[max(0, found.start() - 5) : found.start()].lower()
        host = _RUN_ON_WORDS.sub("", unquote(found["host"]).rstrip("._-"))
        if not before.endswith(_SCHEMES) or host.startswith("..") or _ONLY_PLACEHOLDERS.fullmatch(host):
            continue
        if host.isascii():
            yield ReviewMatch(found.start(), host.lower())
        else:
            yield ReviewMatch(found.start(), host.lower(), "has non-ASCII letters")


def tools(text: str, names: ToolNames) -> Iterator[ReviewMatch]:
    return (ReviewMatch(mention.start, mention.name) for mention in tools_in(text, names))
