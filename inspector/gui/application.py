"""Starts the window's process, and shuts it down."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Coroutine, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Any, TypeVar

import qasync
from PySide6.QtCore import QEvent, QPluginLoader, Qt, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from inspector import __version__
from inspector.config.clients import is_config
from inspector.config.project.file import Project, RunSettings
from inspector.gui import theme
from inspector.gui.icons import application_icon
from inspector.gui.shell.window import TITLE, Window
from inspector.inspection.projects import Setup, open_project, project_at
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.settings.target import PathTarget, ServerTarget, Target

T = TypeVar("T")


@frozen
class StartupOptions:
    """What the command line asks the window to open, and how."""

    target: Target | None = None
    given: RunSettings = field(default_factory=RunSettings)  # from the command line; overrides the project
    ignored_rules: frozenset[str] = frozenset()
    only: tuple[str, ...] = ()
    watch: bool = False
    project_file: Path | None = None  # used instead of the nearest project file
    uses_project: bool = True
    uses_baseline: bool = True


def open_window(launch: StartupOptions) -> Window:
    """Show the main window, and start opening the target from the command line."""
    theme.prepare()
    window = Window(launch.given, launch.ignored_rules)
    window.show()
    try:
        if launch.project_file and launch.uses_project:
            window.projects.use(open_project(launch.project_file))
        elif launch.uses_project:
            window.projects.use(project_at(Path.cwd()))
    except InputError as error:
        window.notice.say(str(error))
    target = launch.target
    if isinstance(target, ServerTarget) and target.project_file:
        window.worker.start(_open_if_approved(window, launch, target))
    elif isinstance(target, PathTarget) and is_config(target.path):
        window.worker.start(window.opener.path(target.path))
    elif target:
        _open(window, launch, target)
    else:
        window.worker.start(window.all_targets.restore_place())
    return window


async def _open_if_approved(window: Window, launch: StartupOptions, target: ServerTarget) -> None:
    if await window.projects.ask_approval(target.name):
        _open(window, launch, target)


def _open(window: Window, launch: StartupOptions, target: Target) -> None:
    def setup_for(target: Target, project: Project | None) -> Setup:
        setup = window.projects.setup_for(target, project, is_from_command_line=True)
        if launch.uses_baseline:
            return setup
        return replace(setup, policy=replace(setup.policy, baseline=None))

    opened = window.opener.add(target, launch.only, setup_for)
    window.workspace.navigator.tree.setFocus()
    if launch.watch:  # before verifying, so that a file saved during the first run is noticed
        opened.set_watching(True)
    window.worker.start(opened.verify())


class Application(QApplication):
    """The Qt application, which also queues the files that macOS asks it to open."""

    def __init__(self) -> None:
        # Files from the Finder or the Dock. A file that launches the app arrives before the window exists.
        self.files_to_open: asyncio.Queue[Path] = asyncio.Queue()
        super().__init__(arguments_for_qt(sys.platform, sys.orig_argv[1:]))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.files_to_open.put_nowait(Path(event.file()))
            return True
        return super().event(event)


def arguments_for_qt(platform: str, words: Sequence[str]) -> list[str]:
    """Return the command line arguments that Qt may see.

    macOS sends each argument as a file to open, and Qt ignores only the arguments that it has seen. Options
    are left out, since Qt would act on a server's `--style`. Elsewhere Qt sees none: X11 would publish them.
    """
    arguments = ["skills-inspector"]
    if platform == "darwin":
        arguments += [word.encode(errors="replace").decode() for word in words if not word.startswith("-")]
    return arguments


def missing_x11_library() -> str | None:
    """Return the error if Qt's X11 plugin cannot load. Qt itself would abort and blame libxcb-cursor."""
    default = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    if sys.platform != "linux" or os.environ.get("QT_QPA_PLATFORM", default) != "xcb":
        return None
    plugin = QPluginLoader("platforms/libqxcb")
    if not plugin.fileName() or plugin.load():
        return None
    return plugin.errorString().rpartition(f"{plugin.fileName()}: ")[2]


def make_application() -> Application:
    # Shorten the time that each callback from Qt waits for the worker thread to release the GIL.
    sys.setswitchinterval(0.0005)
    application = Application()
    application.setApplicationName(TITLE)
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("skills-inspector")
    application.setWindowIcon(application_icon())
    # Keep the event loop running after the window closes, so that the servers can be stopped.
    application.setQuitOnLastWindowClosed(False)
    return application


def run_until_done(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Run the loop until the coroutine ends.

    qasync's `run_until_complete` lets other tasks continue after the loop has stopped, where they fail.
    """
    task = loop.create_task(work)
    task.add_done_callback(lambda _: loop.stop())
    # Restart Qt's loop if the system stops it early, as on logout or on Quit in the Dock.
    while not task.done():
        loop.run_forever()
    return task.result()


async def _open_each(window: Window, files: asyncio.Queue[Path]) -> None:
    while True:
        path = await files.get()
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.worker.start(window.opener.path(path))


async def _run_until_closed(application: Application, launch: StartupOptions) -> None:
    window = open_window(launch)
    opening_files = asyncio.create_task(_open_each(window, application.files_to_open))
    closed = asyncio.Event()
    window.closing.connect(closed.set)
    sys.excepthook = lambda _kind, error, _traceback: window.worker.report_internal_error(error)
    loop = asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: loop.call_soon_threadsafe(closed.set))
    # Wake Python regularly, since it handles signals only while Python code is running.
    heartbeat = QTimer(window, interval=200)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    await closed.wait()
    opening_files.cancel()
    window.close()
    await window.shut_down()


def run_window(launch: StartupOptions) -> int:
    # Garbage collection stops the window, so make each pass short, and a full one rare.
    gc.set_threshold(4_000, 1, 700)
    application = make_application()
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        run_until_done(loop, _run_until_closed(application, launch))
    return 0
