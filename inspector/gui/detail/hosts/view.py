"""The matrix, the explanation of what is selected in it, and the button that connects as each host."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from inspector.gui.detail.hosts.columns import HostColumn, MatrixColumn, SkillOutcome, TrialColumn, capital
from inspector.gui.detail.hosts.matrix import HostMatrix
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import button, column, container, row, splitter
from inspector.gui.widgets.rich import RichView
from inspector.gui.worker import Worker
from inspector.model.results.result import Result, SkillResult


class HostsView(QWidget):
    opened = Signal(object)  # a skill

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self.matrix = HostMatrix()
        self.matrix.opened.connect(self.opened)
        self.matrix.selectionModel().currentChanged.connect(self._explain_cell)
        self.matrix.clicked.connect(self._explain_cell)
        self.matrix.horizontalHeader().sectionClicked.connect(self._explain_heading)
        self.explanation = RichView("Why", 10)
        self.connect_as_hosts = button("Connect as each host", self._connect_as_hosts, "quiet")
        self.connect_as_hosts.setToolTip(
            "List the skills with each host's client name, protocol version and capabilities."
        )
        self._tools = container(row(self.connect_as_hosts, None, margins=(6, 2, 10, 2)))
        self._parts = splitter((self.matrix, 600), (self.explanation, 400), vertical=True)
        self.setLayout(column(self._parts, self._tools, grows=self._parts))

    def show_target(self, opened: OpenTarget, result: Result, skill: SkillResult | None = None) -> None:
        """Show every skill, or only the row of `skill`."""
        self._target = opened
        columns: list[MatrixColumn] = [HostColumn(result, host) for host in result.hosts]
        if opened.state.trial:
            columns.append(TrialColumn(result, opened.state.trial))
        matrix = self.matrix
        matrix.is_for_folder = any(host.is_for_folder for host in result.hosts)
        matrix.show_skills([skill] if skill else result.skills, columns)
        matrix.setMaximumHeight(matrix.tallest)  # a short matrix leaves its room to the explanation
        self._explain_cell()
        self._tools.setVisible(opened.speaks_mcp and skill is None)
        self.connect_as_hosts.setEnabled(opened.progress is None and not opened.state.is_outdated)

    def _explain_cell(self) -> None:
        """Explain the selected cell, or for a skill's name, every problem in its row."""
        skill = self.matrix.item
        if skill is None:
            return
        host = self.matrix.column
        outcomes = [(each, each.outcome(skill)) for each in ([host] if host else self.matrix.columns)]
        if host is None:
            outcomes = [(each, outcome) for each, outcome in outcomes if outcome.reasons]
            outcomes.sort(key=lambda pair: pair[1].cell.tone is not Tone.BAD)  # refusals before doubts
        self._explain(skill.label, outcomes, host)

    def _explain_heading(self, section: int) -> None:
        host = self.matrix.columns[section - 1] if section else None
        self.matrix.clearSelection()
        hosts = [host] if host else self.matrix.columns
        self._explain("", [(each, each.overall) for each in hosts if each.overall], host)

    def _explain(
        self, subject: str, outcomes: Sequence[tuple[MatrixColumn, SkillOutcome]], host: MatrixColumn | None
    ) -> None:
        # Each set of reasons is shown once, under the titles of its hosts, by what they do about it.
        groups: dict[tuple[tuple[str, str], ...], dict[str, list[str]]] = {}
        for each, outcome in outcomes:
            groups.setdefault(tuple(outcome.reasons), {}).setdefault(outcome.phrase, []).append(each.title)
        shows_verdict = host and not any(outcome is host.overall for _, outcome in outcomes)
        self.explanation.show_template(
            (subject, host and host.title),
            "hosts.html",
            subject=subject,
            groups=groups,
            host=host,
            capital=capital,
            shows_verdict=shows_verdict,
        )

    def _connect_as_hosts(self) -> None:
        self._worker.start(self._target.connect_as_hosts())
