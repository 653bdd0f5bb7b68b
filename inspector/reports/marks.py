"""Review marks in a report, and the words for them that the window shares."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from inspector.diff.since_review import MarkChecker
from inspector.model.evidence.capture import Depth
from inspector.model.masker import masked_result
from inspector.model.results.marks import MarkState, ReviewMark
from inspector.model.results.result import Result
from inspector.model.secrets.known_secrets import Secrets
from inspector.reports.types import CombinedDocument, MarkRow, SkillRow, VerificationDocument

MARK_WORDS = {
    MarkState.REJECTED: "Rejected",
    MarkState.CHANGED: "Changed since review",
    MarkState.UNCONFIRMED: "Not checked since review",
    MarkState.APPROVED: "Approved",
}


def add_marks(document: VerificationDocument, result: Result, marks: Mapping[str, ReviewMark]) -> None:
    """Add a target's marks, which are by skill key, to its report. A listing never has any."""
    if not marks or result.capture.depth is Depth.LISTING:
        return
    secrets = Secrets.of_process()
    result = masked_result(result)
    checker = MarkChecker(result.capture)
    for row in document["skills"]:
        skill = result.by_key.get(row["key"])
        if skill and (mark := marks.get(skill.key)):
            row["mark"] = {
                "state": checker.state_of(mark, skill),
                "decision": mark.decision,
                "note": secrets.mask(mark.note),
                "time": mark.time.isoformat(timespec="seconds"),
            }


def add_combined_marks(
    document: CombinedDocument, results: Sequence[Result], marks: Sequence[Mapping[str, ReviewMark]]
) -> None:
    for row, report, result, own in zip(
        document["targets"], document["reports"], results, marks, strict=True
    ):
        add_marks(report, result, own)
        row["remark"] = " · ".join(filter(None, (row["remark"], marks_summary(report))))


def marked_skills(document: VerificationDocument) -> list[tuple[SkillRow, MarkRow]]:
    """Return the skills that have a mark, the approved ones last."""
    marked = [(skill, skill["mark"]) for skill in document["skills"] if "mark" in skill]
    return sorted(marked, key=lambda pair: list(MARK_WORDS).index(pair[1]["state"]))


def unmarked_labels(document: VerificationDocument) -> list[str]:
    return [skill["label"] for skill in document["skills"] if "mark" not in skill]


def review_progress(reviewed: int, total: int) -> str:
    return f"{reviewed:,} of {total:,} reviewed"


def marks_summary(document: VerificationDocument) -> str:
    """Return a line such as "12 of 20 reviewed (1 rejected, 11 approved)", or "" if nothing is marked."""
    states = Counter(mark["state"] for _, mark in marked_skills(document))
    if not states:
        return ""
    reviewed = sum(number for state, number in states.items() if state.is_reviewed)
    parts = [f"{states[state]:,} {word.lower()}" for state, word in MARK_WORDS.items() if states[state]]
    return f"{review_progress(reviewed, len(document['skills']))} ({', '.join(parts)})"


def when_marked(mark: MarkRow) -> str:
    """Return the time of a mark, with the decision if that no longer applies."""
    time = f"{datetime.fromisoformat(mark['time']):%Y-%m-%d %H:%M %Z}"
    if mark["state"].is_reviewed:
        return time
    return f"{mark['decision']} {time}"
