"""A document's rows as a person reads them, where its JSON is laid out for programs."""

from typing import TypeVar

from inspector.model.changes import Change
from inspector.reports.types import (
    FileChangeRow,
    FindingRow,
    ProblemRow,
    SkillChangeRow,
    VerificationDocument,
)

_Row = TypeVar("_Row", SkillChangeRow, FileChangeRow)


def findings_of(document: VerificationDocument, problem: ProblemRow) -> list[FindingRow]:
    return [document["findings"][index] for index in problem["findings"]]


def with_renames_joined(rows: list[_Row]) -> list[_Row]:
    """In JSON a rename is a removal and an addition. Here it is one row again."""
    joined = []
    for row in rows:
        if "renamed_from" in row:
            joined.append(row | {"change": Change.RENAMED})
        elif "renamed_to" not in row:
            joined.append(row)
    return joined
