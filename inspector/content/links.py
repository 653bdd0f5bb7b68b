"""The relative links of a Markdown file, and the files that they point to."""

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

# Hosts replace these with the skill's root.
_ROOT_VARIABLE = re.compile(r"(\{baseDir\}|\$\{?(CLAUDE_)?SKILL_(DIR|ROOT)\}?)/")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|/|#")
_POSSIBLE_LINK = re.compile(
    r"\](?:\(\s*|:[ \t]*)(?:<([^<>\n]{1,500})>|((?:[^\s()]|\([^\s()]{0,99}\)){1,500}))"
)
_BUILDING = threading.Lock()


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def parser() -> "MarkdownIt":
    """Return the Markdown parser that all threads share. It treats raw HTML as text, never as markup."""
    with _BUILDING:
        return _warmed_parser()


@functools.cache
def _warmed_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt, rules_inline  # slow to import

    built = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).use(keep_all_text)
    for name in ("link", "image", "autolink"):
        built.inline.ruler.at(name, functools.partial(_record_start, getattr(rules_inline, name)))
    # markdown-it and mdurl fill their tables on first use, which is not thread-safe.
    # Parsing an autolink fills them all: each chain of rules, and the tables that encode and decode a URL.
    built.parse("<https://example.com/a%20b>")
    return built


def _record_start(rule: Callable[["StateInline", bool], bool], state: "StateInline", silent: bool) -> bool:
    """Run an inline rule, and record its offset on its tokens so that their line can be found.

    Only blocks have line numbers, and a line break in a code span or a title leaves no token to count.
    """
    start = state.pos
    first = len(state.tokens)
    if not rule(state, silent):
        return False
    for token in state.tokens[first:]:
        token.meta.setdefault("start", start)
    return True


def candidates(link: str, from_path: str) -> list[str]:
    """Return the paths from the skill's root that a link may mean. An external link has none."""
    target = unquote(link.partition("#")[0].partition("?")[0])
    if not target or _EXTERNAL.match(target):
        return []
    variable = _ROOT_VARIABLE.match(target)
    if variable:
        return [posixpath.normpath(target[variable.end() :])]
    from_root = posixpath.normpath(target)
    if "/" not in from_path:
        return [from_root]
    relative = posixpath.normpath(posixpath.join(posixpath.dirname(from_path), target))
    return list(dict.fromkeys([relative, from_root]))


def resolve(link: str, from_path: str, paths: Container[str]) -> str | None:
    """Return the path in `paths` that a link points to, if any."""
    return next((path for path in candidates(link, from_path) if path in paths), None)


def possible_links(text: str) -> list[str]:
    """Return every link target, found without parsing the Markdown. Some results only look like links."""
    if "]" not in text:
        return []
    return [angled or bare for angled, bare in _POSSIBLE_LINK.findall(text)]


def links(text: str) -> Iterator[tuple[str, int]]:
    """Yield each link and image outside code, with its line counted from 0."""
    from markdown_it import rules_core

    # Inline parsing is the slow part, so only the blocks that may have a link get it.
    state = rules_core.StateCore(text, parser(), {})
    rules_core.normalize(state)
    rules_core.block(state)
    line = 0
    for block in state.tokens:
        if block.map:
            line = block.map[0]
        if block.type != "inline" or not ("]" in block.content or "<" in block.content):
            continue
        counted_to = 0
        for token in state.md.inline.parse(block.content, state.md, state.env, []):
            target = token.attrs.get("href") or token.attrs.get("src")
            if target:
                line += block.content.count("\n", counted_to, token.meta["start"])
                counted_to = token.meta["start"]
                yield str(target), line


def anchor_of(heading: str) -> str:
    """Return the anchor of a heading, as GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
