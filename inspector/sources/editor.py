"""Opens a file of the source folder in a text editor.

The system's own "open" command is never used, since it would run a script or a launcher.
"""

import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.model.command_lines import split_command
from inspector.model.errors import InputError
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.process.launch import launch_of
from inspector.system import native
from inspector.system.launch import CannotStart

EDITOR_VARIABLE = "SKILLS_INSPECTOR_EDITOR"
_LIKE_VS_CODE = ("--goto", "{path}:{line}")
_BY_PLUS = ("+{line}", "{path}")
# Known editors in search order, each with the arguments that open a file at a line.
_EDITORS: dict[str, tuple[str, ...]] = {
    "code": _LIKE_VS_CODE,
    "cursor": _LIKE_VS_CODE,
    "codium": _LIKE_VS_CODE,
    "zed": ("{path}:{line}",),
    "subl": ("{path}:{line}",),
    "kate": ("--line", "{line}", "{path}"),
    "gedit": _BY_PLUS,
    "gnome-text-editor": ("{path}",),
    "xed": _BY_PLUS,
    "mousepad": ("{path}",),
    "gvim": _BY_PLUS,
}


def file_in(folder: Path, relative: str) -> Path:
    """Return the path of a file inside the folder. Raises `InputError` if there is no such file."""
    path = (folder / relative).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise InputError(f"{folder} has no file {relative}.")
    return path


async def open_in_editor(path: Path, line: int) -> None:
    """Open a file at a line. `path` must be absolute, or it may look like an option. Raises `InputError`."""
    editor = next(_editors(), None)
    if editor is None:
        raise InputError(f"No text editor was found. Set {EDITOR_VARIABLE} to your editor's command.")
    forms = _EDITORS.get(Path(editor[0]).stem.lower(), ("{path}",))
    words = (*editor, *(form.format(path=path, line=line) for form in forms))
    try:
        launch = await launch_of(ServerTarget("editor", command=words, inherit_env=True))
        with native.without_bundle_libraries():
            process = subprocess.Popen(
                launch.words,
                env=launch.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                **native.IN_BACKGROUND,
            )
    except (CannotStart, OSError) as error:
        raise InputError(f"The editor could not be started. {error}") from error
    threading.Thread(target=process.wait, daemon=True).start()  # or it would leave a zombie


def _editors() -> Iterator[Sequence[str]]:
    chosen = os.environ.get(EDITOR_VARIABLE, "").strip()
    if chosen:
        yield split_command(chosen)
    # $VISUAL and $EDITOR usually name a terminal editor, so only known graphical ones are used.
    preferred = [(os.environ.get(name, "").split() or [""])[0] for name in ("VISUAL", "EDITOR")]
    for name in (*preferred, *_EDITORS):
        if Path(name).stem.lower() in _EDITORS and (program := native.program_named(name, os.environ)):
            yield [program]
    if native.TEXT_EDITOR:
        yield native.TEXT_EDITOR
