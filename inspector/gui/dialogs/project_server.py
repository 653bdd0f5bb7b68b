"""Shows what a project's server would run or be sent, before any of it happens."""

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from inspector.content import invisible
from inspector.gui import theme
from inspector.gui.dialogs.asking import MARGINS
from inspector.gui.widgets.basics import button, column, label, row
from inspector.model.command_lines import join_command
from inspector.model.target import ServerTarget
from inspector.model.text import one_line
from inspector.store.variables import variables_of


def consequences(template: ServerTarget) -> str:
    """All of it, uncut, as it is written in the file."""
    oauth = template.oauth
    passed = [*template.passed_env, *variables_of(template)]
    if template.inherit_env:
        passed = ["all of them"]
    folder = None
    if template.build or template.command:
        folder = template.cwd
    lines = [
        ("Builds with", join_command(template.build)),
        ("Runs", join_command(template.command)),
        ("Connects to", template.url),
        ("Through", template.proxy),
        ("Trusts", template.ca_file),
        ("Signs in at", oauth.issuer),
        ("Signs in as", oauth.client_id or oauth.client_metadata_url),
        ("Asks for the scopes", oauth.scope),
        ("Asks for a token for", oauth.resource),
        ("Returns to", oauth.redirect_uri),
        ("In", folder),
        *(("Sets", f"{name}={value}") for name, value in template.env.items()),
        *(("Sends", f"{name}: {value}") for name, value in template.headers.items()),
        ("Your variables", ", ".join(passed)),
    ]
    return "\n".join(f"{title}:\n  {one_line(invisible.marked(str(text)))}" for title, text in lines if text)


class ProjectServerDialog(QDialog):
    def __init__(self, parent: QWidget, template: ServerTarget) -> None:
        super().__init__(parent)
        self.setWindowTitle("A Server of This Project")
        self.details = QPlainTextEdit(consequences(template), readOnly=True, tabChangesFocus=True)
        self.details.setAccessibleName("What it does")
        self.details.setProperty("role", "field")
        self.details.setFont(theme.monospace())
        intro = f"{one_line(template.name)} comes from {one_line(str(template.project_file))}."
        note = "Go on only if you trust this project. You are asked again if these settings change."
        action = "Connect"
        if template.command or template.build:
            action = "Run it"
        buttons = row(None, button("Cancel", self.reject), button(action, self.accept, "primary"))
        parts = (label(intro, wraps=True), self.details, label(note, "muted", wraps=True), buttons)
        self.setLayout(column(*parts, margins=MARGINS, gap=10))
        self.resize(680, 280)
