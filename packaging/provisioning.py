"""Installs what the commands of bootstrap.py need: Debian's packages, and the project in .venv."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PEERS = VENV / "peers"
PINS = ROOT / "packaging" / "pins.txt"
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
PYTHON = VENV / SCRIPTS / "python"

# Without these, Qt aborts.
QT_PACKAGES = """libegl1 libgl1 libx11-6 libdbus-1-3 libfontconfig1 libfreetype6 libglib2.0-0 libxkbcommon0
    fonts-dejavu-core"""
X11_PACKAGES = """libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1
    libxcb-randr0 libxcb-render-util0 libxcb-render0 libxcb-shape0 libxcb-shm0 libxcb-sync1 libxcb-util1
    libxcb-xfixes0 libxcb-xkb1"""


def run(*command: object) -> None:
    if status := subprocess.run([str(word) for word in command], check=False).returncode:
        sys.exit(status)


def tool(*words: object) -> None:
    os.chdir(ROOT)
    run(PYTHON, "-m", *words)


def need_packages(names: str) -> None:
    """On Debian and Ubuntu, install the missing packages, or print the command that does."""
    if not shutil.which("dpkg-query"):
        return
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package}\n"]
    lines = set(subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines())
    missing = [name for name in names.split() if not {f"installed {name}", f"installed {name}t64"} & lines]
    if not missing:
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    if os.geteuid() != 0:
        sys.exit(
            "Install these first, then run this again:\n\n  sudo"
            f" apt-get update && sudo {shlex.join(install)}"
        )
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update", "-qq")
    run(*install, "-qq")


def make_environment(folder: Path) -> None:
    try:
        import ensurepip  # noqa: F401 - Debian ships it apart from Python
    except ImportError:
        need_packages(f"python3.{sys.version_info.minor}-venv")
    if not (folder / "pyvenv.cfg").exists():
        run(sys.executable, "-m", "venv", folder)


def fingerprint(*more: Path) -> str:
    """Return a value that changes when something has to be installed again."""
    files = (PINS, ROOT / "pyproject.toml", *more)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def install(extra: str = "") -> None:
    wanted = fingerprint()
    stamp = VENV / f"installed-{extra or 'app'}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv; this takes a minute, once.", file=sys.stderr)
    make_environment(VENV)
    project = f"{ROOT}[{extra}]" if extra else ROOT
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-c", PINS, "-e", project)
    stamp.write_text(wanted)
