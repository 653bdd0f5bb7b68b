"""The baseline file. It has one finding per line, sorted, so that its diffs are easy to review."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict, replace

from inspector.config.parse_file import check_format_version, parse_json, read_text
from inspector.model.errors import InputError
from inspector.model.results.baseline import Baseline, FindingId
from inspector.model.values import Json, member, string
from inspector.store.files import write_text

FORMAT_VERSION = 2
_KEY = "known_findings"


def read_baseline(baseline: Baseline) -> Baseline:
    """Return the baseline with the findings that are now in its file. Raises `InputError`."""
    path = baseline.path
    if not path.exists():
        raise InputError(
            f"There is no baseline {path}. Create it from a run in a terminal (--update-baseline)."
        )
    document = parse_json(read_text(path), path)
    check_format_version(document, FORMAT_VERSION, path)
    rows = member(document, _KEY)
    if not isinstance(rows, list):
        raise InputError(f"{path} is not a baseline of findings: it has no list `{_KEY}`.")
    by_target: defaultdict[str, Counter[FindingId]] = defaultdict(Counter)
    for number, row in enumerate(rows, 1):
        rule = (string(row, "rule") or "").strip()
        if not rule or type(row.get("count", 1)) is not int:
            raise InputError(f"In {path}, finding {number} needs a `rule`, and any `count` must be a number.")
        target, skill, file, about, difference = (
            string(row, key) or "" for key in ("target", "skill", "file", "about", "difference")
        )
        by_target[target.strip()][FindingId(skill, file, rule, about, difference.strip())] += row.get(
            "count", 1
        )
    # Drop counts below 1: they accept nothing, but would be written back as 1.
    return replace(baseline, by_target={target: +counts for target, counts in by_target.items() if +counts})


def baseline_to_update(baseline: Baseline) -> Baseline:
    """Read a baseline that may not exist yet. Refuse a file that is no baseline, so it is not overwritten."""
    path = baseline.path
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return replace(baseline, by_target={})
    return read_baseline(baseline)


def write_baseline(baseline: Baseline) -> None:
    lines = [
        f"    {json.dumps(_row(target, known, count))}"
        for target, counts in sorted(baseline.by_target.items())
        for known, count in sorted(counts.items())
    ]
    rows = "[]"
    if lines:
        rows = "[\n" + ",\n".join(lines) + "\n  ]"
    write_text(baseline.path, f'{{\n  "format_version": {FORMAT_VERSION},\n  "{_KEY}": {rows}\n}}\n')


def _row(target: str, known: FindingId, count: int) -> Json:
    fields = {"target": target} | asdict(known)
    row: dict[str, Json] = {key: value for key, value in fields.items() if value}
    if count > 1:
        row["count"] = count
    return row
