"""Reads a folder in a commit as a capture, with the same result as if it were checked out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Depth
from inspector.model.settings.target import GitTarget
from inspector.sources.folder import scan_folder
from inspector.sources.git import refs
from inspector.sources.git.commit_tree import CommitTree
from inspector.sources.git.repository import Repository, open_repository
from inspector.sources.git.runner import GitError


def open_commit(target: GitTarget, depth: Depth, blobs: Blobs, checkpoint: Callable[[], None]) -> Capture:
    try:
        repository = open_repository(target.repository, checkpoint)
        commit = _commit_of(target, repository)
        tree = CommitTree(repository, commit)
        folder = _folder_of(target, tree)
        tree.prepare(folder)
        capture = scan_folder(tree, folder, target.name, depth, blobs, checkpoint, target.repository)
        described = replace(refs.describe(repository, [commit])[commit], ref=target.ref)
    except GitError as error:
        raise InputError(f"Cannot read {target.name}: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {target.name}: {error.strerror}.") from error
    address = target.path
    if address.name == uris.SKILL_FILE:
        address = address.parent
    return replace(capture, origin=replace(capture.origin, address=str(address), commit=described))


def _commit_of(target: GitTarget, repository: Repository) -> str:
    commit = repository.resolve(target.ref)
    if commit:
        return commit
    message = f"The repository {target.repository} has no branch, tag or commit `{target.ref}`."
    if repository.resolve(f"origin/{target.ref}"):
        message += f" It has `origin/{target.ref}`."
    elif repository.is_shallow:
        message += " The clone is shallow, so it may have to be fetched first."
    raise InputError(message)


def _folder_of(target: GitTarget, tree: CommitTree) -> Path:
    path = target.absolute_path
    if path.name == uris.SKILL_FILE and tree.is_file(path):
        path = path.parent
    name = path.relative_to(target.repository).as_posix()
    if any(map(tree.is_submodule, (path, *path.parents))):
        raise InputError(f"{name} belongs to a submodule. Give its full path, and a ref of the submodule.")
    if tree.is_file(path):
        raise InputError(f"{name} is a file at `{target.ref}`. Give a folder of skills.")
    if not tree.is_folder(path):
        raise InputError(
            f"The repository {target.repository} has no folder {name} at `{target.ref}`."
            " A path starts at the top of the repository, unless it starts with `./`."
        )
    return tree.real(path)
