"""The page on deployed servers, followed with real SDK servers. Only its addresses are replaced."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.docs.test_guides import blocks_of, is_printed, run_session
from tests.servers.balancer import Balancer
from tests.servers.scripted import skill_md
from tests.support import free_port, write_tree

PAGE = "docs/deployed.md"
SDK_SERVER = Path(__file__).parents[1] / "servers" / "sdk_server.py"


def test_from_ci_to_the_gate(tmp_path, listening, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    blocks = {}
    for language, name, content in blocks_of(PAGE):
        blocks.setdefault(language, []).append((name, content))
    project = tmp_path / "helpdesk"
    old, new = (
        listening(sys.executable, SDK_SERVER, write_tree(folder, {"a/SKILL.md": content}), "streamable-http")
        for folder, content in (
            (tmp_path / "old", skill_md("a")),
            (project / "skills", skill_md("a", "New\n")),
        )
    )
    port = str(free_port())
    with Balancer([old] * 3) as balancer:
        for name, content in (blocks["python"][0], blocks["toml"][0]):
            content = content.replace("3000", port).replace("https://example.com/mcp", balancer.target().url)
            write_tree(project, {name: content.encode()})
        (_, in_ci), *_, (_, gate) = blocks["console"]
        run_session(project, in_ci)

        command, _, shown = gate.removeprefix("$ skills-inspector ").partition("\n")
        words = [sys.executable, "-m", "inspector", *command.split()]
        with subprocess.Popen(
            words, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        ) as process:
            printed = process.stdout.readline()
            balancer.replicas[:2] = [new] * 2
            printed += process.stdout.readline()
            balancer.replicas[2] = new
            printed += process.stdout.read()
        assert process.returncode == 0 and is_printed(shown, printed), printed

    steps = yaml.safe_load(blocks["yaml"][0][1])["steps"]
    commands = [" ".join(["verify", *step["with"].values()]) for step in steps if "with" in step]
    assert commands == [
        session.split("\n")[0].removeprefix("$ skills-inspector ") for session in (in_ci, gate)
    ]
