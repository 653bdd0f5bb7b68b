"""Cuts a SARIF file to the limits of GitHub's code scanning, which otherwise rejects the whole file."""

import gzip
from collections import Counter
from typing import Any, TypeAlias

from inspector.model.text import count
from inspector.reports.formats import json

MAX_RESULTS = 25_000
MAX_LOCATIONS = 1_000  # per result
MAX_ZIPPED_BYTES = 9_500_000  # below GitHub's 10 MB, since another gzip may compress a little worse

_LEVELS = ("error", "warning", "note")
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

_Object: TypeAlias = dict[str, Any]


def render_within_limits(run: _Object) -> str:
    """Render a run, leaving out its largest properties and least important results until it fits."""
    if len(run["results"]) <= MAX_RESULTS:
        text = _render(run)
        if _share_of_limit(text) <= 1:
            return text
    ranked = sorted(run["results"], key=_rank)
    run = _with_small_properties(run)
    room = min(MAX_RESULTS, len(ranked))
    while True:
        text = _render(_cut(run, ranked, room))
        share = _share_of_limit(text)
        if share <= 1 or not room:
            return text
        room = int(0.95 * room / share)


def _render(run: _Object) -> str:
    return json.render({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _share_of_limit(text: str) -> float:
    """Return the zipped size as a share of the limit, or 0 for a text too short to be worth zipping."""
    if len(text) < MAX_ZIPPED_BYTES // 2:
        return 0
    return len(gzip.compress(text.encode(), compresslevel=6)) / MAX_ZIPPED_BYTES


def _rank(result: _Object) -> tuple[bool, bool, int]:
    """Return a sort key: new errors and warnings first, then known ones, then notes."""
    is_known = result.get("baselineState") == "unchanged"
    return result["level"] == "note", is_known, _LEVELS.index(result["level"])


def _with_small_properties(run: _Object) -> _Object:
    """Drop a run's large properties. Code scanning never shows them, so they are dropped before results."""
    for name, value in run["properties"].items():
        if _share_of_limit(json.render({name: value})) > 0.25:
            others = {other: kept for other, kept in run["properties"].items() if other != name}
            run = _with_warning(
                run | {"properties": others}, f"The property {name} is left out, for its size."
            )
    return run


def _cut(run: _Object, ranked: list[_Object], room: int) -> _Object:
    left_out = Counter(result["level"] for result in ranked[room:])
    if not left_out:
        return run
    kinds = ", ".join(count(left_out[level], level) for level in _LEVELS if left_out[level])
    run = run | {"results": ranked[:room], "properties": run["properties"] | {"resultsLeftOut": left_out}}
    return _with_warning(
        run,
        f"To stay within GitHub's limits, this file has {room:,} of {len(ranked):,} results, the new and"
        f" the worst first. Left out: {kinds}. The JSON report has them all.",
    )


def _with_warning(run: _Object, text: str) -> _Object:
    (invocation,) = run["invocations"]
    notices = [{"level": "warning", "message": {"text": text}}, *invocation["toolExecutionNotifications"]]
    return run | {"invocations": [invocation | {"toolExecutionNotifications": notices}]}
