"""The relative links of a Markdown file, and the files that they lead to."""

import functools
import posixpath
import re
import threading
from collections.abc import Callable, Container, Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from inspector.content.markdown_rules import keep_all_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

# Hosts put the skill's root in place of these.
_ROOT_VARIABLE = re.compile(r"(\{baseDir\}|\$\{?(CLAUDE_)?SKILL_(DIR|ROOT)\}?)/")
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|/|#")
_LINK_LIKE = re.compile(r"\](?:\(\s*|:[ \t]*)(?:<([^<>\n]{1,500})>|((?:[^\s()]|\([^\s()]{0,99}\)){1,500}))")
_BUILDING = threading.Lock()


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def parser() -> "MarkdownIt":
    """The Markdown parser that all threads share. Raw HTML is parsed as text, so it cannot become markup."""
    with _BUILDING:
        return _warmed_parser()


@functools.cache
def _warmed_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt, rules_inline

    built = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).use(keep_all_text)
    for name in ("link", "image", "autolink"):
        built.inline.ruler.at(name, functools.partial(_noting_start, getattr(rules_inline, name)))
    # markdown-it and mdurl publish their tables before they have filled them, on first use.
    # An autolink needs them all: each chain of rules, and the tables that encode and decode a URL.
    built.parse("<https://example.com/a%20b>")
    return built


def _noting_start(rule: Callable[["StateInline", bool], bool], state: "StateInline", silent: bool) -> bool:
    """Only blocks know their lines, and a break inside a code span or a title leaves no token to count."""
    start = state.pos
    first = len(state.tokens)
    if not rule(state, silent):
        return False
    for token in state.tokens[first:]:
        token.meta.setdefault("start", start)
    return True


def candidates(link: str, from_path: str) -> list[str]:
    """The paths, relative to the skill's root, that a link may mean. None for a link to elsewhere."""
    target = unquote(link.partition("#")[0].partition("?")[0])
    if not target or _ELSEWHERE.match(target):
        return []
    variable = _ROOT_VARIABLE.match(target)
    if variable:
        return [posixpath.normpath(target[variable.end() :])]
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(from_path), target))
    return list(dict.fromkeys([beside, posixpath.normpath(target)]))


def resolve(link: str, from_path: str, paths: Container[str]) -> str | None:
    return next((path for path in candidates(link, from_path) if path in paths), None)


def possible_links(text: str) -> list[str]:
    """Quickly, every link and some things that only look like one."""
    if "]" not in text:
        return []
    return [angled or bare for angled, bare in _LINK_LIKE.findall(text)]


def links(text: str) -> Iterator[tuple[str, int]]:
    """Each real link and image, with its line, counted from 0. Those in code are not links."""
    line = 0
    for block in parser().parse(text):
        if block.map:
            line = block.map[0]
        counted_to = 0
        for token in block.children or ():
            target = token.attrs.get("href") or token.attrs.get("src")
            if target:
                line += block.content.count("\n", counted_to, token.meta["start"])
                counted_to = token.meta["start"]
                yield str(target), line


def anchor_of(heading: str) -> str:
    """What follows `#` in a link to it, as on GitHub."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
