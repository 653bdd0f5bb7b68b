"""Adds the launcher entry to the built bundle, then checks that the bundle works away from the checkout."""

import plistlib
import shutil
import sys
from pathlib import Path

from info_plist import WINDOWED_PROGRAM
from smoke import Installed, smoke_test

HERE = Path(__file__).resolve().parent
DIST = HERE.parent / "dist"


def built_bundle() -> Installed:
    folder = DIST / "skills-inspector"
    if sys.platform == "darwin":
        folder = DIST / f"{WINDOWED_PROGRAM}.app"
        info = plistlib.loads((folder / "Contents" / "Info.plist").read_bytes())
        program = folder / "Contents" / "MacOS" / "skills-inspector"
        windowed = program.with_name(info["CFBundleExecutable"])
    elif sys.platform == "win32":
        program = folder / "skills-inspector.exe"
        windowed = folder / f"{WINDOWED_PROGRAM}.exe"
    else:
        program = windowed = folder / "skills-inspector"
    return Installed(folder, program, windowed, (program, "--demo-server", "demo"))


def main() -> None:
    bundle = built_bundle()
    if sys.platform == "linux":
        icon = HERE.parent / "resources" / "skills_inspector_data" / "icons" / "skills-inspector.svg"
        for path in (HERE / "skills-inspector.desktop", HERE / "install-launcher.sh", icon):
            shutil.copy(path, bundle.folder)
    smoke_test(bundle)
    print(f"The bundle is in {bundle.folder}")


if __name__ == "__main__":
    main()
