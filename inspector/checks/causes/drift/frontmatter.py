"""Why a listed frontmatter field is not what the SKILL.md says."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from inspector.checks.causes.drift.stale_listing import outdated_entry
from inspector.checks.context import Catalog, SkillContext
from inspector.content import frontmatter
from inspector.content.frontmatter import Document, Scalar, plain_value, yaml_1_1
from inspector.model.evidence.capture import Found
from inspector.model.results.findings import Cause
from inspector.model.results.result import FieldDrift, FileResult
from inspector.model.values import ABSENT, FieldDifference, Json, differences, same, value_at

_VERBATIM = "List the frontmatter exactly as it is parsed, as a plain map with no model class in between."
_MOST_SPELLINGS = 20


class _Sides:
    def __init__(self, listed: dict[str, Json], document: Document) -> None:
        self.listed = listed
        self.document = document
        self._spellings: dict[int, dict[str, list[str]]] = {}

    def spellings_in(self, fields: dict[str, Json], name: str) -> list[str]:
        """The keys of one of its maps that differ from this name only by case and separators."""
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
    def as_yaml_1_1(self) -> Json:
        return yaml_1_1.document_as_yaml_1_1(self.document)


@dataclass(frozen=True)
class _Field:
    difference: FieldDifference
    sides: _Sides

    @property
    def listed(self) -> Json:
        return self.difference.left

    @property
    def served(self) -> Json:
        return self.difference.right

    @property
    def scalar(self) -> Scalar | None:
        return self.sides.document.scalars.get(self.difference.path)


@dataclass(frozen=True)
class Misreading:
    name: str
    summary: str
    fix: str
    gives: Callable[[_Field], Iterable[Json]]  # what this mistake would have listed
    cured_by_spelling: bool = False


def _as_yaml_1_1(field: _Field) -> Iterator[Json]:
    yield value_at(field.sides.as_yaml_1_1, field.difference.path)
    if field.scalar:
        yield from yaml_1_1.as_yaml_1_1(field.scalar)
        # Go's parser, unlike Python's, takes these for booleans too.
        if not field.scalar.style and field.scalar.text in ("y", "Y", "n", "N"):
            yield field.scalar.text in "yY"


def _as_strings(field: _Field) -> Iterator[Json]:
    if field.scalar and not isinstance(field.served, str):
        yield from (field.scalar.text, json.dumps(field.served), str(field.served))
        if isinstance(field.served, float) and field.served.is_integer():
            yield str(int(field.served))


def _line_by_line(field: _Field) -> Iterator[Json]:
    path = field.difference.path
    if len(path) == 1:
        yield from field.sides.lines.get(str(path[0]), ())


def _block_newline(field: _Field) -> Iterator[Json]:
    if field.scalar and field.scalar.style in ("|", ">"):
        yield from (field.scalar.text.rstrip("\n"), field.scalar.text + "\n")


def _typed_despite_quotes(field: _Field) -> Iterator[Json]:
    if field.scalar:
        yield plain_value(field.scalar.text)


def _with_other_white_space(field: _Field) -> Iterator[Json]:
    if isinstance(field.served, str):
        yield field.served.strip()
        yield " ".join(field.served.split())
        yield field.served.replace("\n", "\r\n")


def _wrongly_decoded(field: _Field) -> Iterator[Json]:
    if isinstance(field.served, str) and isinstance(field.listed, str):
        for codec in ("cp1252", "latin-1"):
            yield field.served.encode().decode(codec, "replace")


def _split(field: _Field) -> Iterator[Json]:
    if isinstance(field.served, str):
        yield field.served.split()
        yield [part.strip() for part in field.served.split(",")]


def _flattened(field: _Field) -> Iterator[Json]:
    if not isinstance(field.served, list | dict):
        return
    for separators in ((",", ":"), (", ", ": ")):
        yield json.dumps(field.served, separators=separators)
    for gap in (" ", ",", ", "):
        yield gap.join(map(str, field.served))
    yield str(field.served)
    yield "[object Object]"


def _dropped(_: _Field) -> Iterator[Json]:
    yield ABSENT


def _invented(field: _Field) -> Iterator[Json]:
    if field.served is ABSENT:
        yield field.listed


def _cut(field: _Field) -> Iterator[Json]:
    listed = field.listed
    if not isinstance(listed, str) or not isinstance(field.served, str):
        return
    # A listing that is merely a shorter text is an edit; a round length or an ellipsis is a cut.
    kept = listed.removesuffix("...").removesuffix("…")
    is_round = len(listed) >= 50 and (len(listed) % 50 == 0 or len(listed).bit_count() == 1)
    if kept and field.served.startswith(kept) and (kept != listed or is_round):
        yield listed


def _renamed(field: _Field) -> Iterator[Json]:
    *parents, key = field.difference.path
    if field.listed is ABSENT:
        own = field.served
        siblings = value_at(field.sides.listed, tuple(parents))
    elif field.served is ABSENT:
        own = field.listed
        siblings = value_at(field.sides.document.fields, tuple(parents))
    else:
        return
    for name in field.sides.spellings_in(siblings, str(key))[:_MOST_SPELLINGS]:
        if same(siblings[name], own):
            yield field.listed


def _letters(name: str) -> str:
    return re.sub(r"[-_]", "", name).lower()


MISREADINGS = (
    Misreading(
        "yaml-1.1",
        "The server read the frontmatter as YAML 1.1; hosts read it as YAML 1.2",
        "Quote the value, or parse with the YAML 1.2 core schema.",
        _as_yaml_1_1,
        cured_by_spelling=True,
    ),
    Misreading(
        "scalars-as-strings",
        "The server turned the value into a string",
        "Quote the value, or keep the types that the parser gives.",
        _as_strings,
        cured_by_spelling=True,
    ),
    Misreading(
        "block-scalar-newline",
        "The listing and the block scalar differ in their last newline",
        "Open the block with `>-` or `|-`, which has no last newline, and do not trim values.",
        _block_newline,
        cured_by_spelling=True,
    ),
    Misreading(
        "parsed-line-by-line",
        "The server parsed the frontmatter line by line, not as YAML",
        "Use a real YAML parser.",
        _line_by_line,
        cured_by_spelling=True,
    ),
    Misreading(
        "quotes-ignored",
        "The server gave a type to a value that is quoted",
        _VERBATIM,
        _typed_despite_quotes,
    ),
    Misreading(
        "white-space-changed",
        "The server changed the white space in the value",
        _VERBATIM,
        _with_other_white_space,
    ),
    Misreading(
        "wrong-codec",
        "The server decoded SKILL.md as Windows-1252 or Latin-1",
        "Name UTF-8 when you read the file.",
        _wrongly_decoded,
    ),
    Misreading("value-cut", "The server cut the value short", _VERBATIM, _cut),
    Misreading(
        "split-into-list",
        "The server split the text into a list",
        _VERBATIM,
        _split,
    ),
    Misreading(
        "flattened",
        "The server turned a list or a map into one string",
        _VERBATIM,
        _flattened,
    ),
    Misreading(
        "key-renamed",
        "The server's serialiser respelled the field's name",
        "Switch off the naming policy for frontmatter. " + _VERBATIM,
        _renamed,
    ),
    Misreading("field-dropped", "The listing drops a field that the file has", _VERBATIM, _dropped),
    Misreading(
        "field-invented",
        "The listing adds a field that the file lacks",
        "Leave out defaults and nulls; a server's own data belongs in the entry's `_meta`.",
        _invented,
    ),
)


def explain_fields(context: SkillContext, file: FileResult) -> list[FieldDrift]:
    """Each field in which the listing and the SKILL.md differ. `file` is that SKILL.md."""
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
    for field, mistakes in fits:
        path = field.difference.path
        cause = None
        spelling = None
        if is_outdated:
            cause = outdated_entry(context)
        elif as_hashed is not None and same(value_at(as_hashed, path), field.listed):
            cause = file.cause  # the entry is true to the version that it was made from
        elif mistakes:
            mistake = _likeliest(mistakes, fits, context.catalog)
            cause = _cause(mistake, as_hashed is not None and same(value_at(as_hashed, path), field.served))
            spelling = _curing_spelling(mistake, field)
        drift.append(FieldDrift(path, field.listed, field.served, document.line_of(path), cause, spelling))
    return drift


_Fits: TypeAlias = list[tuple[_Field, list[Misreading]]]


def _fits(context: SkillContext) -> _Fits:
    listed = context.entry.frontmatter
    document = context.document
    if listed is None or document is None or document.fields is None or same(listed, document.fields):
        return []
    sides = _Sides(listed, document)
    fits = []
    for difference in differences(listed, document.fields):
        field = _Field(difference, sides)
        fits.append((field, [mistake for mistake in MISREADINGS if _gives_listed(mistake, field)]))
    return fits


def _gives_listed(mistake: Misreading, field: _Field) -> bool:
    return any(same(value, field.listed) for value in mistake.gives(field))


def _likeliest(mistakes: list[Misreading], of_skill: _Fits, catalog: Catalog) -> Misreading:
    """One mistake that explains many fields is a better answer than a different one for each."""
    if len(mistakes) == 1:
        return mistakes[0]
    # While a run streams, the catalog has not yet seen this skill's file.
    support = catalog.once(_support) or Counter(mistake for _, fit in of_skill for mistake in fit)
    return max(mistakes, key=support.__getitem__)


def _support(catalog: Catalog) -> Counter[Misreading]:
    support: Counter[Misreading] = Counter()
    for skill in catalog.capture.selected_skills():
        for _, mistakes in _fits(SkillContext(skill, catalog)):
            support.update(mistakes)
    return support


def _fields_as_hashed(context: SkillContext, file: FileResult) -> dict[str, Json] | None:
    """Those of the version that has the listed digest, if that is known."""
    if file.listed is None or file.served is None or file.listed.digest in (None, file.served.digest):
        return context.fields
    content = file.content(file.listed, context.capture.blobs)
    if content is not None:
        return frontmatter.parse(content, context.entry.frontmatter).fields or context.fields
    if file.cause and file.cause.proven:
        return context.fields  # the digest is at fault, and there is no other version
    return None


def _cause(mistake: Misreading, is_unedited: bool) -> Cause:
    proof = "Reading the file that way gives the listed value."
    if not is_unedited:
        proof += " But SKILL.md fails its digest too, so the field may have been edited."
    return Cause(mistake.name, mistake.summary, is_unedited, mistake.fix, proof)


def _curing_spelling(mistake: Misreading, field: _Field) -> str | None:
    scalar = field.scalar
    if (
        not mistake.cured_by_spelling
        or scalar is None
        or field.listed is ABSENT
        or scalar.style in ("'", '"')
    ):
        return None
    return yaml_1_1.portable_spelling(field.difference.path, scalar)
