"""The versions of a folder to offer for a comparison."""

import os
from collections.abc import Callable
from pathlib import Path

from inspector.model.settings.target import GitTarget
from inspector.model.text import one_line, shorten
from inspector.sources.git import refs
from inspector.sources.git.parse_target import target_at
from inspector.sources.git.repository import Repository, open_repository
from inspector.sources.git.runner import GitError
from inspector.sources.trees import top_of

_MAX_PER_KIND = 10
_SUBJECT_CHARACTERS = 60


def versions_of(folder: Path, checkpoint: Callable[[], None]) -> dict[str, GitTarget]:
    """Return targets by label: HEAD, the newest branches and tags, and recent commits to the folder."""
    folder = Path(os.path.realpath(folder))
    top = top_of(folder)
    if top is None:
        return {}
    try:
        names = _names(open_repository(top, checkpoint), "/".join(folder.relative_to(top).parts))
    except GitError:
        return {}  # the error is shown if the user types a `git:` target
    return {f"{folder.name} at {words}": target_at(ref, folder) for words, ref in names.items()}


def _names(repository: Repository, folder: str) -> dict[str, str]:
    """Return the git refs to offer for a folder, by their labels."""
    names = {}
    head = repository.resolve("HEAD")
    if head and _containing(repository, {"HEAD": head}, folder):
        names["HEAD"] = "HEAD"
    names |= _named(repository, refs.BRANCHES, "branch", folder)
    names |= _named(repository, refs.TAGS, "tag", folder)
    if head:
        names |= _recent(repository, head, folder)
    return names | _named(repository, refs.REMOTE_BRANCHES, "branch", folder)


def _named(repository: Repository, kind: str, word: str, folder: str) -> dict[str, str]:
    containing = _containing(repository, refs.named_commits(repository, kind), folder)
    return {f"{word} {name}": name for name in containing[:_MAX_PER_KIND]}


def _recent(repository: Repository, head: str, folder: str) -> dict[str, str]:
    ids = repository.git.lines("rev-list", f"--max-count={_MAX_PER_KIND}", head, "--", folder or ".")
    described = refs.describe(repository, ids)
    names = {}
    for commit_id in _containing(repository, {each: each for each in ids}, folder):
        commit = described[commit_id]
        subject = shorten(one_line(commit.subject), _SUBJECT_CHARACTERS)
        names[f"{commit.short_id}, {commit.date.astimezone():%Y-%m-%d}: {subject}"] = commit.id[:12]
    return names


def _containing(repository: Repository, commits: dict[str, str], folder: str) -> list[str]:
    """Return the names of the commits that contain the folder."""
    lines = (f"{commit}:{folder}" for commit in commits.values())
    kinds = repository.git.lines("cat-file", "--batch-check=%(objecttype)", stdin=lines)
    return [name for name, kind in zip(commits, kinds, strict=False) if kind == "tree"]
