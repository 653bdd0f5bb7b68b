"""Why a listed frontmatter field differs from the one in SKILL.md."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

from inspector.checks.causes.definition import CauseDefinition, CauseTable
from inspector.checks.causes.drift.stale_listing import outdated_entry
from inspector.checks.context import Catalog, SkillContext
from inspector.content import frontmatter
from inspector.content.frontmatter import Document, Scalar, plain_value, repairs, yaml_1_1
from inspector.model.evidence.capture import Found
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause
from inspector.model.results.result import FieldDrift, FileResult
from inspector.model.text import shorten
from inspector.model.values import ABSENT, FieldPath, Json, differences, same, show_path, value_at

_FIX = "List the frontmatter exactly as it is parsed, as a plain map with no model class in between."
_MAX_SPELLINGS = 20
_MAX_SUGGESTED = 6


class _Sides:
    """The listed frontmatter and the served SKILL.md, with cached values that all their fields share."""

    def __init__(self, listed: dict[str, Json], document: Document) -> None:
        self.listed = listed
        self.document = document
        self._spellings: dict[int, dict[str, list[str]]] = {}

    def spellings_in(self, fields: dict[str, Json], name: str) -> list[str]:
        """Return the keys of `fields` that differ from this name only in case and separators."""
        if id(fields) not in self._spellings:
            by_letters: dict[str, list[str]] = {}
            for key in fields:
                by_letters.setdefault(_letters(key), []).append(key)
            self._spellings[id(fields)] = by_letters
        return self._spellings[id(fields)].get(_letters(name), [])

    @cached_property
    def lines(self) -> dict[str, list[str]]:
        return yaml_1_1.line_by_line(self.document)

    @cached_property
    def unnested(self) -> set[FieldPath]:
        """The nested fields that are listed at the top level instead, and their parents."""
        paths: set[FieldPath] = set()
        for path in self.document.scalars:
            listed = self.listed.get(str(path[-1]), ABSENT)
            is_own_value = same(listed, value_at(self.document.fields, path[-1:]))
            if len(path) > 1 and listed in self.lines.get(str(path[-1]), ()) and not is_own_value:
                paths.update(path[:end] for end in range(1, len(path) + 1))
        return paths

    @cached_property
    def as_yaml_1_1(self) -> Json:
        return yaml_1_1.document_as_yaml_1_1(self.document)


@frozen
class _Field:
    """A field that differs between the listing and the served file."""

    path: FieldPath
    listed: Json
    served: Json
    sides: _Sides

    @property
    def scalar(self) -> Scalar | None:
        return self.sides.document.scalars.get(self.path)


@frozen
class Misreading(CauseDefinition[Callable[[_Field], Iterable[Json]]]):
    """A cause whose test yields the values that a server with this mistake would list for a field."""

    # Returns an edit of SKILL.md with which a server that has this mistake lists these fields correctly.
    workaround: Callable[[list[_Field]], str] | None = None

    def explains(self, field: _Field) -> bool:
        return any(same(value, field.listed) for value in self.test(field))


MISREADINGS = CauseTable(Misreading)


def _suggestion(fields: list[_Field], spell: Callable[[str, str], str | None]) -> str:
    """Return the fields in a new spelling, as Markdown, or nothing unless that is possible for each."""
    lines = []
    for field in fields:
        key = field.path[-1]
        line = None
        if field.scalar and isinstance(key, str) and field.listed is not ABSENT:
            line = spell(key, field.scalar.text.rstrip("\n"))
        if line is None or line in map(str.strip, field.sides.document.yaml.splitlines()):
            return ""
        lines.append(f"`{line}`")
    return " and ".join(lines)


def _with_quotes(fields: list[_Field]) -> str:
    if any(field.scalar is None or field.scalar.style in ("'", '"') for field in fields):
        return ""
    lines = _suggestion(fields[:_MAX_SUGGESTED], repairs.quoted_line)
    if lines and len(fields) <= _MAX_SUGGESTED:
        return f"Or, in SKILL.md, write {lines}"
    return "Or quote the values in SKILL.md."


def _on_one_line(fields: list[_Field]) -> str:
    document = fields[0].sides.document
    if any(field.scalar and yaml_1_1.comment_after(document, field.scalar) for field in fields):
        return ""  # without the comment, some of what the author wrote would be lost
    # A key that only the listing has comes from a line of another field, and goes away with that line.
    lines = _suggestion([field for field in fields if field.served is not ABSENT], repairs.plain_line)
    if lines and len(fields) <= _MAX_SUGGESTED:
        return f"Or, in SKILL.md, write {lines}"
    return (
        "Or, in SKILL.md, write each field on one line, with no nesting, and no quotes or colon in its text."
    )


@MISREADINGS.define(
    "yaml-1.1",
    "The server parsed the frontmatter as YAML 1.1; hosts parse it as YAML 1.2",
    "Parse with the YAML 1.2 core schema.",
    workaround=_with_quotes,
    same_content=True,
)
def _as_yaml_1_1(field: _Field) -> Iterator[Json]:
    yield value_at(field.sides.as_yaml_1_1, field.path)
    if field.scalar:
        yield from yaml_1_1.as_yaml_1_1(field.scalar)
        # Go's YAML parser, unlike Python's, also reads `y` and `n` as booleans.
        if not field.scalar.style and field.scalar.text in ("y", "Y", "n", "N"):
            yield field.scalar.text in "yY"


@MISREADINGS.define(
    "scalars-as-strings",
    "The server turned the value into a string",
    "Keep the types that the parser returns.",
    workaround=_with_quotes,
    same_content=True,
)
def _as_strings(field: _Field) -> Iterator[Json]:
    if field.scalar and not isinstance(field.served, str):
        yield from (field.scalar.text, json.dumps(field.served), str(field.served))
        if isinstance(field.served, float) and field.served.is_integer():
            yield str(int(field.served))


@MISREADINGS.define(
    "block-scalar-newline",
    "The listing and the block scalar differ in their final newline",
    "List the value as it is parsed: do not trim it, or add a newline.",
    workaround=_with_quotes,
    same_content=True,
)
def _block_newline(field: _Field) -> Iterator[Json]:
    if field.scalar and field.scalar.style in ("|", ">"):
        yield from (field.scalar.text.rstrip("\n"), field.scalar.text + "\n")


@MISREADINGS.define(
    "parsed-line-by-line",
    "The server parsed the frontmatter line by line, not as YAML",
    "Use a real YAML parser in the server.",
    workaround=_on_one_line,
)
def _line_by_line(field: _Field) -> Iterator[Json]:
    if len(field.path) == 1:
        yield from field.sides.lines.get(str(field.path[0]), ())
    if field.path in field.sides.unnested:
        yield from (ABSENT, None)


@MISREADINGS.define(
    "quotes-ignored", "The server parsed a quoted value as if it had no quotes", _FIX, same_content=True
)
def _typed_despite_quotes(field: _Field) -> Iterator[Json]:
    if field.scalar:
        yield plain_value(field.scalar.text)


@MISREADINGS.define(
    "white-space-changed", "The server changed the value's whitespace", _FIX, same_content=True
)
def _with_other_whitespace(field: _Field) -> Iterator[Json]:
    if isinstance(field.served, str):
        yield field.served.strip()
        yield " ".join(field.served.split())
        yield field.served.replace("\n", "\r\n")


@MISREADINGS.define(
    "wrong-codec",
    "The server decoded SKILL.md as Windows-1252 or Latin-1",
    "Read the file as UTF-8.",
    same_content=True,
)
def _wrongly_decoded(field: _Field) -> Iterator[Json]:
    if isinstance(field.served, str) and isinstance(field.listed, str):
        for codec in ("cp1252", "latin-1"):
            yield field.served.encode().decode(codec, "replace")


@MISREADINGS.define("value-cut", "The server truncated the value", _FIX)
def _cut(field: _Field) -> Iterator[Json]:
    listed = field.listed
    if not isinstance(listed, str) or not isinstance(field.served, str):
        return
    # A shorter text may be an edit. Only a round length or an ellipsis points to truncation.
    kept = listed.removesuffix("...").removesuffix("…")
    is_round = len(listed) >= 50 and (len(listed) % 50 == 0 or len(listed).bit_count() == 1)
    if kept and field.served.startswith(kept) and (kept != listed or is_round):
        yield listed


@MISREADINGS.define("split-into-list", "The server split the text into a list", _FIX, same_content=True)
def _split(field: _Field) -> Iterator[Json]:
    if isinstance(field.served, str):
        yield field.served.split()
        yield [part.strip() for part in field.served.split(",")]


@MISREADINGS.define("flattened", "The server turned a list or a map into one string", _FIX)
def _flattened(field: _Field) -> Iterator[Json]:
    if not isinstance(field.served, list | dict):
        return
    for separators in ((",", ":"), (", ", ": ")):
        yield json.dumps(field.served, separators=separators)
    for gap in (" ", ",", ", "):
        yield gap.join(map(str, field.served))
    yield str(field.served)
    yield "[object Object]"


@MISREADINGS.define(
    "key-renamed",
    "The server's serialiser renamed the field",
    "Turn off the naming policy for frontmatter. " + _FIX,
)
def _renamed(field: _Field) -> Iterator[Json]:
    *parents, key = field.path
    if field.listed is ABSENT:
        own = field.served
        siblings = value_at(field.sides.listed, tuple(parents))
    elif field.served is ABSENT:
        own = field.listed
        siblings = value_at(field.sides.document.fields, tuple(parents))
    else:
        return
    for name in field.sides.spellings_in(siblings, str(key))[:_MAX_SPELLINGS]:
        if same(siblings[name], own):
            yield field.listed


def _letters(name: str) -> str:
    return re.sub(r"[-_]", "", name).lower()


@MISREADINGS.define("field-dropped", "The listing drops a field that the file has", _FIX)
def _dropped(_: _Field) -> Iterator[Json]:
    yield ABSENT


@MISREADINGS.define(
    "field-invented",
    "The listing adds a field that is not in the file",
    "Leave out defaults and nulls; a server's own data belongs in the entry's `_meta`.",
)
def _invented(field: _Field) -> Iterator[Json]:
    if field.served is ABSENT:
        yield field.listed


def explain_fields(context: SkillContext, file: FileResult) -> list[FieldDrift]:
    """Explain each field in which the listing and SKILL.md differ. `file` is that SKILL.md."""
    document = context.document
    fits = _fits(context)
    if document is None or not fits:
        return []
    is_outdated = (
        context.fresh is not None
        and context.skill.found is Found.LISTED
        and same(context.fresh.frontmatter, document.fields)
    )
    as_hashed = _fields_as_hashed(context, file)
    drift = []
    by_mistake: dict[Misreading, list[_Field]] = {}
    for field, mistakes in fits:
        path = field.path
        cause = None
        if is_outdated:
            cause = outdated_entry(context)
        elif as_hashed is not None and same(value_at(as_hashed, path), field.listed):
            cause = file.cause  # the entry matches the version that it was built from
        elif mistakes:
            mistake = _likeliest(mistakes, fits, context.catalog)
            cause = _cause(
                mistake, field, as_hashed is not None and same(value_at(as_hashed, path), field.served)
            )
            by_mistake.setdefault(mistake, []).append(field)
        drift.append(FieldDrift(path, field.listed, field.served, document.line_of(path), cause))
    workarounds: dict[FieldPath, str] = {}
    for mistake, fields in by_mistake.items():
        if mistake.workaround:
            workarounds |= dict.fromkeys((field.path for field in fields), mistake.workaround(fields))
    return [replace(each, workaround=workarounds.get(each.path, "")) for each in drift]


def explain_description(listed: str, document: Document) -> Cause | None:
    """Explain a resource's description by a misreading of its file, if no server would choose that text."""
    own = value_at(document.fields, ("description",))
    if not isinstance(own, str) or listed.split() == own.split():
        return None
    is_start = own.startswith(listed)
    if is_start and listed.endswith((".", "!", "?")):
        return None  # whole sentences make a summary
    field = _Field(("description",), listed, own, _Sides({"description": listed}, document))
    for mistake in MISREADINGS:
        if mistake.test in (_line_by_line, _wrongly_decoded) and mistake.explains(field):
            cause = mistake.cause("Parsing the file that way produces the listed value.", proven=not is_start)
            workaround = mistake.workaround([field]) if mistake.workaround else ""
            return replace(cause, fix=f"{cause.fix} {workaround}".rstrip())
    return None


_Fits: TypeAlias = list[tuple[_Field, list[Misreading]]]


def _fits(context: SkillContext) -> _Fits:
    """Return each field that differs, with the misreadings that would explain it."""
    listed = context.entry.frontmatter
    document = context.document
    if listed is None or document is None or document.fields is None or same(listed, document.fields):
        return []
    sides = _Sides(listed, document)
    fits = []
    for difference in differences(listed, document.fields):
        field = _Field(difference.path, difference.left, difference.right, sides)
        fits.append((field, [mistake for mistake in MISREADINGS if mistake.explains(field)]))
    return fits


def _likeliest(mistakes: list[Misreading], of_skill: _Fits, catalog: Catalog) -> Misreading:
    """Return the one of a field's possible `mistakes` that explains the most fields in the whole run."""
    if len(mistakes) == 1:
        return mistakes[0]
    # While a run is in progress, the catalog does not have this skill's SKILL.md yet.
    support = catalog.once(_support) or Counter(mistake for _, fit in of_skill for mistake in fit)
    return max(mistakes, key=support.__getitem__)


def _support(catalog: Catalog) -> Counter[Misreading]:
    support: Counter[Misreading] = Counter()
    for skill in catalog.capture.selected_skills():
        for _, mistakes in _fits(SkillContext(skill, catalog)):
            support.update(mistakes)
    return support


def _fields_as_hashed(context: SkillContext, file: FileResult) -> dict[str, Json] | None:
    """Return the frontmatter of the SKILL.md version that has the listed digest, if that version is known."""
    if file.listed is None or file.served is None or file.listed.digest in (None, file.served.digest):
        return context.fields
    content = file.content(file.listed, context.capture.blobs)
    if content is not None:
        return frontmatter.parse(content, context.entry.frontmatter).fields or context.fields
    if file.cause and file.cause.proven:
        return context.fields  # the digest itself is wrong, and there is no other version
    return None


def _cause(mistake: Misreading, field: _Field, is_unedited: bool) -> Cause:
    proof = "Parsing the file that way produces the listed value."
    if mistake.test is _line_by_line:
        nested = [path for path in field.sides.unnested if len(path) > 1 and path[-1:] == field.path]
        if nested:
            proof += f" It takes `{shorten(min(map(show_path, nested)), 80)}` for a top-level field."
    if not is_unedited:
        proof += " But SKILL.md does not match its digest either, so the field may have been edited."
    return mistake.cause(proof, proven=is_unedited)
