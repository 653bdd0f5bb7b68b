"""Sets the project up in .venv and runs it. It needs only Python 3.11 or later.

bootstrap.py demo         open the window on the demo; with no display, verify it in the terminal
bootstrap.py run ARG...   run skills-inspector
bootstrap.py test [ARG]   run the tests
bootstrap.py quick [ARG]  run some tests of every package, in under two minutes
bootstrap.py lint         ruff, mypy and import-linter
bootstrap.py peers        install Chromium and the other servers and hosts that some tests need
bootstrap.py readers      compare the host verdicts with the real hosts, on thousands of servers
bootstrap.py bench        run the benchmarks
bootstrap.py bundle       build the desktop app in dist/, and smoke-test it
bootstrap.py installs     install from a wheel and from a git URL, and smoke-test each
bootstrap.py wheels       check that every supported platform has wheels for all that we need
bootstrap.py windows ...  under Wine: subset, test [ARG], run ARG..., bundle or python ARG...
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import wine
from provisioning import (
    PEERS,
    PYTHON,
    QT_PACKAGES,
    ROOT,
    SCRIPTS,
    VENV,
    X11_PACKAGES,
    install,
    make_environment,
    need_packages,
    run,
    tool,
)

TYPESCRIPT_SDK = (
    "@modelcontextprotocol/client@2.6.0",
    "@modelcontextprotocol/server@2.6.0",
    "@modelcontextprotocol/node@2.1.2",
)
NPM_YAML = "yaml@2.9.1"  # the reference for our parsing of YAML 1.2
COPILOT = "@github/copilot-sdk@1.0.34"  # it ships the runtime, version 1.0.112
NPX_SKILLS = "skills@1.7.4"  # the most used client of a well-known index
NODE = "nodejs=22"  # which that client needs
FAST_AGENT = "fast-agent-mcp==0.10.48"
# Version 3 serves a draft of skills, and version 4 the extension. Each has its own environment.
FASTMCP_3 = "fastmcp==3.4.18"
FASTMCP_4 = "fastmcp==4.2.12"
AGENT_FRAMEWORK = ("agent-framework-core==1.26.0", "mcp==2.4.1")
POWERSHELL = "powershell=7"  # in which the commands that are copied on Windows are tested
OFFICIAL_INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"
PARALLEL = ("-n", "auto", "--maxprocesses", "4")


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


def compile_sources() -> None:
    """As an install does. Where PYTHONDONTWRITEBYTECODE is set, each start would compile them anew."""
    tool("compileall", "-q", "inspector")


def test(*words: str) -> None:
    need_packages(f"{QT_PACKAGES} procps curl git")
    install("dev")
    compile_sources()
    tool("pytest", "-q", *(words or PARALLEL))


def quick(*words: str) -> None:
    test(*PARALLEL, *(ROOT / "tests" / "quick_subset.txt").read_text().split(), *words)


def lint() -> None:
    install("dev")
    tool("ruff", "check")
    tool("ruff", "format", "--check")
    for platform in ("linux", "win32", "darwin"):
        tool("mypy", "--platform", platform, "--cache-dir", f".mypy_cache/{platform}")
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


def pip_install(name: str, *requirements: str) -> None:
    """Install a peer in an environment of its own."""
    make_environment(PEERS / name)
    quietly = ("--quiet", "--disable-pip-version-check")
    run(PEERS / name / SCRIPTS / "python", "-m", "pip", "install", *quietly, *requirements)


def install_hosts() -> None:
    install("dev")
    npm_install(*TYPESCRIPT_SDK, NPM_YAML, COPILOT, NPX_SKILLS)
    folder = PEERS / "fast-agent"
    if not (folder / "pyvenv.cfg").exists():
        run(find_python_312(), "-m", "venv", folder)
    pip_install("fast-agent", FAST_AGENT)
    pip_install("fastmcp4", FASTMCP_4)


def readers(*words: str) -> None:
    install_hosts()
    tool("tests.hosts.sweep", *words)


def is_node_22() -> bool:
    """Or later."""
    return int(subprocess.check_output(["node", "--version"], text=True)[1:].partition(".")[0]) >= 22


def peers() -> None:
    install_hosts()
    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        need_packages("chromium")
    if not shutil.which("nginx"):
        need_packages("nginx")
    if not shutil.which("pwsh") and shutil.which("micromamba") and not (PEERS / "powershell").exists():
        run("micromamba", "create", "-qy", "-p", PEERS / "powershell", "-c", "conda-forge", POWERSHELL)
    if not is_node_22() and shutil.which("micromamba") and not (PEERS / "node").exists():
        run("micromamba", "create", "-qy", "-p", PEERS / "node", "-c", "conda-forge", NODE)
    pip_install("fastmcp", FASTMCP_3)
    pip_install("agent-framework", *AGENT_FRAMEWORK)


def bench(*words: str) -> None:
    need_packages(QT_PACKAGES)
    install("dev")
    npm_install(OFFICIAL_INSPECTOR)
    compile_sources()
    tool("tests.benchmarks.run", *words)


def bundle() -> None:
    need_packages(f"{QT_PACKAGES} {X11_PACKAGES} binutils")
    install("bundle")
    tool("PyInstaller", "--noconfirm", "--log-level=WARN", ROOT / "packaging" / "bundle.spec")
    run(PYTHON, ROOT / "packaging" / "finish_bundle.py")


def installs() -> None:
    need_packages(f"{QT_PACKAGES} {X11_PACKAGES} git")
    install("dev")
    run(PYTHON, ROOT / "packaging" / "installs.py")


def wheels() -> None:
    install("dev")
    run(PYTHON, ROOT / "packaging" / "wheels.py")


def windows(action: str = "", *words: str) -> None:
    test = ("-m", "pytest", "-q", "-rs")
    subset = (ROOT / "tests" / "windows_subset.txt").read_text().split()
    build = ("-m", "PyInstaller", "--noconfirm", "--log-level=WARN", "packaging/bundle.spec")
    commands = {
        "subset": [(*test, "-n", "2", *subset, *words)],
        "test": [(*test, *(words or ("-n", "2")))],
        "run": [("-m", "inspector", *words)],
        "python": [words],
        "bundle": [build, ("packaging/finish_bundle.py",)],
    }
    if action not in commands:
        sys.exit(__doc__)
    install("dev")
    npm_install(*TYPESCRIPT_SDK, NPM_YAML)
    wine.set_up()
    if action not in ("run", "python"):
        os.chdir(ROOT)
    for command in commands[action]:
        wine.run_python(*command)
    if action == "bundle":
        print("This bundle holds stand-ins for parts of Windows. It is for tests; do not ship it.")


COMMANDS = {
    "demo": demo,
    "run": inspect,
    "test": test,
    "quick": quick,
    "lint": lint,
    "peers": peers,
    "readers": readers,
    "bench": bench,
    "bundle": bundle,
    "installs": installs,
    "wheels": wheels,
    "windows": windows,
}

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be running this script
        sys.exit("Skills Inspector needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[sys.argv[1]](*sys.argv[2:])
