"""Our findings for a site, against what the real `npx skills` lists from it."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from inspector.model.results.findings import Severity
from tests.hosts.site_cases import BROKEN, SOUND
from tests.servers.site import Site, published
from tests.support import PEERS, needs, verify

CLIENT = PEERS / "node_modules" / "skills" / "bin" / "cli.mjs"
GUARD = Path(__file__).parent / "drivers" / "only_one_port.mjs"


@cache
def node():
    program = shutil.which("node", path=PEERS / "node" / "bin") or shutil.which("node")
    version = subprocess.check_output([program, "--version"], text=True) if program else "v0"
    return program if int(version[1:].partition(".")[0]) >= 22 else None


def run_client(site, home):
    """It has no PATH, so it can start no other program."""
    needs(CLIENT.exists() and node(), "skills, with Node 22,")
    env = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(home))
    env |= dict.fromkeys(("DISABLE_TELEMETRY", "DO_NOT_TRACK", "NO_COLOR"), "1")
    env |= {"PATH": "", "SITE_PORT": str(site.server_port), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    command = [node(), "--import", GUARD.as_uri(), CLIENT, "add", site.url, "--list"]
    return subprocess.run(
        command,
        cwd=home,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def offered_by_client(site, home):
    done = run_client(site, home)
    assert done.returncode in (0, 1) and site.requests, done.stderr
    return set(re.findall(r"Skill: (\w+)", done.stdout))


@pytest.mark.parametrize("name", [*SOUND, *BROKEN])
def test_we_flag_exactly_the_skills_that_the_client_drops(name, tmp_path):
    with Site(SOUND.get(name) or BROKEN[name][0]) as site:
        dropped = {"alpha", "beta"} - offered_by_client(site, tmp_path)
        result = verify(site.target())
    flagged = set()
    for finding in result.findings:
        if finding.severity is not Severity.NOTE:
            flagged |= {result.by_key[finding.skill].label.lower()} if finding.skill else {"alpha", "beta"}
    assert flagged == dropped and bool(dropped) == (name in BROKEN)


def test_the_client_can_reach_only_its_site(tmp_path):
    with Site({}) as other, Site(published(url=f"{other.url}/SKILL.md")) as site:
        assert run_client(site, tmp_path).returncode == 99 and not other.requests
