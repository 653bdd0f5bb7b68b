"""Shorthands for driving the engine and the command line."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from inspector.inspection.session import Session, inspect_once
from inspector.inspection.side_by_side import verify_side_by_side
from inspector.model.evidence.capture import Capture, Depth, Kind, Origin, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read, Reply
from inspector.model.results.findings import unfolded
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.store.blobs import TemporaryBlobs
from tests.platforms import IS_WINDOWS, IS_WINE
from tests.servers.scripted import digest

PEERS = Path(sys.prefix) / "peers"  # what `bootstrap.py peers` installs


def verify(target, *, only=(), **policy):
    return asyncio.run(inspect_once(target, Depth.FULL, Policy(**policy), only=tuple(only)))


def verify_together(*targets, monitor=lambda target: None, then=None, **policy):
    """Verify the targets in one run, and return their results. `then` gets the open sessions."""

    async def run():
        sessions = [Session(target, Policy(**policy), monitor(target)) for target in targets]
        try:
            results = await verify_side_by_side(sessions, asyncio.Event())
            if then:
                await then(sessions)
            return results
        finally:
            await asyncio.gather(*(session.close() for session in sessions))

    return asyncio.run(run())


def browse(target, **policy):
    return asyncio.run(inspect_once(target, Depth.LISTING, Policy(**policy)))


def rules(result):
    return sorted({finding.rule for finding in unfolded(result.findings)})


def finding(result, rule):
    """The only finding of this rule."""
    found = [finding for finding in unfolded(result.findings) if finding.rule == rule]
    assert len(found) == 1, [(finding.rule, finding.message) for finding in result.findings]
    return found[0]


def arguments(target):
    """A server target as it is typed at the end of a command line."""
    return [target.url] if target.url else ["--", *target.command]


def gated(server, marker):
    """A stdio server that exits at once while the file `marker` exists."""
    return ServerTarget("gate", command=(*server.stdio().command, str(marker)))


def preceded_by(code, command):
    """A command that runs some Python first, which may use `os`, `sys` and `time`."""
    script = f"import os, subprocess, sys, time; {code}; sys.exit(subprocess.call({list(command)!r}))"
    return (sys.executable, "-S", "-c", script)


def run_cli(*words, **options):
    command = [sys.executable, "-m", "inspector", *map(str, words)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, check=False, **options
    )


def cause(result, rule="digest-mismatch"):
    """The name of the only such finding's cause, and whether it is proven."""
    found = finding(result, rule).cause
    return found and (found.name, found.proven)


def statuses(result):
    return {file.uri.partition("://")[2]: str(file.status) for skill in result.skills for file in skill.files}


def write_tree(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


def one_file_capture(listed, served):
    """A skill whose only file is listed with one content and served with another."""
    blobs, uri = TemporaryBlobs(), "skill://a/file.txt"
    row = {"uri": uri, "digest": digest(listed), "size": len(listed)}
    entry = Entry.of({"uri": "skill://a/SKILL.md", "resources": [row]})
    read = Read(Reply("resources/read", {"uri": uri}), blobs.put(served), len(served))
    return Capture(Origin(Kind.SERVER, "a", "a"), blobs, skills=(Skill(entry.uri, entry, reads={uri: read}),))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition did not come true."
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def peer_python(name):
    if IS_WINDOWS:
        return PEERS / name / "Scripts" / "python.exe"
    return PEERS / name / "bin" / "python"


def needs(is_there, what):
    """CI installs everything, so there nothing is skipped."""
    if is_there:
        return
    if IS_WINE:
        pytest.skip(f"Not under Wine: {what} is not installed there")
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")
