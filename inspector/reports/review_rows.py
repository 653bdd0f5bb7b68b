"""Builds a skill's review as plain data, for the JSON report and the window."""

from inspector.model.results.review import Review, ReviewItem, ReviewKind
from inspector.reports.types import ReviewItemRow, ReviewRow


def describe_item(item: ReviewItem) -> ReviewItemRow:
    return {
        "kind": item.kind,
        "subject": item.subject,
        "note": item.note,
        "uri": item.uri,
        "path": item.path,
        "lines": list(item.lines),
        "count": item.count,
    }


def describe_review(review: Review) -> ReviewRow:
    not_none = {item.kind for item in review.facts} | review.partial
    if not review.has_server:
        not_none.add(ReviewKind.TOOL)
    return {
        "complete": not review.gaps,
        "facts": [describe_item(item) for item in review.facts],
        "not_checked": list(review.gaps),
        "none_found": [kind for kind in ReviewKind if kind not in not_none],
        "not_known": [kind for kind in ReviewKind if kind in review.partial],
        "omitted": dict(review.omitted),
    }
