"""Two versions of a file, side by side or unified, for both drift and comparisons."""

from PySide6.QtWidgets import QWidget

from inspector.diff.drawing import draw_row
from inspector.diff.text import ContentDiff, compare_content, count_lines, fold_unchanged
from inspector.gui.widgets.basics import ShortLabel, button, column, container, copy, icon_button, label, row
from inspector.gui.widgets.diff_canvas import DiffCanvas, Outline
from inspector.gui.worker import Latest, Worker
from inspector.model.text import count

_COPIED_ROWS = 5000


def _outline(old: bytes | None, new: bytes | None, context: int) -> Outline:
    diff = compare_content(old, new)
    changed = [index for index, each in enumerate(diff.rows) if each.changed]
    starts = [index for index, before in zip(changed, [-2, *changed], strict=False) if index != before + 1]
    return Outline(
        diff,
        fold_unchanged(diff.rows, context),
        starts,
        frozenset(1000 * index // len(diff.rows) for index in changed),
    )


class DiffView(QWidget):
    def __init__(self, worker: Worker, *, context: int = 3, is_unified: bool = False) -> None:
        super().__init__()
        self._worker = worker
        self._loading = Latest(worker)
        self._context = context
        self._shown: object = None
        self._subject: object = None
        self._is_one_sided = False
        self.canvas = DiffCanvas()
        self.summary = ShortLabel()
        self.note = label(role="muted", wraps=True)
        self.note.setContentsMargins(14, 0, 10, 3)
        self.note.hide()
        self._remark: str | None = None
        self._position = label(role="muted")
        self._titles = ShortLabel("muted"), ShortLabel("muted")
        titles = row(*self._titles, margins=(14, 0, 10, 3), gap=18)
        for title in self._titles:
            titles.setStretchFactor(title, 1)
        self._title_row = container(titles)
        self.unified = button("Unified", self._on_unified, "quiet")
        self.unified.setCheckable(True)
        self.unified.setChecked(is_unified)
        self.canvas.is_unified = is_unified
        self.previous = icon_button("up", "Previous change (Shift+F7)", lambda: self.step(-1))
        self.next = icon_button("down", "Next change (F7)", lambda: self.step(1))
        copying = icon_button("copy", "Copy the changed lines", self._copy)
        tools = row(
            self.summary,
            self._position,
            self.previous,
            self.next,
            self.unified,
            copying,
            margins=(14, 3, 8, 1),
            gap=2,
        )
        self.setLayout(column(tools, self.note, self._title_row, self.canvas))

    def show_diff(
        self,
        subject: object,
        old: bytes | None,
        new: bytes | None,
        titles: tuple[str, str],
        remark: str | None = None,
    ) -> None:
        self._remark = remark
        self._is_one_sided = old is None or new is None
        for title, sign, text, content in zip(self._titles, "-+", titles, (old, new), strict=True):
            title.show_text(f"{sign} {text}")
            title.setVisible(content is not None)
        self._title_row.setVisible(any(titles))
        shown = (subject, old, new)
        if shown != self._shown:
            self._shown = shown
            if subject != self._subject:
                self._show(Outline(ContentDiff("Comparing…"), [], [], frozenset()), keeps_place=False)
            self._loading.start(self._load(subject, old, new))

    def show_message(self, text: str) -> None:
        self._loading.cancel()
        self._shown = None
        self._subject = None
        self._remark = None
        self._title_row.hide()
        self._show(Outline(ContentDiff(text), [], [], frozenset()), keeps_place=False)

    async def _load(self, subject: object, old: bytes | None, new: bytes | None) -> None:
        outline = await self._worker.compute(_outline, old, new, self._context)
        self._show(outline, keeps_place=subject == self._subject)
        self._subject = subject

    def _show(self, outline: Outline, *, keeps_place: bool) -> None:
        self.summary.show_text(outline.diff.summary)
        self.note.setText(" ".join(filter(None, (self._remark, outline.diff.cut))))
        self.note.setVisible(bool(self.note.text()))
        self.unified.setEnabled(not self._is_one_sided)
        self.canvas.is_unified = self.unified.isChecked() or self._is_one_sided
        self.canvas.setAccessibleDescription(outline.diff.summary)
        self.canvas.show_outline(outline, keeps_place=keeps_place)
        self._position.clear()
        for stepper in (self.previous, self.next):
            stepper.setEnabled(bool(outline.starts))

    async def loaded(self) -> None:
        await self._loading.wait()

    def step(self, direction: int) -> None:
        self.canvas.step(direction)
        starts = self.canvas.outline.starts
        if starts:
            self._position.setText(f"{self.canvas.current + 1:,} of {len(starts):,}")

    def _on_unified(self) -> None:
        self.canvas.is_unified = self.unified.isChecked()
        self.canvas.relayout()

    def changed_lines(self) -> list[str]:
        diff = self.canvas.outline.diff
        changed = [each for each in diff.rows if each.changed]
        lines = []
        for each in changed[:_COPIED_ROWS]:
            sides = zip("-+", (each.old, each.new), draw_row(each, is_hex=diff.is_hex), strict=True)
            for sign, line, drawn in sides:
                if line:
                    lines.append(f"{sign}{line.label}: {''.join(piece.text for piece in drawn)}")
        if len(changed) > _COPIED_ROWS:
            lines.append(f"… Not copied: {count(count_lines(changed[_COPIED_ROWS:]), 'more changed line')}.")
        if diff.cut:
            lines.append(f"… {diff.cut}")
        return lines

    def _copy(self) -> None:
        copy("\n".join(self.changed_lines()))
