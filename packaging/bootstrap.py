"""Sets the project up in .venv and runs it. It needs only Python 3.11 or later.

bootstrap.py demo         open the window on the demo; with no display, verify it in the terminal
bootstrap.py run ARG...   run skills-inspector
bootstrap.py test [ARG]   run the tests
bootstrap.py lint         ruff, mypy and import-linter
bootstrap.py peers        install Chromium and the other servers and readers that some tests need
bootstrap.py readers      compare the host verdicts with the real readers, on thousands of servers
bootstrap.py bench        run the benchmarks
bootstrap.py bundle       build the desktop app in dist/, and smoke-test it
"""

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
TYPESCRIPT_SDK = (
    "@modelcontextprotocol/client@2.6.0",
    "@modelcontextprotocol/server@2.6.0",
    "@modelcontextprotocol/node@2.1.2",
)
NPM_YAML = "yaml@2.9.1"  # what our reading of YAML 1.2 is held to
FAST_AGENT = "fast-agent-mcp==0.10.48"
OFFICIAL_INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"


def run(*command: object) -> None:
    if status := subprocess.run([str(word) for word in command], check=False).returncode:
        sys.exit(status)


def tool(*words: object) -> None:
    os.chdir(ROOT)
    run(PYTHON, "-m", *words)


def need_packages(names: str) -> None:
    """On Debian and Ubuntu, installs what is missing, or prints the line that does."""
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


def install(extra: str = "") -> None:
    wanted = hashlib.sha256(PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{extra or 'app'}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv; this takes a minute, once.", file=sys.stderr)
    make_environment(VENV)
    project = f"{ROOT}[{extra}]" if extra else ROOT
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-c", PINS, "-e", project)
    stamp.write_text(wanted)


def has_display() -> bool:
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, variables))


def inspect(*words: str) -> None:
    if has_display() and words[:1] in ((), ("open",)):
        need_packages(f"{QT_PACKAGES} {X11_PACKAGES}")
    install()
    command = [str(VENV / SCRIPTS / "skills-inspector"), *words]
    if sys.platform == "win32":
        run(*command)
    else:
        os.execv(command[0], command)


def demo() -> None:
    if has_display():
        inspect("open", "demo")
        return
    install()
    print("There is no display, so the demo is verified here. It is broken on purpose.\n", flush=True)
    status = subprocess.run([PYTHON, "-m", "inspector", "verify", "demo"], check=False).returncode
    sys.exit(0 if status == 1 else status or 1)


def test(*words: str) -> None:
    need_packages(f"{QT_PACKAGES} procps")
    install("dev")
    tool("pytest", "-q", *(words or ("-n", "auto", "--maxprocesses", "4")))


def lint() -> None:
    install("dev")
    tool("ruff", "check")
    tool("ruff", "format", "--check")
    tool("mypy")
    run(VENV / SCRIPTS / "lint-imports")


def npm_install(*packages: str) -> None:
    if not shutil.which("npm"):
        need_packages("npm")
    PEERS.mkdir(parents=True, exist_ok=True)
    quietly = ("--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error")
    run(shutil.which("npm") or "npm", "install", "--prefix", PEERS, *quietly, *packages)


def is_python_312(python: object) -> bool:
    """Or later. A shim of pyenv is on the PATH even for a version that it will not run."""
    check = [str(python), "-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 12))"]
    return subprocess.run(check, capture_output=True, check=False).returncode == 0


def find_python_312() -> object:
    on_path = [shutil.which(f"python3.{minor}") for minor in range(12, 16)]
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in (sys.executable, *on_path, *sorted(pyenv.glob("versions/3.*/bin/python"))):
        if python and is_python_312(python):
            return python
    if shutil.which("uv"):
        run("uv", "python", "install", "3.12")
        return subprocess.check_output(["uv", "python", "find", "--system", "3.12"], text=True).strip()
    if shutil.which("micromamba"):
        run("micromamba", "create", "-qy", "-p", PEERS / "python", "-c", "conda-forge", "python=3.12")
        return PEERS / "python" / "bin" / "python"
    sys.exit("fast-agent needs Python 3.12 or later. Install one, or uv or micromamba, and run this again.")


def install_readers() -> None:
    install("dev")
    npm_install(*TYPESCRIPT_SDK, NPM_YAML)
    folder = PEERS / "fast-agent"
    if not (folder / "pyvenv.cfg").exists():
        run(find_python_312(), "-m", "venv", folder)
    run(
        folder / SCRIPTS / "python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        FAST_AGENT,
    )


def readers(*words: str) -> None:
    install_readers()
    tool("tests.readers.sweep", *words)


def peers() -> None:
    install_readers()
    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        need_packages("chromium")
    # FastMCP 3 needs an older `mcp` than ours.
    make_environment(PEERS / "fastmcp")
    run(PEERS / "fastmcp" / SCRIPTS / "python", "-m", "pip", "install", "--quiet", "fastmcp==3.4.18")


def bench(*words: str) -> None:
    need_packages(QT_PACKAGES)
    install("dev")
    npm_install(OFFICIAL_INSPECTOR)
    tool("tests.benchmarks.run", *words)


def bundle() -> None:
    need_packages(f"{QT_PACKAGES} {X11_PACKAGES} binutils")
    install("bundle")
    tool("PyInstaller", "--noconfirm", "--log-level=WARN", ROOT / "packaging" / "bundle.spec")
    run(PYTHON, ROOT / "packaging" / "finish_bundle.py")


COMMANDS = {
    "demo": demo,
    "run": inspect,
    "test": test,
    "lint": lint,
    "peers": peers,
    "readers": readers,
    "bench": bench,
    "bundle": bundle,
}

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be running this script
        sys.exit("Skills Inspector needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[sys.argv[1]](*sys.argv[2:])
