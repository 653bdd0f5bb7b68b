"""How each known rewrite is replayed on the listed bytes, or recognised between them and the served ones."""

import contextlib
import json
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from inspector.checks.causes.drift.reversible_undo import BOM, split_frontmatter
from inspector.content import frontmatter
from inspector.content.frontmatter.yaml_1_1 import as_yaml_1_1
from inspector.model.text import count, shorten
from inspector.model.values import differences, same, value_at

_PLACEHOLDER = re.compile(
    rb"(\$?\{\{[^{}\n]{1,80}\}\}|<%=[^%\n]{1,80}%>|\$\{[\w.]{1,60}\}|\{[A-Za-z_][\w.]{1,60}\}"
    rb"|\$[A-Z][A-Z0-9_]{2,60}|__[A-Z][A-Z0-9_]{1,60}__|%[A-Z][A-Z0-9_]{2,60}%|@[A-Z][A-Z0-9_]{2,60}@)"
)
_LONGEST_VALUE = 4096
_LINK = re.compile(rb"(\]\(|^ {0,3}\[[^\]\n]{1,200}\]: +|\b(?:src|href)=\")([^\s)\"]{1,2000})", re.MULTILINE)
_ABSOLUTE = re.compile(rb"[A-Za-z][\w+.-]*:|/|#")
_COMMENT = re.compile(rb"<!--(?:(?!<!--|-->).)*+-->", re.DOTALL)
_COMMENT_LINE = re.compile(_COMMENT.pattern + rb"\n?", re.DOTALL)
_NOTICE = re.compile(rb"\s*(<!--|>|---\s|//|/\*|\[|_|\*[^*\s])")
_CUT_MARK = re.compile(
    rb"(?i)\s*(?:(?:\.\.\.|\xe2\x80\xa6)\s*)?[\[(<][^\n]{0,60}truncat[^\n]{0,100}\s*\Z|(?:\.\.\.|\xe2\x80\xa6)\s*\Z"
)


@dataclass(frozen=True)
class Fit:
    """What a rewrite that takes its details from the served bytes has done to one file."""

    detail: str  # a sentence
    mark: bytes = b""  # equal for files that were rewritten alike
    is_weak: bool = False  # an ordinary edit looks the same
    is_suggestive: bool = False  # weak, but likelier a server's doing than an author's
    is_mechanical: bool = False  # no edit looks the same


def decoded_lossily(content: bytes) -> Iterator[bytes]:
    if content.isascii():
        return
    text = content.decode(errors="replace")
    if "\ufffd" in text:
        yield text.encode()
        # Go replaces each byte, where the others replace each broken sequence.
        yield re.sub("[\udc80-\udcff]", "\ufffd", content.decode(errors="surrogateescape")).encode()
        yield content.decode(errors="ignore").encode()
    yield content.decode("ascii", "replace").encode()
    yield text.encode("ascii", "replace")


def with_one_line_ending(content: bytes) -> Iterator[bytes]:
    lf = content.replace(b"\r\n", b"\n")
    yield lf
    yield lf.replace(b"\r", b"\n")
    yield lf.replace(b"\n", b"\r\n")


def without_bom(content: bytes) -> Iterator[bytes]:
    yield content.removeprefix(BOM)


def normalised(content: bytes) -> Iterator[bytes]:
    if not content.isascii():
        with contextlib.suppress(UnicodeDecodeError):
            text = content.decode()
            yield unicodedata.normalize("NFC", text).encode()
            yield unicodedata.normalize("NFKC", text).encode()


def without_comments(content: bytes) -> Iterator[bytes]:
    if b"<!--" in content:
        yield _COMMENT.sub(b"", content)
        yield _COMMENT_LINE.sub(b"", content)


def with_spaces_stripped(content: bytes) -> Iterator[bytes]:
    yield re.sub(rb"(?<![ \t])[ \t]++(?=\r?\n|\Z)", b"", content)
    yield re.sub(rb"(?m)^[ \t]++|(?<![ \t])[ \t]++(?=\r?\n|\Z)", b"", content)


def with_blank_lines_merged(content: bytes) -> Iterator[bytes]:
    yield re.sub(rb"\n{3,}", b"\n\n", content)


def with_tabs_expanded(content: bytes) -> Iterator[bytes]:
    if b"\t" in content:
        for width in (4, 2, 8):
            yield content.replace(b"\t", b" " * width)
            yield content.expandtabs(width)


def trimmed(content: bytes) -> Iterator[bytes]:
    for bare in (content.rstrip(), content.strip()):
        yield bare
        yield bare + b"\n"


def template_filled(listed: bytes, served: bytes) -> Fit | None:
    """Each placeholder is kept, or has one value wherever it stands."""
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
    # A value that still has a placeholder, or that repeats its name, is a reworded text.
    if any(
        _PLACEHOLDER.search(value) or name.strip(b"${}") == value.strip(b"${}<>")
        for name, value in filled.items()
    ):
        return None
    first = next(iter(filled))
    names = f"`{shorten(first.decode(errors='replace'), 60)}`"
    if len(filled) > 1:
        names += f" and {count(len(filled) - 1, 'other placeholder')}"
    # Shell scripts and f-strings are full of the other forms.
    is_weak = not any(name.startswith((b"{{", b"${", b"<%", b"__", b"%", b"@")) for name in filled)
    return Fit(f"Filling in {names} gives the served bytes.", first, is_weak)


def _value_at(served: bytes, position: int, parts: list[bytes]) -> bytes | None:
    """`parts` are the placeholder, the text after it, and the next placeholder if there is one."""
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


def has_placeholder(content: bytes, mark: bytes) -> bool:
    return mark in content


def links_rewritten(listed: bytes, served: bytes) -> Fit | None:
    """Relative links have become absolute ones to the same files, and nothing else differs."""
    olds = _LINK.split(listed)
    news = _LINK.split(served)
    if len(olds) != len(news) or olds[0::3] != news[0::3] or olds[1::3] != news[1::3]:
        return None
    links = list(zip(olds[2::3], news[2::3], strict=True))
    changed = [(old, new) for old, new in links if old != new]
    if not changed or not all(_leads_to_same_file(old, new) for old, new in changed):
        return None
    is_partial = any(old == new and not _ABSOLUTE.match(old) for old, new in links)
    detail = f"Making {count(len(changed), 'relative link')} absolute gives the served bytes."
    return Fit(detail, is_weak=is_partial)


def _leads_to_same_file(old: bytes, new: bytes) -> bool:
    if _ABSOLUTE.match(old) or not _ABSOLUTE.match(new):
        return False
    path = posixpath.normpath("/" + unquote(old.decode(errors="replace")))
    return unquote(new.decode(errors="replace")).rstrip("/").endswith(path.rstrip("/"))


def with_links_as_served(listed: bytes, served: bytes) -> Iterator[bytes]:
    """A banner may have links of its own, so they are paired in order and not by number."""
    parts = _LINK.split(listed)
    news = (found[2] for found in _LINK.finditer(served))
    for index in range(2, len(parts), 3):
        if not _ABSOLUTE.match(parts[index]):
            new = next((new for new in news if _leads_to_same_file(parts[index], new)), None)
            if new is None:
                return
            parts[index] = new
    yield b"".join(parts)


def has_relative_link(content: bytes, _mark: bytes) -> bool:
    return any(not _ABSOLUTE.match(found[2]) for found in _LINK.finditer(content))


def frontmatter_removed(listed: bytes, served: bytes) -> Fit | None:
    parts = split_frontmatter(listed)
    if parts is None or not served.strip() or parts[1].strip() != served.strip():
        return None
    # An older revision of any other file may simply have had none.
    is_skill_file = b"description:" in parts[0]
    return Fit("The served bytes are the listed ones without their frontmatter.", is_weak=not is_skill_file)


def without_frontmatter(listed: bytes, served: bytes) -> Iterator[bytes]:
    parts = split_frontmatter(listed)
    if parts and not split_frontmatter(served):
        yield parts[1]
        yield parts[1].lstrip()
        yield parts[1].strip()


def has_frontmatter(content: bytes, _mark: bytes) -> bool:
    return split_frontmatter(content) is not None


def frontmatter_rewritten(listed: bytes, served: bytes) -> Fit | None:
    old = split_frontmatter(listed)
    new = split_frontmatter(served)
    if old is None or new is None or old[0] == new[0] or old[1].strip() != new[1].strip():
        return None
    document = frontmatter.parse(listed)
    fields = frontmatter.parse(served).fields
    if document.fields is None or fields is None:
        return None
    if same(document.fields, fields):
        return Fit("The fields and the body are the same; only the spelling of the YAML differs.")
    # gray-matter writes a date back as a timestamp, and PyYAML writes `yes` back as `true`.
    for difference in differences(document.fields, fields):
        scalar = document.scalars.get(difference.path)
        new_value = value_at(fields, difference.path)
        if scalar is None or not any(same(new_value, value) for value in as_yaml_1_1(scalar)):
            return None
    return Fit("The body is the same, and the fields are as a YAML 1.1 library reads and writes them.")


def with_frontmatter_as_served(listed: bytes, served: bytes) -> Iterator[bytes]:
    old = split_frontmatter(listed)
    new = split_frontmatter(served)
    if old and new:
        served_head = served.removesuffix(new[1])
        if frontmatter_rewritten(listed.removesuffix(old[1]), served_head):
            yield served_head + old[1]
            yield served.removesuffix(new[1].lstrip()) + old[1].strip() + served[len(served.rstrip()) :]


def json_rewritten(listed: bytes, served: bytes) -> Fit | None:
    if not listed.lstrip().startswith((b"{", b"[")):
        return None
    with contextlib.suppress(ValueError, RecursionError):
        if same(json.loads(listed), json.loads(served)):
            return Fit("Both are the same JSON; only its spelling differs.")
    return None


def truncated(listed: bytes, served: bytes) -> Fit | None:
    tail_start = max(0, len(served) - 200)
    mark = _CUT_MARK.search(served[tail_start:])
    kept = served
    if mark and not listed.startswith(served):
        kept = served[: tail_start + mark.start()]
    # A cut through a character leaves a replacement character.
    whole = kept.removesuffix("\ufffd".encode())
    if not whole or not listed.startswith(whole) or not listed[len(whole) :].strip():
        return None

    detail = f"The served bytes are the first {len(whole):,} of the listed {len(listed):,}"
    if kept != served:
        return Fit(
            f"{detail}, and a mark of the cut.", is_mechanical=b"truncat" in served[len(kept) :].lower()
        )
    text = kept.decode(errors="replace")
    units = len(text.encode("utf-16-le")) // 2
    sizes = {"bytes": len(kept), "characters": len(text), "UTF-16 units": units}
    for unit, size in sizes.items():
        if size >= 256 and (size % 500 == 0 or size % 1024 == 0 or size.bit_count() == 1):
            detail += f": exactly {size:,} {unit}."
            if kept.endswith(b"\n"):
                return Fit(detail, b"%d" % size, is_weak=True, is_suggestive=True)
            return Fit(detail, b"%d" % size, is_mechanical=True)
    # An older revision, to which lines were since added, is a start of the file too.
    is_whole_lines = kept.endswith(b"\n") or listed[len(kept) :].startswith((b"\n", b"\r\n"))
    if is_whole_lines:
        lines = len(kept.splitlines())
        # Among many old revisions, two have the same number of lines by chance.
        if lines % 50 and lines not in (64, 128, 256, 512, 1024):
            return None
        return Fit(f"{detail}, which are {lines:,} whole lines.", b"%d lines" % lines, is_weak=True)
    # So is one without a final newline, whose last line was since continued.
    detail += ", and end inside a line."
    if listed[len(kept) - 1 : len(kept) + 1].isalnum():
        return Fit(detail, b"%d" % len(kept))
    return Fit(detail, b"%d" % len(kept), is_weak=True, is_suggestive=True)


def is_longer_than_the_cut(content: bytes, mark: bytes) -> bool:
    if mark.endswith(b" lines"):
        return len(content.splitlines()) > int(mark.split()[0])
    return mark.isdigit() and len(content.decode(errors="replace")) > int(mark)


def banner_added(listed: bytes, served: bytes) -> Fit | None:
    """Before the text, after its frontmatter, or after its end."""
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
    detail = (
        f"The served bytes are the listed ones, with {count(len(before + after), 'byte')} {place} the text."
    )
    # A banner may go on to name the file or the time.
    return Fit(detail, banner[:16], is_weak=True, is_suggestive=_NOTICE.match(banner) is not None)


def with_banner_as_served(listed: bytes, served: bytes) -> Iterator[bytes]:
    """Only a notice, and only beside a first or last line that is served as it is."""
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
    opening = body[: body.index(lines[0]) + len(lines[0])]
    closing = body[body.rindex(lines[-1]) :]
    before = b""
    after = b""
    if opening in served_body:
        before = served_body.partition(opening)[0]
    if closing in served_body:
        after = served_body.rpartition(closing)[2]
    if _NOTICE.match(before) or _NOTICE.match(after):
        yield listed.removesuffix(body) + before + body + after


def lacks_the_banner(content: bytes, mark: bytes) -> bool:
    return mark not in content
