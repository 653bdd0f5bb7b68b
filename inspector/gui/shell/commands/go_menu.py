"""The Go menu: finding, searching, going back, zooming, and opening a file in an editor."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QMouseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from inspector.gui.search.find_bar import FindBar, selected_text
from inspector.gui.search.go_to import GoTo
from inspector.gui.shell.actions import SEPARATOR, Action, Menu
from inspector.gui.shell.pages import Pages
from inspector.gui.shell.preferences import Preferences
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.worker import Worker
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.settings.target import PathTarget
from inspector.sources.editor import file_in, open_in_editor

_ZOOMS = (70, 80, 90, 100, 110, 125, 150, 175, 200, 250)


class GoCommands(QObject):
    def __init__(
        self,
        window: QMainWindow,
        pages: Pages,
        worker: Worker,
        preferences: Preferences,
        commands: Callable[[], Sequence[QAction]],
    ) -> None:
        super().__init__(window)
        self._window = window
        self._pages = pages
        self._space = pages.workspace
        self._worker = worker
        self._preferences = preferences
        self._commands = commands
        self.find_bar = FindBar(self._part_in_front)
        self.go_to = GoTo(window, worker)
        self.go_to.chosen.connect(self._show_place)
        self._space.detail.preview.reading.page.zoom_wanted.connect(self._step_zoom)
        self._zoom = 100
        saved = preferences.text("zoom")
        if saved.isdecimal() and int(saved) in _ZOOMS:
            self._set_zoom(int(saved))

    def menu(self) -> Menu:
        space = self._space
        history = space.back_forward

        def has_page() -> bool:
            return not self._pages.is_at_home

        return [
            Action("back", "Back", partial(self._navigate, -1), "Alt+Left", lambda: history.behind),
            Action("forward", "Forward", partial(self._navigate, 1), "Alt+Right", lambda: history.ahead),
            SEPARATOR,
            Action("go-to", "Go to Skill, File or Command…", self._go_to, "Ctrl+P"),
            Action("run-command", "Run a Command…", partial(self._go_to, ">"), "Ctrl+Shift+P"),
            SEPARATOR,
            Action("find", "Find", self._find, "Ctrl+F", has_page),
            Action("find-next", "Find Next", partial(self.find_bar.step, 1), "F3", has_page),
            Action("find-previous", "Find Previous", partial(self.find_bar.step, -1), "Shift+F3", has_page),
            Action("search", "Search in All Skills", self._search, "Ctrl+Shift+F", lambda: space.current),
            Action("filter", "Filter the Tree", self._filter, "Ctrl+Shift+L", lambda: space.current),
            SEPARATOR,
            Action("editor", "Open in Editor", self._open_in_editor, "Ctrl+Shift+J", self._on_disk),
        ]

    def zoom_menu(self) -> Menu:
        return [
            SEPARATOR,
            Action("zoom-in", "Zoom In", partial(self._step_zoom, 1), "Ctrl+=; Ctrl++"),
            Action("zoom-out", "Zoom Out", partial(self._step_zoom, -1), "Ctrl+-"),
            Action("zoom-reset", "Actual Size", partial(self._step_zoom, 0), "Ctrl+0"),
        ]

    def follow_mouse_buttons(self) -> None:
        """Handle the mouse's Back and Forward buttons on the native window, which gets presses first."""
        handle = self._window.windowHandle()
        if handle:
            handle.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent):
            return False
        direction = {Qt.MouseButton.BackButton: -1, Qt.MouseButton.ForwardButton: 1}.get(event.button())
        if direction and event.type() is QEvent.Type.MouseButtonPress:
            self._navigate(direction)
        return direction is not None

    def _navigate(self, direction: int) -> None:
        if self._pages.currentWidget() is self._space:
            self._space.go_back_or_forward(direction)
        elif direction < 0:
            self._pages.show_workspace()

    def _part_in_front(self) -> QWidget:
        if self._pages.currentWidget() is not self._space:
            return self._pages
        if self._space.is_traffic_large:
            return self._space.panes
        return self._space.detail

    def _find(self) -> None:
        """Open the find bar, or the traffic search if the list of exchanges has the focus."""
        traffic = self._space.traffic
        if QApplication.focusWidget() in (traffic.table, traffic.filter):
            traffic.filter.setFocus()
            traffic.filter.selectAll()
        else:
            self.find_bar.begin()

    def _search(self) -> None:
        start = selected_text()
        self._pages.show_workspace()
        self._space.show_search(start)

    def _filter(self) -> None:
        self._pages.show_workspace()
        self._space.show_tree()
        self._space.navigator.filter.setFocus()
        self._space.navigator.filter.selectAll()

    def _go_to(self, text: str = "") -> None:
        self.go_to.begin(self._space.targets, self._commands(), text)

    def _show_place(self, place: TreeSelection) -> None:
        self._pages.show_workspace()
        self._space.select(place)
        self._space.detail.focus_content()

    def _on_disk(self) -> tuple[Path, str] | None:
        """Return the folder that has the selected file, and the file's path in it."""
        place = self._space.place
        if place is None or place.skill is None:
            return None
        file = place.shown_file
        opened = place.opened
        source = opened.state.source_folder
        if file and file.disk and file.disk.stamp and source and source.is_dir():
            return source, file.disk.path
        if file and isinstance(opened.target, PathTarget) and opened.target.path.is_dir():
            return opened.target.path, folder_path(place.skill.skill) + file.path
        return None

    async def _open_in_editor(self) -> None:
        on_disk = self._on_disk()
        if on_disk:
            await self._worker.call(open_in_editor(file_in(*on_disk), self._space.detail.line_in_view()))

    def _step_zoom(self, direction: int) -> None:
        """Zoom in (1), zoom out (-1), or reset (0)."""
        zoom = 100
        if direction:
            zoom = _ZOOMS[min(max(_ZOOMS.index(self._zoom) + direction, 0), len(_ZOOMS) - 1)]
        self._set_zoom(zoom)
        self._preferences.save("zoom", str(zoom))

    def _set_zoom(self, percent: int) -> None:
        self._zoom = percent
        self._space.detail.set_zoom(percent / 100)
