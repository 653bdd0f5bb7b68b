"""A repository's branches, tags and stashes, and the subjects and dates of commits."""

from collections.abc import Collection
from datetime import UTC, datetime

from inspector.model.evidence.commits import Commit
from inspector.model.text import shorten
from inspector.sources.git.repository import Repository

BRANCHES = "refs/heads"
TAGS = "refs/tags"
REMOTE_BRANCHES = "refs/remotes"

_SUBJECT_CHARACTERS = 200
_LAST_SECOND = 32_503_680_000  # the end of the year 2999; a commit may claim any date


def named_commits(repository: Repository, kind: str) -> dict[str, str]:
    """Return the commit id for each short ref name of one kind, newest first."""
    line_format = (
        "--format=%(refname:short) %(objecttype):%(objectname) %(*objecttype):%(*objectname) %(symref)"
    )
    found = {}
    for line in repository.git.lines("for-each-ref", "--sort=-creatordate", line_format, kind):
        name, direct, tagged, alias_of = line.split(" ")
        for target in (direct, tagged):
            if target.startswith("commit:") and not alias_of:
                found[name] = target.removeprefix("commit:")
    return found


def stashes(repository: Repository) -> dict[str, str]:
    if repository.resolve("refs/stash") is None:
        return {}
    ids = repository.git.lines("rev-list", "--walk-reflogs", "refs/stash", "--")
    return {f"stash@{{{number}}}": commit for number, commit in enumerate(ids)}


def describe(repository: Repository, ids: Collection[str]) -> dict[str, Commit]:
    """Return each commit, with its subject and date, by id."""
    if not ids:
        return {}
    options = ("--no-walk", "--encoding=UTF-8", "--format=%H %ct %s", "--stdin")
    commits = {}
    for line in repository.git.lines("rev-list", *options, stdin=ids):
        if not line.startswith("commit "):
            commit, seconds, subject = line.split(" ", 2)
            commits[commit] = Commit(commit, shorten(subject, _SUBJECT_CHARACTERS), _commit_date(seconds))
    return commits


def _commit_date(seconds: str) -> datetime:
    if not seconds.isdecimal():
        seconds = "0"
    return datetime.fromtimestamp(min(int(seconds), _LAST_SECOND), UTC)
