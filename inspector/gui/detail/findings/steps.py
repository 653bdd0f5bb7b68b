"""The buttons that offer the next steps after an error."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from inspector.gui.targets.next_steps import NextStep
from inspector.gui.widgets.basics import button, row


class StepButtons(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._steps: Sequence[NextStep] = ()
        self._row = row()
        self.setLayout(self._row)
        self.hide()

    def offer(self, steps: Sequence[NextStep]) -> None:
        if steps == self._steps:
            return  # new buttons would lose the keyboard's focus
        self._steps = steps
        while (item := self._row.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for step in steps:
            self._row.addWidget(button(step.label, step.take))
        self.setVisible(bool(steps))
