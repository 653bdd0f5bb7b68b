"""Adds review marks to a finished report, so that they cannot affect the rest of it."""

from collections.abc import Mapping, Sequence

from inspector.diff.since_review import MarkChecker
from inspector.model.evidence.capture import Depth
from inspector.model.masker import masked_result
from inspector.model.results.marks import ReviewMark
from inspector.model.results.result import Result
from inspector.model.secrets.known_secrets import Secrets
from inspector.reports.marks.words import marks_summary
from inspector.reports.types import CombinedDocument, VerificationDocument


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
