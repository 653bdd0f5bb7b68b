"""Rewrites that are found by comparing listed and served bytes, such as a filled template or a banner."""

import contextlib
import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from inspector.checks.causes.definition import CauseDefinition, CauseTable
from inspector.checks.causes.drift.reversible.change import split_frontmatter
from inspector.content import frontmatter
from inspector.content.frontmatter.yaml_1_1 import as_yaml_1_1
from inspector.model.frozen import frozen
from inspector.model.text import count, shorten
from inspector.model.values import differences, same, value_at

_PLACEHOLDER = re.compile(
    rb"(\$?\{\{[^{}\n]{1,80}\}\}|<%=[^%\n]{1,80}%>|\$\{[\w.]{1,60}\}|\{[A-Za-z_][\w.]{1,60}\}"
    rb"|\$[A-Z][A-Z0-9_]{2,60}|__[A-Z][A-Z0-9_]{1,60}__|%[A-Z][A-Z0-9_]{2,60}%|@[A-Z][A-Z0-9_]{2,60}@)"
)
_LONGEST_VALUE = 4096
_LINK = re.compile(rb"(\]\(|^ {0,3}\[[^\]\n]{1,200}\]: +|\b(?:src|href)=\")([^\s)\"]{1,2000})", re.MULTILINE)
_ABSOLUTE = re.compile(rb"[A-Za-z][\w+.-]*:|/|#")
_NOTICE = re.compile(rb"\s*(<!--|>|---\s|//|/\*|\[|_|\*[^*\s])")
_TRUNCATION_MARKER = re.compile(
    rb"(?i)\s*(?:(?:\.\.\.|\xe2\x80\xa6)\s*)?[\[(<][^\n]{0,60}truncat[^\n]{0,100}\s*\Z|(?:\.\.\.|\xe2\x80\xa6)\s*\Z"
)


@frozen
class Fit:
    """How a pattern turns the listed bytes of one file into the served ones."""

    detail: str  # the sentence that goes into the cause's proof
    signature: bytes = b""  # equal for files that were rewritten in the same way
    is_weak: bool = False  # an ordinary edit looks the same
    is_suggestive: bool = False  # weak, but more likely done by a server than by an author
    is_mechanical: bool = False  # no edit looks the same


@frozen
class Pattern(CauseDefinition[Callable[[bytes, bytes], Fit | None]]):
    """A cause whose test compares the listed bytes with the served ones, and returns how it fits."""

    # Given another file's content and a `Fit.signature`: would the rewrite change it? False if unknown.
    would_change: Callable[[bytes, bytes], bool] = lambda _content, _signature: False
    # Yields the listed bytes with only this rewrite applied. If unset, no other pattern can follow this one.
    apply: Callable[[bytes, bytes], Iterable[bytes]] = lambda _listed, _served: ()


PATTERNS = CauseTable(Pattern)


def _remove_frontmatter(listed: bytes, served: bytes) -> Iterator[bytes]:
    parts = split_frontmatter(listed)
    if parts and not split_frontmatter(served):
        yield parts[1]
        yield parts[1].lstrip()
        yield parts[1].strip()


@PATTERNS.define(
    "frontmatter-removed",
    "The server removes the frontmatter from the file",
    "Serve the whole file, frontmatter included: hosts compare it with the listing.",
    would_change=lambda content, _: split_frontmatter(content) is not None,
    apply=_remove_frontmatter,
    same_content=True,
)
def _frontmatter_removed(listed: bytes, served: bytes) -> Fit | None:
    parts = split_frontmatter(listed)
    if parts is None or not served.strip() or parts[1].strip() != served.strip():
        return None
    # For a file other than SKILL.md, an older revision may simply have had no frontmatter.
    is_skill_file = b"description:" in parts[0]
    return Fit("The served bytes are the listed ones without their frontmatter.", is_weak=not is_skill_file)


def _rewrite_frontmatter(listed: bytes, served: bytes) -> Iterator[bytes]:
    old = split_frontmatter(listed)
    new = split_frontmatter(served)
    if old and new:
        served_head = served.removesuffix(new[1])
        if _frontmatter_rewritten(listed.removesuffix(old[1]), served_head):
            yield served_head + old[1]
            yield served.removesuffix(new[1].lstrip()) + old[1].strip() + served[len(served.rstrip()) :]


@PATTERNS.define(
    "frontmatter-rewritten",
    "The server parses the frontmatter and serialises it again",
    "Parse the frontmatter only for the entry, and serve the file's own bytes.",
    apply=_rewrite_frontmatter,
)
def _frontmatter_rewritten(listed: bytes, served: bytes) -> Fit | None:
    old = split_frontmatter(listed)
    new = split_frontmatter(served)
    if old is None or new is None or old[0] == new[0] or old[1].strip() != new[1].strip():
        return None
    document = frontmatter.parse(listed)
    fields = frontmatter.parse(served).fields
    if document.fields is None or fields is None:
        return None
    if same(document.fields, fields):
        return Fit("The fields and the body are the same; only the YAML formatting differs.")
    # gray-matter writes a date back as a timestamp, and PyYAML writes `yes` back as `true`.
    for difference in differences(document.fields, fields):
        scalar = document.scalars.get(difference.path)
        new_value = value_at(fields, difference.path)
        if scalar is None or not any(same(new_value, value) for value in as_yaml_1_1(scalar)):
            return None
    return Fit("The body is the same, and the fields are as a YAML 1.1 library reads and writes them.")


@PATTERNS.define(
    "json-rewritten",
    "The server parses the JSON and serialises it again",
    "Serve the file's own bytes, without parsing them.",
)
def _json_rewritten(listed: bytes, served: bytes) -> Fit | None:
    if not listed.lstrip().startswith((b"{", b"[")):
        return None
    with contextlib.suppress(ValueError, RecursionError):
        if same(json.loads(listed), json.loads(served)):
            return Fit("Both are the same JSON; only the formatting differs.")
    return None


@PATTERNS.define(
    "template-filled",
    "The server fills in a template after hashing it",
    'Fill it in before you compute the digest and size. If the values vary, list the skill as "dynamic".',
    would_change=lambda content, placeholder: placeholder in content,
)
def _template_filled(listed: bytes, served: bytes) -> Fit | None:
    """Match a template in which each placeholder is either kept, or filled with the same value everywhere."""
    parts = _PLACEHOLDER.split(listed)
    if len(parts) == 1 or not served.startswith(parts[0]):
        return None
    values: dict[bytes, bytes] = {}
    position = len(parts[0])
    for index in range(1, len(parts), 2):
        name = parts[index]
        after = parts[index + 1]
        if name not in values:
            value = _value_at(served, position, parts[index : index + 3])
            if value is None:
                return None
            values[name] = value
        if not served.startswith(values[name] + after, position):
            return None
        position += len(values[name]) + len(after)

    filled = {name: value for name, value in values.items() if value != name}
    if position != len(served) or not filled:
        return None
    # A value that still has a placeholder, or that repeats its name, points to an edit.
    if any(
        _PLACEHOLDER.search(value) or name.strip(b"${}") == value.strip(b"${}<>")
        for name, value in filled.items()
    ):
        return None
    first = next(iter(filled))
    names = f"`{shorten(first.decode(errors='replace'), 60)}`"
    if len(filled) > 1:
        names += f" and {count(len(filled) - 1, 'other placeholder')}"
    # The other forms, `{name}` and `$NAME`, are common in f-strings and shell scripts.
    is_weak = not any(name.startswith((b"{{", b"${", b"<%", b"__", b"%", b"@")) for name in filled)
    return Fit(f"Filling in {names} produces the served bytes.", first, is_weak)


def _value_at(served: bytes, position: int, parts: list[bytes]) -> bytes | None:
    """Return the value of the placeholder `parts[0]`. The text after it and any next placeholder follow."""
    name, after = parts[:2]
    if served.startswith(name + after, position):
        return name
    if len(parts) == 2:
        end = len(served) - len(after)
    else:
        end = served.find(after, position, position + _LONGEST_VALUE + len(after))
    if not position <= end <= position + _LONGEST_VALUE:
        return None
    return served[position:end]


def _rewrite_links(listed: bytes, served: bytes) -> Iterator[bytes]:
    """Yield the listed bytes with the served link targets. Extra links, as in a banner, are skipped."""
    parts = _LINK.split(listed)
    news = (found[2] for found in _LINK.finditer(served))
    for index in range(2, len(parts), 3):
        if not _ABSOLUTE.match(parts[index]):
            new = next((new for new in news if _leads_to_same_file(parts[index], new)), None)
            if new is None:
                return
            parts[index] = new
    yield b"".join(parts)


@PATTERNS.define(
    "links-rewritten",
    "The server rewrites links after hashing",
    "Leave relative links as they are: hosts resolve them against the skill. Or hash after rewriting.",
    would_change=lambda content, _: any(not _ABSOLUTE.match(link[2]) for link in _LINK.finditer(content)),
    apply=_rewrite_links,
)
def _links_rewritten(listed: bytes, served: bytes) -> Fit | None:
    """Match if relative links became absolute links to the same files, and nothing else differs."""
    if listed.count(b" ") != served.count(b" "):  # a link has no spaces, and finding links is slow
        return None
    olds = _LINK.split(listed)
    news = _LINK.split(served)
    if len(olds) != len(news) or olds[0::3] != news[0::3] or olds[1::3] != news[1::3]:
        return None
    links = list(zip(olds[2::3], news[2::3], strict=True))
    changed = [(old, new) for old, new in links if old != new]
    if not changed or not all(_leads_to_same_file(old, new) for old, new in changed):
        return None
    is_partial = any(old == new and not _ABSOLUTE.match(old) for old, new in links)
    detail = f"Making {count(len(changed), 'relative link')} absolute produces the served bytes."
    return Fit(detail, is_weak=is_partial)


def _leads_to_same_file(old: bytes, new: bytes) -> bool:
    if _ABSOLUTE.match(old) or not _ABSOLUTE.match(new):
        return False
    path = posixpath.normpath("/" + unquote(old.decode(errors="replace")))
    return unquote(new.decode(errors="replace")).rstrip("/").endswith(path.rstrip("/"))


def _is_longer_than_the_cut(content: bytes, cut: bytes) -> bool:
    if cut.endswith(b" lines"):
        return len(content.splitlines()) > int(cut.split()[0])
    return cut.isdigit() and len(content.decode(errors="replace")) > int(cut)


@PATTERNS.define(
    "truncated",
    "The file is truncated",
    "Serve the whole file: read the stream to its end, and raise any limit on the response size.",
    would_change=_is_longer_than_the_cut,
)
def _truncated(listed: bytes, served: bytes) -> Fit | None:
    tail_start = max(0, len(served) - 200)
    mark = _TRUNCATION_MARKER.search(served[tail_start:])
    kept = served
    if mark and not listed.startswith(served):
        kept = served[: tail_start + mark.start()]
    # A cut through a character leaves a replacement character.
    whole = kept.removesuffix("\ufffd".encode())
    if not whole or not listed.startswith(whole) or not listed[len(whole) :].strip():
        return None

    detail = f"The served bytes are the first {len(whole):,} of the listed {len(listed):,}"
    if kept != served:
        says_truncated = b"truncat" in served[len(kept) :].lower()
        return Fit(f"{detail}, followed by a truncation marker.", is_mechanical=says_truncated)
    text = kept.decode(errors="replace")
    units = len(text.encode("utf-16-le")) // 2
    sizes = {"bytes": len(kept), "characters": len(text), "UTF-16 units": units}
    for unit, size in sizes.items():
        if size >= 256 and (size % 500 == 0 or size % 1024 == 0 or size.bit_count() == 1):
            detail += f": exactly {size:,} {unit}."
            if kept.endswith(b"\n"):
                return Fit(detail, b"%d" % size, is_weak=True, is_suggestive=True)
            return Fit(detail, b"%d" % size, is_mechanical=True)
    # An older revision is also a prefix of the file, if lines were only appended since.
    is_whole_lines = kept.endswith(b"\n") or listed[len(kept) :].startswith((b"\n", b"\r\n"))
    if is_whole_lines:
        lines = len(kept.splitlines())
        # Among many old revisions, two have the same number of lines by chance.
        if lines % 50 and lines not in (64, 128, 256, 512, 1024):
            return None
        return Fit(f"{detail}, which are {lines:,} whole lines.", b"%d lines" % lines, is_weak=True)
    # A revision without a final newline is a prefix too, if its last line was continued later.
    detail += ", and end inside a line."
    if listed[len(kept) - 1 : len(kept) + 1].isalnum():
        return Fit(detail, b"%d" % len(kept))
    return Fit(detail, b"%d" % len(kept), is_weak=True, is_suggestive=True)


def _add_banner(listed: bytes, served: bytes) -> Iterator[bytes]:
    """Yield the listed bytes plus any notice that is served before their first line or after their last."""
    body = listed
    served_body = served
    old = split_frontmatter(listed)
    new = split_frontmatter(served)
    if old and new:
        body = old[1]
        served_body = new[1]
    lines = body.strip().splitlines()
    if not lines:
        return
    first_line = body[: body.index(lines[0]) + len(lines[0])]
    last_line = body[body.rindex(lines[-1]) :]
    before = b""
    after = b""
    if first_line in served_body:
        before = served_body.partition(first_line)[0]
    if last_line in served_body:
        after = served_body.rpartition(last_line)[2]
    if _NOTICE.match(before) or _NOTICE.match(after):
        yield listed.removesuffix(body) + before + body + after


@PATTERNS.define(
    "banner-added",
    "The server adds a banner after hashing",
    "Leave the banner out, or compute the digest and size after adding it.",
    would_change=lambda content, banner: banner not in content,
    apply=_add_banner,
)
def _banner_added(listed: bytes, served: bytes) -> Fit | None:
    """Match text added before the file, after its frontmatter, or at its end."""
    if len(served) <= len(listed) or not listed.strip():
        return None
    head = b""
    parts = split_frontmatter(listed)
    if parts and listed not in served:
        head = listed[: len(listed) - len(parts[1])]
    body = listed[len(head) :]
    start = served.find(body, len(head))
    if start < 0 or not served.startswith(head):
        return None
    before = served[len(head) : start]
    after = served[start + len(body) :]
    banner = before.strip() or after.strip()
    if not banner:
        return None
    place = "before"
    if not before.strip():
        place = "after"
    elif after.strip():
        place = "around"
    added = count(len(before + after), "byte")
    detail = f"The served bytes are the listed ones, with {added} {place} the text."
    # Only the start identifies a banner, since the rest may name the file or the time.
    return Fit(detail, banner[:16], is_weak=True, is_suggestive=_NOTICE.match(banner) is not None)
