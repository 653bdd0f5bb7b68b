"""Git repositories for tests, made by git itself."""

import asyncio
import os
import shutil
import subprocess

import pytest

from inspector.inspection.session import inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from tests.platforms import IS_WINE
from tests.support import write_tree

_PLAIN = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "Author",
    "GIT_COMMITTER_EMAIL": "author@example.com",
}
FIRST_SECOND = 1_700_000_000
# In each repository's own config, since the product also reads the machine's, where Windows has CRLF.
_LINE_ENDINGS = ("core.autocrlf=false", "core.eol=lf")


class Repo:
    """Its skills are in the folder `skills`, and each command happens a minute after the one before."""

    def __init__(self, top, *options):
        self.top = top
        self.skills = top / "skills"
        self._second = FIRST_SECOND
        if not top.exists():
            top.mkdir(parents=True)
            self.git("init", "--initial-branch=main", *options)
            with (top / ".git/config").open("a", encoding="utf-8") as config:
                config.writelines(f"[core]\n{each.removeprefix('core.')}\n" for each in _LINE_ENDINGS)

    def git(self, *words, given=None):
        self._second += 60
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self._second} +0000")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        ended = subprocess.run(
            ["git", *map(str, words)],
            cwd=self.top,
            env=inherited | _PLAIN | dates,
            input=given,
            capture_output=True,
            check=False,
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.decode().strip()

    def write(self, files):
        write_tree(self.skills, files)

    def commit(self, files=None, subject="Edit"):
        """Gives the commit's id."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def remove(self):
        for file in self.top.rglob("*"):
            file.chmod(0o700)  # git's objects are read-only, and Windows deletes no such file
        shutil.rmtree(self.top)

    def clone(self, top, *options):
        if IS_WINE:
            pytest.skip("Not under Wine: its git has no sh, which a clone needs")
        self.git("config", "uploadpack.allowFilter", "true")
        settings = [f"--config={each}" for each in _LINE_ENDINGS]
        self.git("clone", *settings, *options, self.top.as_uri(), top)
        return Repo(top)


def verify_against(server, folder, depth=Depth.FULL, **options):
    target = server.http(looks_again=False)
    return asyncio.run(inspect_once(target, depth, Policy(), source_folder=folder, **options))
