"""Small dialogs that can be awaited."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QLineEdit, QWidget

from inspector.config.clients import Prompt
from inspector.gui.widgets.basics import button, column, field, label, row
from inspector.model.text import one_line, shorten

MARGINS = (18, 16, 18, 14)


async def accepted(dialog: QDialog) -> bool:
    """Open the dialog and return whether it was accepted. The dialog is deleted at the next `await`."""
    answer: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def on_finished(code: int) -> None:
        if not answer.done():
            answer.set_result(code)

    dialog.finished.connect(on_finished)
    dialog.open()
    try:
        return await answer == QDialog.DialogCode.Accepted
    finally:
        dialog.hide()
        dialog.deleteLater()


async def _chosen_path(dialog: QFileDialog) -> Path | None:
    if not await accepted(dialog):
        return None
    return Path(dialog.selectedFiles()[0])


async def choose_folder(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return await _chosen_path(dialog)


async def choose_file(parent: QWidget, title: str, kinds: str, folder: str = "") -> Path | None:
    dialog = QFileDialog(parent, title, folder, filter=f"{kinds};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return await _chosen_path(dialog)


async def choose_destination(
    parent: QWidget, title: str, name: str, kinds: Sequence[tuple[str, str]]
) -> tuple[Path, int] | None:
    """Ask where to save. `kinds` are (title, suffix) pairs. Return the path and the kind's index."""
    filters = [f"{kind} (*{suffix})" for kind, suffix in kinds]
    dialog = QFileDialog(parent, title)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(filters)
    dialog.setDefaultSuffix(kinds[0][1])
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(kinds[filters.index(chosen)][1]))
    dialog.selectFile(re.sub(r"[\W_]", "-", name[:60]) + kinds[0][1])
    path = await _chosen_path(dialog)
    if path is None:
        return None
    if dialog.selectedNameFilter() not in filters:
        return path, 0
    return path, filters.index(dialog.selectedNameFilter())


async def ask(
    parent: QWidget, title: str, text: str, prompts: Sequence[Prompt], action: str
) -> dict[str, str] | None:
    """Ask for a value for each prompt, or for confirmation if there are none. Return `None` if cancelled."""
    dialog = QDialog(parent)
    form = QFormLayout()
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(520)
    fields = {prompt.id: field(prompt.description) for prompt in prompts}
    for prompt in prompts:
        fields[prompt.id].setText(prompt.default or "")
        if prompt.is_secret:
            fields[prompt.id].setEchoMode(QLineEdit.EchoMode.Password)
        form.addRow(label(one_line(shorten(prompt.description, 60))), fields[prompt.id])
    confirm = button(action, dialog.accept, "primary")
    confirm.setDefault(True)
    buttons = row(None, button("Cancel", dialog.reject), confirm)
    dialog.setLayout(column(label(text, wraps=True), form, buttons, margins=MARGINS, gap=12))
    if not await accepted(dialog):
        return None
    return {name: line.text() for name, line in fields.items()}
