"""The manual requests that were sent to one target."""

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.table import Column
from inspector.model import limits
from inspector.model.frozen import frozen
from inspector.model.manual_request import Answer
from inspector.model.results.findings import Severity
from inspector.model.values import string
from inspector.reports.manual_reply import summary_of


@frozen(eq=False)
class Sent:
    """A numbered request with its reply."""

    number: int
    answer: Answer

    @property
    def what(self) -> str:
        request = self.answer.request
        uri = string(request.params, "uri") or ""
        return f"{request.method}  {uri.removeprefix('skill://')}".strip()

    @property
    def title(self) -> str:
        return f"#{self.number}  {self.what}  ·  {badge_of(self.answer).word}"


def badge_of(answer: Answer) -> Badge:
    summary = summary_of(answer)
    badge = badges.VERDICTS[summary.verdict] if summary.verdict else badges.SEVERITIES[Severity.NOTE]
    return badge._replace(word=summary.word)


COLUMNS = (
    Column("#", lambda sent: muted_cell(str(sent.number)), 2),
    Column("Sent", lambda sent: Cell(sent.what)),
    Column("Outcome", lambda sent: status_cell(badge_of(sent.answer)), 14),
)


def with_newest(earlier: list[Sent], answer: Answer) -> list[Sent]:
    """Return the list with the new answer in front, and without the oldest entries if it is too large."""
    number = 1
    if earlier:
        number = earlier[0].number + 1
    kept = [Sent(number, answer)]
    size = len(answer.raw)
    for sent in earlier[: limits.REPLIES_KEPT - 1]:
        size += len(sent.answer.raw)
        if size > limits.REPLIES_KEPT_BYTES and len(kept) > 1:
            break
        kept.append(sent)
    return kept
