"""Reads a target that needs no connection: a folder, a commit, or a file such as an archive."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Depth, Found, Kind, Lookup
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.skill_names import with_names_resolved
from inspector.model.settings.target import GitTarget, PathTarget, Target
from inspector.sources.archives.formats import is_archive
from inspector.sources.folder import open_folder
from inspector.sources.listing import is_index_file, open_listing
from inspector.sources.recording.reader import RecordingReader
from inspector.sources.wire.monitor import Monitor
from inspector.store.blobs import TemporaryBlobs
from inspector.store.recordings import is_recording
from inspector.store.snapshots import is_snapshot, open_snapshot


def is_saved_listing(target: Target) -> bool:
    if not isinstance(target, PathTarget) or target.path.name == uris.SKILL_FILE or is_archive(target.path):
        return False
    path = target.path
    try:
        return path.is_file() and not (is_snapshot(path) or is_recording(path) or is_index_file(path))
    except OSError:
        return False


def _open_package(path: Path, depth: Depth, blobs: Blobs, checkpoint: Callable[[], None]) -> Capture:
    from inspector.sources.archives.package import open_package  # slow to import

    return open_package(path, depth, blobs, checkpoint)


def open_source(path: Path, blobs: Blobs, checkpoint: Callable[[], None]) -> Capture:
    """Read the folder or archive that a target is compared with."""
    if is_archive(path):
        return _open_package(path, Depth.FULL, blobs, checkpoint)
    if path.is_file():
        raise InputError(f"The source {path} is neither a folder nor an archive. Choose another (--source).")
    if not path.is_dir():
        raise InputError(f"The source {path} does not exist. Choose another (--source), or use none.")
    return open_folder(path, path.name, Depth.FULL, blobs, checkpoint)


def _read(
    target: PathTarget | GitTarget,
    depth: Depth,
    checkpoint: Callable[[], None],
    recording: RecordingReader | None,
) -> Capture:
    if isinstance(target, GitTarget):
        from inspector.sources.git.open_commit import open_commit  # only a git target needs it

        return open_commit(target, depth, TemporaryBlobs(), checkpoint)
    path = target.path
    try:
        if path.is_dir() or path.name == uris.SKILL_FILE:
            folder = path if path.is_dir() else path.parent
            return open_folder(folder, folder.resolve().name, depth, TemporaryBlobs(), checkpoint)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is neither a folder nor a regular file.")
        if is_index_file(path):
            from inspector.sources.sites.built import open_built_site  # only a site needs it

            return open_built_site(path, depth, checkpoint)
        if is_recording(path):
            recording = recording or RecordingReader(path, Monitor())
            return replace(recording.read(checkpoint), depth=depth)
        if is_snapshot(path):
            return replace(open_snapshot(path), depth=depth)
        if is_archive(path):
            return _open_package(path, depth, TemporaryBlobs(), checkpoint)
        return open_listing(path, target.name, depth)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def open_path(
    target: PathTarget | GitTarget,
    depth: Depth,
    only: tuple[str, ...],
    checkpoint: Callable[[], None],
    recording: RecordingReader | None = None,
) -> Capture:
    """Return the capture of a path. To read only a recording's new lines, pass its previous reader."""
    capture = _read(target, depth, checkpoint, recording)
    if depth is Depth.LISTING and capture.origin.kind is Kind.SERVER:
        bare = (replace(skill, reads={}, directories=(), fresh=None) for skill in capture.skills)
        capture = replace(capture, skills=tuple(bare), probes={})
    return narrowed(capture, only)


def narrowed(capture: Capture, only: tuple[str, ...]) -> Capture:
    """Narrow a capture that has all its target's skills to those that the user named."""
    if not only:
        return capture
    only = with_names_resolved(only, capture.skills)
    known = {uris.canonical(skill.key) for skill in capture.skills}
    unknown = [uri for uri in only if uris.canonical(uri) not in known]
    return replace(
        capture,
        only=only,
        lookups=tuple(Lookup(Found.REQUESTED, Reply("find", {"uri": uri})) for uri in unknown),
    )
