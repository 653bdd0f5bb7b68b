"""The baseline file: a finding on each line, sorted, so that a change to it reads well in a review."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from inspector.model.allowances import Baseline, Known
from inspector.model.errors import InputError
from inspector.model.values import Json, member, string
from inspector.store.files import write_text
from inspector.store.user_files import parse_json, read_text

FORMAT_VERSION = 1
_KEY = "known_findings"


def read_baseline(path: Path) -> Baseline:
    """Raises `InputError`."""
    if not path.exists():
        raise InputError(f"There is no baseline {path}. To write it, verify once with --update-baseline.")
    document = parse_json(read_text(path), path)
    version = member(document, "format_version")
    rows = member(document, _KEY)
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this Skills Inspector reads up to {FORMAT_VERSION}."
        )
    if not isinstance(rows, list):
        raise InputError(f"{path} is not a baseline of findings: it has no list `{_KEY}`.")
    counts: Counter[Known] = Counter()
    for number, row in enumerate(rows, 1):
        rule = (string(row, "rule") or "").strip()
        if not rule or type(row.get("count", 1)) is not int:
            raise InputError(f"In {path}, finding {number} needs a `rule`, and any `count` must be a number.")
        skill, file, about = (string(row, key) or "" for key in ("skill", "file", "about"))
        counts[Known(skill, file, rule, about)] += row.get("count", 1)
    # A count below 1 allows nothing, and written again it would allow one.
    return Baseline(path, +counts)


def baseline_to_update(path: Path) -> Baseline:
    """A file that holds anything else is refused, and so never replaced."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return Baseline(path)
    return read_baseline(path)


def write_baseline(baseline: Baseline) -> None:
    lines = [f"    {json.dumps(_row(*item))}" for item in sorted(baseline.counts.items())]
    rows = "[]"
    if lines:
        rows = "[\n" + ",\n".join(lines) + "\n  ]"
    write_text(baseline.path, f'{{\n  "format_version": {FORMAT_VERSION},\n  "{_KEY}": {rows}\n}}\n')


def _row(known: Known, count: int) -> Json:
    row: dict[str, Json] = {key: value for key, value in asdict(known).items() if value}
    if count > 1:
        row["count"] = count
    return row
