"""Opens a repository, and finds what kind of clone it is."""

import os
from collections.abc import Callable
from dataclasses import field
from pathlib import Path

from inspector.model.frozen import frozen
from inspector.sources.git.runner import Git, GitRefusal


@frozen
class Repository:
    git: Git  # runs in the repository's root, so paths are relative to the root
    store: Path  # the `.git` folder that all worktrees share
    is_shallow: bool
    config: dict[str, str] = field(repr=False)  # it may contain credentials

    @property
    def is_partial(self) -> bool:
        """Whether this is a partial clone, whose missing objects git would fetch on demand."""
        return any(name.endswith((".promisor", ".partialclone")) for name in self.config)

    @property
    def lfs_objects(self) -> Path:
        """The folder of Git LFS's downloads. A relative `lfs.storage` starts at the `.git` folder."""
        return self.store / (self.config.get("lfs.storage") or "lfs") / "objects"

    def resolve(self, name: str) -> str | None:
        """Return the commit id for a branch, a tag or any other revision, or `None` if there is none."""
        if name.startswith(("-", "^")):
            return None
        try:
            # Two steps, since in a name such as `:/text`, git would read `^{commit}` as part of the name.
            found = self.git.lines("rev-parse", "--verify", "--quiet", name)[0]
            return self.git.lines("rev-parse", "--verify", "--quiet", found + "^{commit}")[0]
        except GitRefusal:
            return None


def open_repository(top: Path, checkpoint: Callable[[], None]) -> Repository:
    """Read a repository's config and layout. Raises `GitError`."""
    git = Git(top, checkpoint)
    answer = git.run("rev-parse", "--is-shallow-repository", "--git-common-dir")
    shallow, _, store = os.fsdecode(answer).removesuffix("\n").partition("\n")
    config = {}
    for setting in git.fields("config", "--list", "-z"):
        name, has_value, value = setting.partition("\n")
        config[name] = value if has_value else "true"
    return Repository(git, top / store, shallow == "true", config)
