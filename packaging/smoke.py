"""Checks that an installed Skills Inspector works away from the checkout."""

import contextlib
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_VERIFIED_FILES = 14
DEMO_HEADLINE = "4 of 9 skills fail"
_TIMEOUT = 300  # seconds, for any one step


class Installed(NamedTuple):
    folder: Path  # the whole installation
    program: Path
    windowed_program: Path
    demo_server: tuple[str | Path, ...]


def check(condition: object, what: str, output: str = "") -> None:
    if not condition:
        sys.exit(f"Smoke test failed: {what}\n{output}")
    print(f"ok: {what}", flush=True)


def environment_for(home: Path) -> dict[str, str]:
    environment = os.environ | {"SKILLS_INSPECTOR_HOME": str(home)}
    environment.pop("PYTHONPATH", None)  # it may lead to the checkout
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & environment.keys():
        environment["QT_QPA_PLATFORM"] = "offscreen"
    return environment


def run(home: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=home,
        env=environment_for(home),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TIMEOUT,
        check=False,
    )


def check_demo(app: Installed, home: Path) -> None:
    outputs = [word for name in ("r.json", "r.html", "r.md", "r.xml", "r.sarif") for word in ("-o", name)]
    done = run(home, app.program, "verify", "demo", *outputs)
    output = done.stdout + done.stderr
    check(done.returncode == 1 and DEMO_HEADLINE in output, "the demo is verified", output)
    check(DEMO_HEADLINE in (home / "r.html").read_text("utf-8"), "reports are written")


def check_http(app: Installed, home: Path) -> None:
    """Check that the HTTP transport and relay load, by connecting to a port that nothing listens on."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"
    done = run(home, app.program, "list", "--format=json", url)
    check("refused" in json.loads(done.stdout)["findings"][0]["message"], "HTTP works", done.stdout)
    command = (app.program, "relay", "--listen", "0", url)
    with subprocess.Popen(
        command, env=environment_for(home), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as relay:
        try:
            assert relay.stdout
            done = run(home, app.program, "list", "--format=json", relay.stdout.readline().strip())
        finally:
            relay.terminate()
    check("Skills Inspector relay" in done.stdout, "the HTTP relay answers", done.stdout + done.stderr)


def check_project(app: Installed, home: Path) -> None:
    skill = home / "skills" / "greet"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_bytes(b"---\nname: greet\ndescription: Use it to greet.\n---\nSay hello.\n")
    written = run(home, app.program, "init", "skills")
    done = run(home, app.program, "verify", "--project", "skills-inspector.toml", "skills")
    output = written.stderr + done.stdout + done.stderr
    check(done.returncode == 0, "a project file is written and read", output)


def check_relay(app: Installed, home: Path) -> None:
    relay = (app.program, "relay", "--record", home / "host.skillsrec", "--", *app.demo_server)
    done = run(home, app.program, "verify", "--no-second-look", "--", *relay)
    check(DEMO_HEADLINE in done.stdout, "the relay passes the demo on", done.stdout + done.stderr)
    done = run(home, app.program, "verify", "host.skillsrec")
    check(
        f"{_VERIFIED_FILES} verified" in done.stdout, "its recording is verified", done.stdout + done.stderr
    )
    if sys.platform == "linux":
        # The relay's child prints what its parent has loaded. A host waits for all of that.
        loaded = run(home, app.program, "relay", "--", "sh", "-c", "cat /proc/$PPID/maps").stdout
        check("python" in loaded and "Qt6" not in loaded, "the relay loads no Qt", loaded)


def window_summary(home: Path) -> str:
    """Return the summaries in the window's history, which it writes only when a run has finished."""
    for path in home.glob("history/*.sqlite"):
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as history:
            return "".join(summary for (summary,) in history.execute("SELECT summary FROM captures"))
    return ""


def check_window(app: Installed, home: Path) -> None:
    log = home / "stderr.txt"
    command = [app.windowed_program, "open", "demo"]
    with (
        log.open("wb") as stderr,
        subprocess.Popen(command, cwd=home, env=environment_for(home), stderr=stderr) as window,
    ):
        deadline = time.monotonic() + _TIMEOUT
        while not window_summary(home) and window.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
        window.terminate()
    errors = log.read_text("utf-8", errors="replace")
    errors += "".join(path.read_text("utf-8") for path in home.glob("logs/*"))
    check(DEMO_HEADLINE in window_summary(home), "the window opens and verifies the demo", errors)
    check("Traceback" not in errors, "the window raised nothing", errors)


def check_manual(app: Installed) -> None:
    pages = list(app.folder.glob("**/skills_inspector_data/manual/*.md"))
    pictures = list(app.folder.glob("**/skills_inspector_data/manual/images/*.png"))
    check(pages and pictures, "the manual is there, with its pictures")


def smoke_test(app: Installed) -> None:
    check_manual(app)
    for step in (check_demo, check_http, check_project, check_relay, check_window):
        # On Windows, a server may outlive the window by a moment, and lock the folder.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            step(app, Path(home))
