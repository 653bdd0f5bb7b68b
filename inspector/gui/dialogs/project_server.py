"""The dialog that shows what a project's server would run or be sent, and asks first."""

from PySide6.QtWidgets import QDialog, QWidget

from inspector.config.agreements import effects_of
from inspector.content import invisible
from inspector.gui.dialogs.prompts import MARGINS
from inspector.gui.widgets.basics import TextBox, button, column, label, row
from inspector.model.settings.target import ServerTarget
from inspector.model.text import one_line


def describe_effects(template: ServerTarget) -> str:
    return "\n".join(
        f"{title}:\n  {one_line(invisible.marked(text))}" for title, text in effects_of(template)
    )


class ProjectServerDialog(QDialog):
    def __init__(self, parent: QWidget, template: ServerTarget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Trust This Project's Server?")
        self.details = TextBox("What it does")
        self.details.setReadOnly(True)
        self.details.setPlainText(describe_effects(template))
        intro = one_line(f"The server “{template.name}” is defined in {template.project_file}.")
        note = "Continue only if you trust this project. You will be asked again if these settings change."
        action = "Connect"
        if template.runs_program:
            action = "Run it"
        buttons = row(None, button("Cancel", self.reject), button(action, self.accept, "primary"))
        parts = (label(intro, wraps=True), self.details, label(note, "muted", wraps=True), buttons)
        self.setLayout(column(*parts, margins=MARGINS, gap=10))
        self.resize(680, 280)
