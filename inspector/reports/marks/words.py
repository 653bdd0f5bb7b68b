"""The wording of review marks, which the reports and the window share."""

from collections import Counter
from datetime import datetime

from inspector.model.results.marks import MarkState
from inspector.reports.types import MarkRow, SkillRow, VerificationDocument

MARK_WORDS = {
    MarkState.REJECTED: "Rejected",
    MarkState.CHANGED: "Changed since review",
    MarkState.UNCONFIRMED: "Not checked since review",
    MarkState.APPROVED: "Approved",
}


def marked_skills(document: VerificationDocument) -> list[tuple[SkillRow, MarkRow]]:
    """Return the skills that have a mark, the approved ones last."""
    marked = [(skill, skill["mark"]) for skill in document["skills"] if "mark" in skill]
    return sorted(marked, key=lambda pair: list(MARK_WORDS).index(pair[1]["state"]))


def unmarked_labels(document: VerificationDocument) -> list[str]:
    return [skill["label"] for skill in document["skills"] if "mark" not in skill]


def review_progress(reviewed: int, total: int) -> str:
    return f"{reviewed:,} of {total:,} reviewed"


def marks_summary(document: VerificationDocument) -> str:
    """Return a line such as "12 of 20 reviewed, 1 rejected", or "" if nothing is marked."""
    states = Counter(mark["state"] for _, mark in marked_skills(document))
    if not states:
        return ""
    reviewed = sum(number for state, number in states.items() if state.is_reviewed)
    parts = [review_progress(reviewed, len(document["skills"]))]
    for state, word in MARK_WORDS.items():
        if states[state] and state is not MarkState.APPROVED:
            parts.append(f"{states[state]:,} {word.lower()}")
    return ", ".join(parts)


def when_marked(mark: MarkRow) -> str:
    """Return the time of a mark, with the decision if that no longer applies."""
    time = f"{datetime.fromisoformat(mark['time']):%Y-%m-%d %H:%M %Z}"
    if mark["state"].is_reviewed:
        return time
    return f"{mark['decision']} {time}"
