"""The dialog that answers "Why is this skill not here?" for a name that the user types."""

from PySide6.QtWidgets import QWidget

from inspector.gui.dialogs.async_dialog import AsyncDialog
from inspector.gui.dialogs.prompts import MARGINS
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import button, column, field, row
from inspector.gui.widgets.rich import RichView
from inspector.gui.worker import Worker
from inspector.inspection.queue import Stopped


class MissingSkillDialog(AsyncDialog):
    """It is accepted if the user wants to open the skill at `uri`."""

    def __init__(self, parent: QWidget, worker: Worker, opened: OpenTarget, name: str) -> None:
        super().__init__(parent, worker)
        self.uri: str | None = None
        self._opened = opened
        self.setWindowTitle("Why Is a Skill Not Here?")
        self.name = field("Name or URI of the skill")
        self.name.setText(name)
        self.answer = RichView("Answer")
        self.answer.show_message(f"Type a skill's name to look for it in {opened.name}.")
        self.look = button("Look for It", self._start_looking, "primary")
        self.look.setDefault(True)
        self.open_skill = button("Open the Skill", self.accept)
        self.open_skill.hide()
        buttons = row(None, self.open_skill, button("Close", self.reject))
        self.setLayout(
            column(row(self.name, self.look), self.problem, self.answer, buttons, margins=MARGINS, gap=12)
        )
        self.resize(660, 400)
        self._start_looking()

    def _start_looking(self) -> None:
        if self.name.text().strip():
            self.start(self._look(self.name.text().strip()))

    async def _look(self, name: str) -> None:
        self.open_skill.hide()
        self.look.setEnabled(False)
        self.answer.show_message("Looking…")
        try:
            answer = await self._opened.find_skill(name)
        except Stopped:
            return
        finally:
            self.look.setEnabled(True)
            self.answer.show_message("")
        self.uri = answer.uri
        self.open_skill.setVisible(answer.uri is not None)
        self.answer.show_template(answer, "missing_skill.html", answer=answer)
