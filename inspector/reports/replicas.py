"""The samples of a capture, and the versions in them, as plain data and as one line."""

from inspector.checks.replicas.answers import is_answered
from inspector.checks.replicas.versions import split_of
from inspector.model.evidence.capture import Capture
from inspector.model.text import count
from inspector.reports.types import SamplesRow


def describe_samples(capture: Capture) -> SamplesRow:
    samples = capture.sampling.samples if capture.sampling else ()
    answered = sum(map(is_answered, samples))
    row: SamplesRow = {"taken": len(samples), "answered": answered, "versions": [], "skills": []}
    split = split_of(capture)
    if split and split.is_lasting:
        row["skills"] = sorted(split.skills)
        row["versions"] = [
            {
                "replies": len(version.replies),
                "share": round(len(version.replies) / split.total, 3),
                "marks": dict(version.marks),
                "lacks": version.lacks or None,
            }
            for version in split.versions
        ]
    return row


def samples_text(row: SamplesRow | None) -> str:
    """Say how many samples were taken, and what they show."""
    if row is None:
        return ""
    taken = count(row["taken"], "sample")
    if row["versions"]:
        return f"{len(row['versions'])} versions in {taken}"
    if not row["answered"]:
        return f"not compared: no answer in {taken}"
    return f"no difference in {taken}"
