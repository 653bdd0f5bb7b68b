"""Installs the project as its users do, each time in a new environment, and smoke-tests it.

The wheel contains the working tree, and gets the pinned versions. The git URL has the last commit, and gets
the newest versions, as pipx would.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from smoke import Installed, environment_for, smoke_test

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
SUFFIX = ".exe" if sys.platform == "win32" else ""


def pip(python: str | Path, folder: Path, *words: str | Path) -> None:
    command = [python, "-m", "pip", "--quiet", "--disable-pip-version-check", *words]
    if subprocess.run(command, cwd=folder, env=environment_for(folder), check=False).returncode:
        sys.exit(f"Failed: pip {' '.join(map(str, words))}")


def build_wheel(folder: Path) -> Path:
    pip(sys.executable, folder, "wheel", "--no-deps", ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(folder: Path, *what: str | Path) -> Installed:
    venv.create(folder, with_pip=True, symlinks=sys.platform != "win32")
    python = folder / SCRIPTS / f"python{SUFFIX}"
    program = folder / SCRIPTS / f"skills-inspector{SUFFIX}"
    pip(python, folder, "install", *what)
    return Installed(folder, program, program, (python, "-m", "inspector.demo", "demo"))


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        print("From a wheel:", flush=True)
        smoke_test(install(scratch / "from wheel", "--constraint", HERE / "pins.txt", build_wheel(scratch)))
        print("From a git URL:", flush=True)
        smoke_test(install(scratch / "from git", f"git+{ROOT.as_uri()}"))


if __name__ == "__main__":
    main()
