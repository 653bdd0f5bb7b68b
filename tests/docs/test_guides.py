"""The manual's guides, followed step by step: their files are saved, their edits made, their commands run."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.hosts.processes import PEERS, RealHosts, are_installed
from tests.relay.host import relayed
from tests.support import needs, run_cli, write_tree

ROOT = Path(__file__).parents[2]
STATUSES = {"passed": 0, "failed": 1, "incomplete": 3}


def blocks_of(page):
    """Each code block, with its language and the last thing that the text before it has in backticks."""
    named = None
    for token in MarkdownIt().parse((ROOT / page).read_text("utf-8")):
        for child in token.children or ():
            if child.type == "code_inline":
                named = child.content
        if token.type == "fence":
            yield token.info, named, token.content


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert text.count(old) == 1
    file.write_bytes(text.replace(old, new).encode())


def change_files(folder, language, name, content):
    if language == "diff":
        lines = [line[1:] for line in content.splitlines()]
        for old, new in zip(lines[::2], lines[1::2], strict=True):
            edit(folder / name, old, new)
    elif language != "console":
        write_tree(folder, {name: content.encode()})


def is_printed(shown, output):
    """What is shown must be printed, in that order. Only where lines wrap may differ."""
    parts = [re.escape(" ".join(part.split())) for part in re.split("^…$", shown, flags=re.MULTILINE)]
    return re.fullmatch(".*".join(parts), " ".join(output.split()))


def run_session(folder, session):
    for step in session.split("$ skills-inspector ")[1:]:
        command, _, shown = step.partition("\n")
        done = run_cli(*command.split(), cwd=folder)
        printed = done.stderr + done.stdout
        assert is_printed(shown, printed), printed
        verdict = re.search(r"\b(PASSED|FAILED|INCOMPLETE|Passed(?=:))", printed)
        assert done.returncode == (STATUSES[verdict[1].lower()] if verdict else 0)


def session_with(page, words):
    (session,) = (text for language, _, text in blocks_of(page) if language == "console" and words in text)
    return session


@pytest.fixture
def folder(tmp_path):
    needs(shutil.which("node"), "Node")
    return tmp_path / "helpdesk"


@pytest.fixture
def mended(folder):
    """The server as the walk-through leaves it."""
    for block in blocks_of("docs/walk-through.md"):
        change_files(folder, *block)
    return folder / "server.mjs"


def test_the_walk_through(folder):
    for language, name, content in blocks_of("docs/walk-through.md"):
        change_files(folder, language, name, content)
        if language == "console":
            run_session(folder, content)
    written = {"skills-inspector.toml", "skills-baseline.json", "report.html", "report.xml"}
    assert written <= {path.name for path in folder.iterdir()}


def test_the_finished_server_loads_in_copilot(mended):
    needs(are_installed(), "A host")
    with RealHosts(["copilot"]) as hosts:
        outcomes = hosts.load(json.dumps({"command": "node", "args": [str(mended)]}))
    assert outcomes["copilot"]["loaded"] == {"skill://refunds/SKILL.md": {}}


@pytest.mark.parametrize(
    ("option", "sound", "mistaken"),
    [
        ("--config", ', extensions: { "io.modelcontextprotocol/skills": {} }', ""),
        ("--cwd", 'new URL("skills/refunds/SKILL.md", import.meta.url)', '"skills/refunds/SKILL.md"'),
        (
            "--host",
            '"server/discover": () => ({ supportedVersions: ["2026-07-28"],',
            'initialize: () => ({ protocolVersion: "2025-11-25", serverInfo: { name: "a", version: "1" },',
        ),
        ("--strict", '"tools/list": () => ({ tools: [] }),', ""),
    ],
    ids=["declaration", "folder", "era", "tools"],
)
def test_why_a_host_shows_no_skills(folder, mended, option, sound, mistaken):
    config = {"mcpServers": {"helpdesk": {"command": "node", "args": [str(mended)]}}}
    (folder / ".mcp.json").write_text(json.dumps(config))
    edit(mended, sound, mistaken)
    run_session(folder, session_with("docs/no-skills.md", f"verify {option}"))


def test_the_recording_of_a_host_that_shows_no_skills(folder, mended):
    needs((PEERS / "node_modules").is_dir(), "The TypeScript SDK")
    edit(mended, "skills: [skill]", "skills: [skill], nextCursor: null")
    host = ["node", ROOT / "tests/relay/drivers/typescript_sdk.mjs", PEERS, "my-agent"]
    subprocess.run([*host, *relayed(["node", str(mended)], folder / "host.skillsrec")], check=True)
    run_session(folder, session_with("docs/no-skills.md", "verify host.skillsrec"))


def test_the_readme_shows_what_the_demo_prints(tmp_path):
    run_session(tmp_path, session_with("README.md", "verify demo"))
