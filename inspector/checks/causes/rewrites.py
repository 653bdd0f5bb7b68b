"""The table of what servers do to a file after hashing it, tried forward where the listed bytes are at hand.

Most of these lose something, so they cannot be undone from the served bytes alone.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from inspector.checks.causes import replaying
from inspector.checks.causes.changes import SAME_BYTES
from inspector.checks.causes.replaying import Fit
from inspector.model.limits import MIB

_MOST_STEPS = 3
_COMBINED_BYTES = 1 * MIB  # a larger file gets one rewrite at a time
_LARGEST = 32 * MIB
_HASH_LAST = "Serve the file as it is, or take the digest and the size after the change."


@dataclass(frozen=True)
class Step:
    """A rewrite that needs nothing but the file."""

    name: str
    summary: str
    fix: str
    results: Callable[[bytes], Iterable[bytes]]
    is_mechanical: bool = False  # no edit looks like it

    def would_change(self, content: bytes, _mark: bytes) -> bool:
        return next(iter(self.results(content)), content) != content


def _cannot_tell(_content: bytes, _mark: bytes) -> bool:
    return False


@dataclass(frozen=True)
class Pattern:
    """A rewrite whose details only the served bytes show."""

    name: str
    summary: str
    fix: str
    fit: Callable[[bytes, bytes], Fit | None]
    would_change: Callable[[bytes, bytes], bool] = _cannot_tell


# In the order in which a server would do them.
STEPS = (
    Step(
        "lossy-decoding",
        "Bytes were lost when the server decoded the file as text",
        "Send the file as a blob.",
        replaying.decoded_lossily,
        is_mechanical=True,
    ),
    Step("bom", "The server drops the byte order mark (BOM)", SAME_BYTES, replaying.without_bom),
    Step(
        "line-endings",
        "The server converts the line endings",
        "Read the file in binary mode. " + SAME_BYTES,
        replaying.with_one_line_ending,
    ),
    Step("unicode-normalisation", "The server normalises the Unicode", _HASH_LAST, replaying.normalised),
    Step("comments-removed", "The server removes HTML comments", _HASH_LAST, replaying.without_comments),
    Step("tabs-expanded", "The server turns tabs into spaces", _HASH_LAST, replaying.with_tabs_expanded),
    Step(
        "spaces-stripped",
        "The server strips the spaces from the ends of lines",
        _HASH_LAST,
        replaying.with_spaces_stripped,
    ),
    Step(
        "blank-lines-merged",
        "The server merges runs of blank lines",
        _HASH_LAST,
        replaying.with_blank_lines_merged,
    ),
    Step("trimmed", "The server trims the white space around the text", _HASH_LAST, replaying.trimmed),
)
BANNER = Pattern(
    "banner-added",
    "The server adds a banner after hashing",
    "Leave the banner out, or take the digest and the size after adding it.",
    replaying.banner_added,
)
PATTERNS = (
    Pattern(
        "frontmatter-removed",
        "The server removes the frontmatter before it serves the file",
        "Serve the whole file, frontmatter included: hosts compare it with the listing.",
        replaying.frontmatter_removed,
        replaying.has_frontmatter,
    ),
    Pattern(
        "frontmatter-rewritten",
        "The server parses the frontmatter and writes it out again",
        "Parse the frontmatter only for the entry, and serve the file's own bytes.",
        replaying.frontmatter_rewritten,
    ),
    Pattern(
        "json-rewritten",
        "The server parses the JSON and writes it out again",
        "Serve the file's own bytes, without parsing them.",
        replaying.json_rewritten,
    ),
    Pattern(
        "template-filled",
        "The server fills in a template after hashing it",
        "Fill it in first, and then take the digest and the size."
        ' If the values vary, list the skill as "dynamic".',
        replaying.template_filled,
        replaying.has_placeholder,
    ),
    Pattern(
        "links-rewritten",
        "The server rewrites links after hashing",
        "Leave relative links as they are: hosts resolve them against the skill. Or hash after rewriting.",
        replaying.links_rewritten,
        replaying.has_relative_link,
    ),
    Pattern(
        "truncated",
        "The file is cut short",
        "Serve the whole file: read the stream to its end, and lift any limit on the size of a reply.",
        replaying.truncated,
    ),
    BANNER,
)


@dataclass(frozen=True)
class Replay:
    """Rewrites that turn the listed bytes into the served ones."""

    rewrites: tuple[Step | Pattern, ...]
    fit: Fit


def replay(listed: bytes, served: bytes) -> Replay | None:
    """The shortest, with one that is weak only if no other fits."""
    if max(len(listed), len(served)) > _LARGEST:
        return None
    weak = None
    for found in _replays(listed, served):
        if not found.fit.is_weak:
            return found
        weak = weak or found
    return weak


def _replays(listed: bytes, served: bytes) -> Iterator[Replay]:
    most = _MOST_STEPS
    if len(listed) > _COMBINED_BYTES:
        most = 1
    level: dict[bytes, tuple[Step, ...]] = {listed: ()}
    for _ in range(most):
        further: dict[bytes, tuple[Step, ...]] = {}
        for content, steps in level.items():
            for step, result in _steps_after(steps, content):
                if result == served:
                    is_mechanical = any(each.is_mechanical for each in (*steps, step))
                    fit = Fit(
                        "Doing that to the listed bytes gives the served ones.", is_mechanical=is_mechanical
                    )
                    yield Replay((*steps, step), fit)
                elif len(steps) + 1 < most:
                    further.setdefault(result, (*steps, step))
        for content, steps in level.items():
            for pattern in PATTERNS:
                found = pattern.fit(content, served)
                if found:
                    yield Replay((*steps, pattern), found)
        level = further


def _steps_after(steps: tuple[Step, ...], content: bytes) -> Iterator[tuple[Step, bytes]]:
    first = 0
    if steps:
        first = STEPS.index(steps[-1]) + 1
    for step in STEPS[first:]:
        for result in step.results(content):
            if result != content:
                yield step, result
