"""The outcome of a manual request: its verdict, reply and findings, and a diff with another reply."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QSizePolicy

from inspector.checks.rules import RULES
from inspector.gui import badges
from inspector.gui.console.sent import Sent, badge_of
from inspector.gui.detail.drift import stamp_title
from inspector.gui.detail.finding import banner_markup
from inspector.gui.widgets.banner import Banner
from inspector.gui.widgets.basics import Panel, choice, column, container, for_window, label, row
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.exchange import Message, MessageView
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.tabs import Fillers, LazyTabs
from inspector.gui.worker import Latest, Worker
from inspector.model import limits
from inspector.model.manual_request import Answer
from inspector.model.text import one_line, shorten, show_size
from inspector.reports.manual_reply import reply_text, summary_of

_MOST_FINDINGS = 100
_NOTHING_SENT = "Send the request to see its reply here. It does not affect the verdict or the history."


class AnswerView(Panel):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._comparing = Latest(worker)
        self._shown: Sent | None = None
        self._others: Sequence[Sent] = ()
        self.banner = Banner()
        self.reply = MessageView("Reply")
        self.request = MessageView("Request")
        self.findings = RichView("Findings in the reply")
        self.drift = DiffView(worker)
        self.diff = DiffView(worker)
        self.other = choice("The reply to compare with")
        self.other.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.other.activated.connect(self._compare)
        chooser = row(label("Compare with"), self.other, margins=(14, 6, 10, 2), grows=self.other)
        pages = {
            "Reply": self.reply,
            "Findings": self.findings,
            "Drift": self.drift,
            "Compare": container(column(chooser, self.diff)),
            "As sent": self.request,
        }
        self.tabs = LazyTabs("The reply", pages)
        self.setLayout(column(column(self.banner, margins=(12, 10, 12, 4)), self.tabs, None, grows=self.tabs))

    def show_sent(self, sent: Sent | None, others: Sequence[Sent]) -> None:
        """Show a reply. `others` are the replies that it can be compared with, newest first."""
        self._shown = sent
        self._others = others
        if sent is None:
            self.banner.say(_NOTHING_SENT, badges.UNCHECKED)
            self.tabs.offer({})
            return
        answer = sent.answer
        self._announce(answer)
        fillers: Fillers = {}
        if answer.exchange:
            fillers["Reply"] = partial(self.reply.show_message, _whole_reply(answer))
            fillers["As sent"] = partial(self.request.show_message, Message.request_of(answer.exchange))
        elif answer.reply.failure:
            failed = replace(Message.recorded_in(answer.reply), summary="")
            fillers["Reply"] = partial(self.reply.show_message, failed)
        if answer.findings:
            fillers["Findings"] = partial(self._show_findings, answer)
        if answer.listed is not None:
            fillers["Drift"] = partial(self._show_drift, answer)
        if others and answer.raw:
            fillers["Compare"] = partial(self._offer_others, sent)
        self.tabs.offer(fillers)
        self.tabs.set_count("Findings", len(answer.findings))

    def _announce(self, answer: Answer) -> None:
        if answer.errors:
            self.banner.show_markup(badges.FAILED, banner_markup(answer.errors[0], len(answer.findings) - 1))
            return
        summary = summary_of(answer)
        lines = []
        if answer.reply.failure and answer.reply.failure.next_step:
            lines.append(for_window(answer.reply.failure.next_step))
        self.banner.announce(badge_of(answer), f"{summary.word}.", summary.text, lines)

    def _show_findings(self, answer: Answer) -> None:
        shown = answer.findings[:_MOST_FINDINGS]
        findings = [(badges.of_finding(finding), RULES[finding.rule], finding) for finding in shown]
        more = len(answer.findings) - len(shown)
        self.findings.show_template(answer, "answer_findings.html", findings=findings, more=more)

    def _show_drift(self, answer: Answer) -> None:
        if answer.file:
            titles = (stamp_title("Listed", answer.file.listed), stamp_title("Served", answer.file.served))
            self.drift.show_diff(answer, answer.listed, answer.served, titles)

    def _offer_others(self, sent: Sent) -> None:
        """List the other replies, and select the latest reply before `sent` that has the same method."""
        self.other.clear()
        self.other.addItems([one_line(shorten(each.title, 160)) for each in self._others])
        for index, each in enumerate(self._others):
            if each.number < sent.number and each.answer.request.method == sent.answer.request.method:
                self.other.setCurrentIndex(index)
                break
        self._compare()

    def _compare(self) -> None:
        if self._shown:
            self._comparing.start(self._show_diff(self._others[self.other.currentIndex()], self._shown))

    async def _show_diff(self, one: Sent, other: Sent) -> None:
        if other.number < one.number:
            one, other = other, one
        old, new, what = await self._worker.compute(_comparable, one.answer, other.answer)
        self.diff.show_diff(
            (one, other), old, new, (f"#{one.number}  ·  {what}", f"#{other.number}  ·  {what}")
        )


def _comparable(old: Answer, new: Answer) -> tuple[bytes, bytes, str]:
    """Return two texts to diff, and a label. Prefer the served files, which JSON would put on one line."""
    if old.served is not None and new.served is not None and old.served != new.served:
        return old.served, new.served, "the file"
    texts = [reply_text(answer, with_id=False).encode() for answer in (old, new)]
    return texts[0], texts[1], "the reply, without its id"


def _whole_reply(answer: Answer) -> Message:
    """Return the reply with more of its body than the traffic log keeps."""
    assert answer.exchange
    message = Message.response_of(answer.exchange)
    if not message.is_cut:
        return message
    if len(answer.raw) <= limits.REPLY_SHOWN_BYTES:
        return replace(message, content=answer.raw, is_cut=False, note=answer.exchange.error or "")
    note = (
        f"Truncated: this is the first {show_size(limits.REPLY_SHOWN_BYTES)} of {show_size(len(answer.raw))}."
    )
    return replace(message, content=answer.raw[: limits.REPLY_SHOWN_BYTES], note=note)
