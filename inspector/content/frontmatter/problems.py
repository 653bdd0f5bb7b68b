"""The reasons why frontmatter cannot be parsed."""

from enum import StrEnum

from inspector.model import limits
from inspector.model.frozen import frozen

FIRST_LINE = 2  # the line of the file where the YAML starts, after the opening `---`
TOO_DEEP = f"it is nested deeper than {limits.FRONTMATTER_DEPTH} levels"


class ProblemKind(StrEnum):
    ENCODING = "encoding"
    MISSING = "missing"
    INVALID = "invalid"
    LIMIT = "limit"


@frozen
class Problem:
    """Why a file has no usable frontmatter. Lines and columns count from 1, in the whole file."""

    kind: ProblemKind
    message: str
    line: int | None = None
    column: int | None = None


class FrontmatterError(Exception):
    def __init__(self, kind: ProblemKind, message: str, line: int | None = None, column: int | None = None):
        self.problem = Problem(kind, message, line, column)
