"""The Hosts tab: what each host would do with the skills, and what the server offered it."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QWidget

from inspector.checks.hosts import HOSTS
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import ShortLabel, button, column, container, plain, row
from inspector.gui.widgets.cells import Cell, muted_cell
from inspector.gui.widgets.table import Column, Table
from inspector.gui.worker import Worker
from inspector.model.evidence.capture import ClientView
from inspector.model.evidence.client_views import describe_offer, offer_in
from inspector.model.results.result import Extent, HostResult, Result, SkillResult
from inspector.model.results.sdk_trial import SdkTrial
from inspector.model.text import count

_MOST_LINES = 3
_PYTHON_SDK = "python-sdk"
_LOSSES = {
    Extent.EVERY_SKILL: Cell("Loads no skills", "cross", Tone.BAD),
    Extent.SKILL: Cell("Refused", "cross", Tone.BAD),
    Extent.FILE: Cell("Missing files", "alert", Tone.WARN),
    Extent.PERHAPS: Cell("May miss it", "question", Tone.WARN),
}


class HostsView(QWidget):
    opened = Signal(object)  # a skill

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._chosen_name: str | None = None
        self.verdicts = Table("Hosts")
        self.verdicts.setWordWrap(True)
        # Queue the call, since Qt emits this signal before a stretched column has its new width.
        resized = self.verdicts.horizontalHeader().sectionResized
        resized.connect(self._fit_verdicts, Qt.ConnectionType.QueuedConnection)
        self.skills = Table("What the selected host does with each skill", lines=2)
        self.verdicts.chosen.connect(self._on_chosen)
        self.skills.opened.connect(self.opened)
        self.connect_as_hosts = button("Connect as each host", self._connect_as_hosts, "quiet")
        self.connect_as_hosts.setToolTip(
            "List the skills with each host's client name, protocol version and capabilities."
        )
        self.run_sdk = button("Run the Python SDK", self._run_sdk, "quiet")
        self.run_sdk.setToolTip(
            "List and read the skills with the official Python client. No tool is called."
        )
        self.trial = ShortLabel("muted")
        self._tools = container(row(self.connect_as_hosts, self.run_sdk, self.trial, margins=(6, 2, 10, 2)))
        self.setLayout(column(self.verdicts, self._tools, self.skills))

    def show_target(self, opened: OpenTarget, result: Result) -> None:
        self._target = opened
        self._result = result
        trial = opened.state.trial
        self.verdicts.show_items(result.hosts, _verdict_columns(result))
        self._fit_verdicts()
        named = (host for host in result.hosts if host.name == self._chosen_name)
        with QSignalBlocker(self.verdicts):
            self.verdicts.choose(next(named, None) or max(result.hosts, key=_losses))
        self._show_skills()
        self.trial.show_text(_trial_summary(trial, result) if trial else "")
        self._tools.setVisible(opened.is_live)
        for action in (self.connect_as_hosts, self.run_sdk):
            action.setEnabled(opened.progress is None and not opened.state.is_outdated)

    def _fit_verdicts(self) -> None:
        """Resize the rows, since a verdict with a reason takes more than one line."""
        rows = self.verdicts.verticalHeader()
        least = rows.defaultSectionSize()
        for number in range(rows.count()):
            wanted = max(least, self.verdicts.sizeHintForRow(number))
            rows.resizeSection(number, min(wanted, _MOST_LINES * least))
        self.verdicts.setFixedHeight(self.verdicts.horizontalHeader().sizeHint().height() + rows.length() + 2)

    def _on_chosen(self) -> None:
        if self.verdicts.item:
            self._chosen_name = self.verdicts.item.name
            self._show_skills()

    def _show_skills(self) -> None:
        """List the skills, starting with those that the selected host refuses."""
        host: HostResult | None = self.verdicts.item
        if host is None:
            return
        columns = [
            Column("Skill", lambda skill: Cell(skill.label), 22),
            Column(f"In {host.title}", partial(_skill_cell, host)),
        ]
        trial = self._target.state.trial
        if trial and host.name == _PYTHON_SDK:
            columns.append(Column("Actual SDK result", partial(_trial_cell, trial)))
        skills = sorted(self._result.skills, key=lambda skill: skill.key not in host.refusals)
        self.skills.show_items(skills, columns)

    def _connect_as_hosts(self) -> None:
        self._worker.start(self._target.connect_as_hosts())

    def _run_sdk(self) -> None:
        self._chosen_name = _PYTHON_SDK
        self._worker.start(self._target.try_python_sdk())


def _losses(host: HostResult) -> tuple[int, int]:
    return len(host.server_refusals), len(host.refusals)


def _verdict_columns(result: Result) -> list[Column]:
    columns = [
        Column("Host", lambda host: Cell(host.title), 14),
        Column("Verdict", partial(verdict_cell, result)),
    ]
    if any(_view_as(result, host) for host in result.hosts):
        columns.append(Column("Offered by the server", partial(_offer_cell, result), 24))
    return [*columns, Column("Basis", lambda host: muted_cell(_capital(host.basis)), 22, whole=_sources)]


def verdict_cell(result: Result, host: HostResult) -> Cell:
    text = _capital(plain(host.summary(result.by_key)))
    if host.server_refusals:
        return Cell(text, "cross", Tone.BAD)
    if host.refusals.keys() - host.unlisted or host.risks:
        return Cell(text, "alert", Tone.WARN)
    if host.undecided - host.unlisted or host.unlisted.issuperset(result.by_key):
        return Cell(text, "ring", Tone.MUTED)
    return Cell(text, "check", Tone.GOOD)


def _offer_cell(result: Result, host: HostResult) -> Cell:
    view = _view_as(result, host)
    if view is None:
        return muted_cell("Not tried as this host")
    offer = offer_in(view)
    return Cell(_capital(describe_offer(view)), tone=None if offer and offer.has_skills else Tone.BAD)


def _view_as(result: Result, host: HostResult) -> ClientView | None:
    name = HOSTS[host.name].client_name
    return next(
        (view for view in result.capture.looks if view.caller.is_host and view.caller.name == name), None
    )


def _sources(host: HostResult) -> str:
    return f"{_capital(host.basis)}. Source: {host.source} ({host.date})."


def _skill_cell(host: HostResult, skill: SkillResult) -> Cell:
    extent = host.extent(skill.key)
    if extent:
        reasons = host.reasons(skill.key) or host.risks
        return _LOSSES[extent]._replace(text=f"{_LOSSES[extent].text}: {plain('; '.join(reasons))}")
    if skill.key in host.unlisted:
        return Cell("Not listed: found only by its URI", "minus", Tone.MUTED)
    if skill.key in host.undecided:
        return Cell("Within the host's limits", "ring", Tone.MUTED)
    return Cell("Loads", "check", Tone.GOOD)


def _trial_cell(trial: SdkTrial, skill: SkillResult) -> Cell:
    if skill.key not in trial.outcomes:
        return Cell(trial.error or "Not in the SDK's listing", "cross", Tone.BAD)
    refusal = trial.outcomes[skill.key]
    if refusal:
        # The row names the skill already, and the cell is narrow.
        return Cell(refusal.replace(f"{skill.skill.entry.root}/", ""), "cross", Tone.BAD)
    return Cell("Loaded", "check", Tone.GOOD)


def _trial_summary(trial: SdkTrial, result: Result) -> str:
    listed = len(result.capture.skills) - len(result.unlisted)
    summary = f"mcp {trial.version} loaded {trial.loaded:,} of {count(listed, 'skill')}."
    return f"{summary} {trial.error}" if trial.error else summary


def _capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]
