# PyInstaller's recipe. `bootstrap.py bundle` runs it.
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules, copy_metadata

sys.path.insert(0, SPECPATH)
from info_plist import WINDOWED_PROGRAM, info_plist, minimum_system

root = Path(SPECPATH).parent
data = root / "resources" / "skills_inspector_data"
icon = str(data / "icons" / "skills-inspector.png")

analysis = Analysis(
    [str(root / "packaging" / "launcher.py")],
    pathex=[str(root), str(root / "resources")],
    datas=[
        (str(data), "skills_inspector_data"),
        (str(root / "docs"), "skills_inspector_data/manual"),
        *copy_metadata("mcp", recursive=True),
    ],
    # Renderers, the HTTP transport and the sign-in are imported by name.
    hiddenimports=[*collect_submodules("inspector"), "skills_inspector_data"],
    runtime_hooks=[str(root / "packaging" / "relay_first.py")],
    excludes=["tkinter", "pytest", "mypy", "hypothesis", "setuptools", "PySide6.QtQml", "PySide6.QtQuick"],
)
modules = PYZ(analysis.pure)


def program(name, *, console):
    own_icon = None if sys.platform == "linux" else icon
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=own_icon)


# Windows and macOS need a second program that opens no console, to start from the desktop.
# Their file names ignore case, so the two differ by more.
programs = [] if sys.platform == "linux" else [program(WINDOWED_PROGRAM, console=False)]
programs.append(program("skills-inspector", console=True))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="skills-inspector")
if sys.platform == "darwin":
    minimum = minimum_system(distributions(), str(sysconfig.get_config_var("MACOSX_DEPLOYMENT_TARGET")))
    BUNDLE(folder, name=f"{WINDOWED_PROGRAM}.app", icon=icon, info_plist=info_plist(minimum))
