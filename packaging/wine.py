"""A Windows Python with Node, git and the pinned wheels, under the Wine 8 of Debian 12."""

import os
import shutil
import subprocess
import sys
import threading
from io import BufferedReader
from pathlib import Path

import windows_git
from provisioning import PEERS, PINS, ROOT, SCRIPTS, VENV, fingerprint, need_packages, run

HOME = VENV / "wine"
WINDOWS_PYTHON = HOME / "python"
VERSION = "3.11"

_PACKAGES = "wine wine64 fonts-dejavu-core gcc-mingw-w64-x86-64-win32"
# Replacements for DLLs that Wine 8 is missing, or aborts in.
_STAND_INS = {
    # The source of random numbers for wheels that are written in Rust.
    "bcryptprimitives": """
        unsigned char SystemFunction036(void *, unsigned long);
        int ProcessPrng(void *into, unsigned long long size) { return SystemFunction036(into, size); }
    """,
    # Qt asks for the colour profile of the screen, and copes with a refusal.
    "mscms": """
        void *OpenColorProfileW() { return 0; }
        void *WcsCreateIccProfile() { return 0; }
        int GetColorProfileFromHandle() { return 0; }
        int CloseColorProfile() { return 0; }
    """,
}


def as_windows_sees(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def environment() -> dict[str, str]:
    folders = (WINDOWS_PYTHON, WINDOWS_PYTHON / "Library" / "bin", windows_git.programs_in(HOME))
    variables = os.environ | {
        "WINEPREFIX": str(HOME / "prefix"),
        "WINEPATH": ";".join(map(as_windows_sees, folders)),
        "WINEDEBUG": "-all",
        # No offer to download .NET or a browser, no debugger that waits after a crash, and our mscms.
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=;mscms=n,b",
        # For file names. The code page of Windows is still 1252.
        "LC_ALL": "C.UTF-8",
        # Wine does not report changes in folders below the one that is watched.
        "WATCHFILES_FORCE_POLLING": "1",
        # Offscreen, Qt has no fonts without it. Wine takes the prefix off.
        "WINEQT_QPA_FONTDIR": as_windows_sees(Path("/usr/share/fonts/truetype/dejavu")),
    }
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # each process would compile every module anew
    return variables


def set_up() -> None:
    if sys.platform != "linux" or not shutil.which("dpkg-query") or not shutil.which("micromamba"):
        sys.exit("This needs Debian 12 on x86-64, and micromamba, which brings the Windows Python.")
    need_packages(_PACKAGES)
    windows_git.build_in(HOME)
    stamp = WINDOWS_PYTHON / "installed"
    wanted = fingerprint(Path(__file__))
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Setting up Windows under Wine; this takes a few minutes, once.", file=sys.stderr)
    _install_python()
    _install_wheels()
    for name, source in _STAND_INS.items():
        compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-x", "c", "-", "-o", WINDOWS_PYTHON / f"{name}.dll"]
        subprocess.run(compiler, input=source, text=True, check=True)
    _quietly("wineboot", "--init")
    _quietly("wine", "winecfg", "-v", "win10")  # or it claims to be Windows 7
    stamp.write_text(wanted)


def _install_python() -> None:
    shutil.rmtree(WINDOWS_PYTHON, ignore_errors=True)
    # Qt needs an icuuc.dll in order to load. Windows has one, and Wine does not.
    packages = (f"python={VERSION}", "nodejs=22", "icu")
    run(
        "micromamba",
        "create",
        "-qy",
        "-p",
        WINDOWS_PYTHON,
        "--platform=win-64",
        "-c",
        "conda-forge",
        *packages,
    )
    # These are laid out for Linux, and to Wine `lib` and `Lib` are one name.
    for folder in ("lib", "bin"):
        shutil.rmtree(WINDOWS_PYTHON / folder, ignore_errors=True)
    (WINDOWS_PYTHON / "peers").mkdir()
    (WINDOWS_PYTHON / "peers" / "node_modules").symlink_to(PEERS / "node_modules")


def _install_wheels() -> None:
    """Install the wheels with uv, since pip would leave out what only Windows needs."""
    site = WINDOWS_PYTHON / "Lib" / "site-packages"
    run(
        *(VENV / SCRIPTS / "uv", "pip", "install", "--quiet", "--only-binary=:all:", f"--target={site}"),
        *(f"--python={sys.executable}", f"--python-version={VERSION}", "--python-platform=windows"),
        *("-c", PINS, "-r", ROOT / "pyproject.toml", "--extra=dev", "--extra=bundle"),
    )
    sources = [as_windows_sees(ROOT), as_windows_sees(ROOT / "resources")]
    (site / "skills_inspector.pth").write_text("\n".join(sources))


def _quietly(*command: str) -> int:
    nowhere = subprocess.DEVNULL
    ended = subprocess.run(
        command, env=environment(), stdin=nowhere, stdout=nowhere, stderr=nowhere, check=False
    )
    return ended.returncode


def run_python(*words: str) -> None:
    # Wine's services would inherit the pipes below from the first program, and keep them open.
    if _quietly("wineserver", "--persistent=10") == 0:
        _quietly("wine", "wineboot")
    # Python does not start with a Linux file as its output.
    with subprocess.Popen(
        ["wine", WINDOWS_PYTHON / "python.exe", *words],
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as python:
        errors = threading.Thread(target=_copy, args=(python.stderr, sys.stderr.fileno()))
        errors.start()
        _copy(python.stdout, sys.stdout.fileno())
        errors.join()
    if python.returncode:
        sys.exit(python.returncode)


def _copy(source: BufferedReader, descriptor: int) -> None:
    while chunk := source.read1():
        os.write(descriptor, chunk)
