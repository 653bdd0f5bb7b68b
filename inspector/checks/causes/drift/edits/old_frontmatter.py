"""Guesses for a SKILL.md whose listing has its old frontmatter values, but not how the YAML was written."""

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import islice, pairwise, product, takewhile
from operator import itemgetter

from inspector.checks.causes.drift.edits.insertions import blocks_of
from inspector.checks.causes.drift.edits.problem import GUESS_COST, STEP_COST, Cut, EditProblem, Guess
from inspector.content import frontmatter
from inspector.model.values import ABSENT, FieldPath, Json, differences, value_at

_MAX_FIELDS = 8
_LONGEST_VALUE = 4096
_WIDTHS = range(60, 125)


def old_frontmatter(problem: EditProblem) -> Iterator[Guess]:
    """Try restoring the listed fields: alone, with their mentions in the body, or minus added body lines."""
    if not problem.old_fields:
        return
    document = frontmatter.parse(problem.served, problem.old_fields)
    if document.fields is None:
        return
    head = _ServedFrontmatter(problem, document)
    paths = _differing_paths(problem.old_fields, document.fields)
    if not paths or len(paths) > _MAX_FIELDS:
        return
    choices = [head.ways_to_restore(path) for path in paths]
    in_body = head.mentions(paths)
    for cuts, rest in _combined(problem, choices):
        if rest == 0:
            yield cuts
        if in_body and rest == _bytes_removed(in_body):
            yield [*cuts, *in_body]

    body_lines = [start for start in problem.line_starts if start >= head.end]
    for cuts, rest in _combined(problem, choices):
        if rest > 0:
            problem.allowance.spend(len(body_lines) * STEP_COST)
            for start in blocks_of(rest, body_lines):
                yield [*cuts, (start, start + rest, b"")]


def _differing_paths(old: dict[str, Json], new: dict[str, Json]) -> list[FieldPath]:
    """Return the paths that differ. A list counts as one value, and removed fields keep their order."""
    found = islice(differences(old, new), 200)
    paths = (tuple(takewhile(lambda step: not isinstance(step, int), each.path)) for each in found)
    return list(dict.fromkeys(paths))


def _combined(problem: EditProblem, choices: list[list[Cut]]) -> Iterator[tuple[list[Cut], int]]:
    """Yield each combination of one cut per field, with the number of added bytes that it leaves."""
    for chosen in product(*choices):
        problem.allowance.spend(2 * GUESS_COST)
        cuts = sorted(chosen, key=itemgetter(0, 1))
        if all(one[1] <= other[0] for one, other in pairwise(cuts)):
            yield cuts, problem.added - _bytes_removed(cuts)


def _bytes_removed(cuts: Guess) -> int:
    return sum(end - start - len(old) for start, end, old in cuts)


class _ServedFrontmatter:
    """The served frontmatter, with the byte offsets of its lines and fields."""

    def __init__(self, problem: EditProblem, document: frontmatter.Document) -> None:
        self._problem = problem
        self._document = document
        self._line_end = "\n"
        if document.opening.endswith("\r\n"):
            self._line_end = "\r\n"
        self.end = len((document.opening + document.yaml).encode())
        self._starts = [start for start in problem.line_starts if start <= self.end]

    def ways_to_restore(self, path: FieldPath) -> list[Cut]:
        """Return each way to restore this field's listed value, the most likely first."""
        old = value_at(self._problem.old_fields, path)
        if path in self._document.lines:
            spans = [self._lines_of(path)]
            indent = self._indent(spans[0][0])
        else:
            spans, indent = self._gaps_in(path[:-1])
        if old is ABSENT:
            return [(start, end, b"") for start, end in spans]
        if len(json.dumps(old)) > _LONGEST_VALUE:
            return []
        self._problem.allowance.spend(len(json.dumps(old)) * len(_WIDTHS) * 2 * STEP_COST)

        cuts = []
        for spelling in _field_spellings(str(path[-1]), old):
            written = self._encoded(textwrap.indent(spelling, " " * indent) + "\n")
            cuts += [(start, end, written) for start, end in spans]
        scalar = self._document.scalars.get(path)
        if scalar and scalar.style not in ("|", ">"):
            # Replacing only the value keeps a comment after it, and works inside `{…}`.
            start = len((self._document.opening + self._document.yaml[: scalar.start]).encode())
            end = start + len(self._document.yaml[scalar.start : scalar.end].encode())
            cuts = [(start, end, self._encoded(spelling)) for spelling in _inline_spellings(old)] + cuts
        return cuts

    def mentions(self, paths: list[FieldPath]) -> list[Cut]:
        """Return cuts that restore a field's old value wherever the body repeats its new value."""
        old_by_new = {}
        for path in paths:
            old = value_at(self._problem.old_fields, path)
            new = value_at(self._document.fields, path)
            if isinstance(old, str) and isinstance(new, str) and len(new) > 2:
                old_by_new[self._encoded(new)] = self._encoded(old)
        if not old_by_new:
            return []
        pattern = re.compile(b"|".join(map(re.escape, old_by_new)))
        return [
            (found.start(), found.end(), old_by_new[found[0]])
            for found in pattern.finditer(self._problem.served, self.end)
        ]

    def _encoded(self, text: str) -> bytes:
        return text.replace("\n", self._line_end).encode(errors="replace")

    def _indent(self, start: int) -> int:
        line = self._problem.served[start : start + 200]
        return len(line) - len(line.lstrip(b" "))

    def _lines_of(self, path: FieldPath) -> tuple[int, int]:
        """Return the span from the field's key to the end of its value's last line."""
        served = self._problem.served
        first = min(self._document.lines[path], len(self._starts)) - 1
        start = self._starts[first]
        indent = self._indent(start)
        end = self._starts[min(first + 1, len(self._starts) - 1)]
        for line_start, line_end in pairwise(self._starts[first + 1 :]):
            line = served[line_start:line_end].strip()
            depth = self._indent(line_start)
            if not line:
                continue
            if depth < indent or (depth == indent and not line.startswith(b"- ")):
                break
            end = line_end
        return start, end

    def _gaps_in(self, parent: FieldPath) -> tuple[list[tuple[int, int]], int]:
        """Return the places in the map `parent` where a removed field may have been, and the indent."""
        siblings = [path for path in self._document.lines if path and path[:-1] == parent]
        spans = [self._lines_of(path) for path in siblings[:40]]
        if not spans:
            return [], 0
        places = [end for _, end in reversed(spans)] + [spans[0][0]]
        return [(place, place) for place in places], self._indent(spans[0][0])


def _inline_spellings(value: Json) -> list[str]:
    """Return the ways to write the value on one line of YAML, such as plain or quoted."""
    as_json = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        return [value, as_json, "'" + value.replace("'", "''") + "'"]
    if isinstance(value, list):
        lists = ["[" + ", ".join(items) + "]" for items in _item_spellings(value)]
        return list(dict.fromkeys([*lists, as_json]))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return list(dict.fromkeys([as_json, f"{as_json}.0", f"{as_json}0"]))
    return [as_json]


def _item_spellings(values: list[Json]) -> Iterator[list[str]]:
    """Yield the items once for each quoting style."""
    spellings = [_inline_spellings(value) for value in values]
    for style in range(3):
        yield [each[min(style, len(each) - 1)] for each in spellings]


def _field_spellings(key: str, value: Json) -> list[str]:
    spellings = [f"{key}: {spelling}" for spelling in _inline_spellings(value)]
    if isinstance(value, str):
        spellings += _as_blocks(key, value)
    elif isinstance(value, list):
        for items, dash in product(_item_spellings(value), ("  - ", "- ")):
            spellings.append("\n".join([f"{key}:", *(dash + item for item in items)]))
    elif isinstance(value, dict):
        members = [_field_spellings(name, member)[:3] for name, member in islice(value.items(), _MAX_FIELDS)]
        for lines in islice(product(*members), 250):
            spellings.append(f"{key}:\n" + textwrap.indent("\n".join(lines), "  "))
    return list(dict.fromkeys(spellings))


def _as_blocks(key: str, value: str) -> Iterator[str]:
    """Yield the value as a block scalar, and wrapped at each usual width."""
    text = value.removesuffix("\n")
    literal = "|-"
    openings = [f"{key}: >-", f"{key}:"]
    if text != value:
        literal = "|"
        openings = [f"{key}: >"]
    for opening in (f"{key}: {literal}", *openings):
        yield opening + "\n" + textwrap.indent(text, "  ")
    if "\n" in text or len(text) < _WIDTHS.start - 2:
        return
    for width in _WIDTHS:
        lines = textwrap.wrap(text, width - 2, break_long_words=False, break_on_hyphens=False)
        for opening in openings:
            yield "\n  ".join([opening, *lines])
