"""A skill's review as plain data: `review` in the JSON report, and what the window draws."""

from inspector.model.results.review import Review, ReviewItem, ReviewKind
from inspector.reports.types import FactRow, ReviewRow


def describe_fact(fact: ReviewItem) -> FactRow:
    return {
        "kind": fact.kind,
        "subject": fact.subject,
        "note": fact.note,
        "uri": fact.uri,
        "path": fact.path,
        "lines": list(fact.lines),
        "count": fact.count,
    }


def describe_review(review: Review) -> ReviewRow:
    not_none = {fact.kind for fact in review.facts} | review.partial
    if not review.has_server:
        not_none.add(ReviewKind.TOOL)
    return {
        "complete": not review.gaps,
        "facts": [describe_fact(fact) for fact in review.facts],
        "not_checked": list(review.gaps),
        "none_found": [kind for kind in ReviewKind if kind not in not_none],
        "not_known": [kind for kind in ReviewKind if kind in review.partial],
        "omitted": dict(review.omitted),
    }
