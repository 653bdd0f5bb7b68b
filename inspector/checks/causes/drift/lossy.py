"""The table of what servers do to a file after hashing it, tried forward where the listed bytes are at hand.

Most of these lose something, so they cannot be undone from the served bytes alone.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from inspector.checks.causes.drift import lossy_replay
from inspector.checks.causes.drift.lossy_replay import Fit
from inspector.checks.causes.drift.reversible import SAME_BYTES
from inspector.model.limits import MIB

_MOST_STEPS = 3
_COMBINED_BYTES = 1 * MIB  # a larger file gets one rewrite at a time
_MOST_BYTES_KEPT = 16 * MIB  # of texts on the way from the listed bytes to the served ones
_LARGEST = 32 * MIB
_HASH_LAST = "Serve the file as it is, or take the digest and the size after the change."


@dataclass(frozen=True)
class RewriteStep:
    """A rewrite that needs nothing but the file."""

    name: str
    summary: str
    fix: str
    results: Callable[[bytes], Iterable[bytes]]
    is_mechanical: bool = False  # no edit looks like it

    def would_change(self, content: bytes, _mark: bytes) -> bool:
        return next(iter(self.results(content)), content) != content

    def may_have_made(self, served: bytes) -> bool:
        """Text that still has tabs, say, did not have its tabs expanded."""
        if self.is_mechanical:
            return True
        results = list(self.results(served))
        return not results or served in results


def _cannot_tell(_content: bytes, _mark: bytes) -> bool:
    return False


def _only_last(_listed: bytes, _served: bytes) -> Iterable[bytes]:
    return ()


@dataclass(frozen=True)
class Pattern:
    """A rewrite whose details only the served bytes show."""

    name: str
    summary: str
    fix: str
    fit: Callable[[bytes, bytes], Fit | None]
    would_change: Callable[[bytes, bytes], bool] = _cannot_tell
    # The listed bytes with this rewrite alone, where the served ones show a further pattern too.
    alone: Callable[[bytes, bytes], Iterable[bytes]] = _only_last


# In the order in which a server would do them.
STEPS = (
    RewriteStep(
        "lossy-decoding",
        "Bytes were lost when the server decoded the file as text",
        "Send the file as a blob.",
        lossy_replay.decoded_lossily,
        is_mechanical=True,
    ),
    RewriteStep("bom", "The server drops the byte order mark (BOM)", SAME_BYTES, lossy_replay.without_bom),
    RewriteStep(
        "line-endings",
        "The server converts the line endings",
        "Read the file in binary mode. " + SAME_BYTES,
        lossy_replay.with_one_line_ending,
    ),
    RewriteStep(
        "unicode-normalisation", "The server normalises the Unicode", _HASH_LAST, lossy_replay.normalised
    ),
    RewriteStep(
        "comments-removed", "The server removes HTML comments", _HASH_LAST, lossy_replay.without_comments
    ),
    RewriteStep(
        "tabs-expanded", "The server turns tabs into spaces", _HASH_LAST, lossy_replay.with_tabs_expanded
    ),
    RewriteStep(
        "spaces-stripped",
        "The server strips the spaces from the ends of lines",
        _HASH_LAST,
        lossy_replay.with_spaces_stripped,
    ),
    RewriteStep(
        "blank-lines-merged",
        "The server merges runs of blank lines",
        _HASH_LAST,
        lossy_replay.with_blank_lines_merged,
    ),
    RewriteStep(
        "trimmed", "The server trims the white space around the text", _HASH_LAST, lossy_replay.trimmed
    ),
)
PATTERNS = (
    Pattern(
        "frontmatter-removed",
        "The server removes the frontmatter before it serves the file",
        "Serve the whole file, frontmatter included: hosts compare it with the listing.",
        lossy_replay.frontmatter_removed,
        lossy_replay.has_frontmatter,
        lossy_replay.without_frontmatter,
    ),
    Pattern(
        "frontmatter-rewritten",
        "The server parses the frontmatter and writes it out again",
        "Parse the frontmatter only for the entry, and serve the file's own bytes.",
        lossy_replay.frontmatter_rewritten,
        alone=lossy_replay.with_frontmatter_as_served,
    ),
    Pattern(
        "json-rewritten",
        "The server parses the JSON and writes it out again",
        "Serve the file's own bytes, without parsing them.",
        lossy_replay.json_rewritten,
    ),
    Pattern(
        "template-filled",
        "The server fills in a template after hashing it",
        "Fill it in first, and then take the digest and the size."
        ' If the values vary, list the skill as "dynamic".',
        lossy_replay.template_filled,
        lossy_replay.has_placeholder,
    ),
    Pattern(
        "links-rewritten",
        "The server rewrites links after hashing",
        "Leave relative links as they are: hosts resolve them against the skill. Or hash after rewriting.",
        lossy_replay.links_rewritten,
        lossy_replay.has_relative_link,
        lossy_replay.with_links_as_served,
    ),
    Pattern(
        "truncated",
        "The file is cut short",
        "Serve the whole file: read the stream to its end, and lift any limit on the size of a reply.",
        lossy_replay.truncated,
        lossy_replay.is_longer_than_the_cut,
    ),
    Pattern(
        "banner-added",
        "The server adds a banner after hashing",
        "Leave the banner out, or take the digest and the size after adding it.",
        lossy_replay.banner_added,
        lossy_replay.lacks_the_banner,
        lossy_replay.with_banner_as_served,
    ),
)


Rewrites: TypeAlias = tuple[RewriteStep | Pattern, ...]


@dataclass(frozen=True)
class Replay:
    """Rewrites that turn the listed bytes into the served ones."""

    rewrites: Rewrites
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
    steps = [step for step in STEPS if step.may_have_made(served)]
    room = _MOST_BYTES_KEPT
    seen = {listed}
    sufficient = set()  # a pattern that ends a story needs no further one
    level: dict[bytes, Rewrites] = {listed: ()}
    for depth in range(1, most + 1):
        further: dict[bytes, Rewrites] = {}
        for content, done in level.items():
            for step, result in _after_a_step(steps, done, content):
                if result == served:
                    yield _by_steps_alone((*done, step))
                elif depth < most:
                    further.setdefault(result, (*done, step))
        for content, done in level.items():
            for pattern in PATTERNS:
                if pattern in done:
                    continue
                fit = pattern.fit(content, served)
                if fit:
                    sufficient.add(pattern)
                    yield Replay((*done, pattern), fit)
                elif depth < most and pattern not in sufficient:
                    for result in pattern.alone(content, served):
                        further.setdefault(result, (*done, pattern))
        level = {}
        for content, done in further.items():
            if content not in seen and content != served and len(content) <= room:
                room -= len(content)
                seen.add(content)
                level[content] = done


def _after_a_step(
    steps: list[RewriteStep], done: Rewrites, content: bytes
) -> Iterator[tuple[RewriteStep, bytes]]:
    """Steps keep their order, and come before any pattern."""
    if done:
        last = done[-1]
        if isinstance(last, Pattern):
            return
        steps = steps[steps.index(last) + 1 :]
    for step in steps:
        for result in step.results(content):
            if result != content:
                yield step, result


def _by_steps_alone(steps: Rewrites) -> Replay:
    is_mechanical = any(isinstance(step, RewriteStep) and step.is_mechanical for step in steps)
    detail = "Doing that to the listed bytes gives the served ones."
    return Replay(steps, Fit(detail, is_mechanical=is_mechanical))
