"""Opens whichever kind of target a path is."""

from collections.abc import Callable
from dataclasses import replace

from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Depth, Found, Kind, Lookup
from inspector.model.evidence.replies import Reply
from inspector.model.target import GitTarget, PathTarget, Target
from inspector.sources.folder import open_folder
from inspector.sources.listing import open_listing
from inspector.sources.recording.reader import RecordingReader
from inspector.sources.wire.monitor import Monitor
from inspector.store.blobs import TemporaryBlobs
from inspector.store.recordings import is_recording
from inspector.store.snapshots import is_snapshot, open_snapshot


def is_saved_listing(target: Target) -> bool:
    try:
        return isinstance(target, PathTarget) and target.path.is_file() and not _is_other_file(target)
    except OSError:
        return False


def _is_other_file(target: PathTarget) -> bool:
    return target.path.name == uris.SKILL_FILE or is_snapshot(target.path) or is_recording(target.path)


def _read(
    target: PathTarget | GitTarget,
    depth: Depth,
    checkpoint: Callable[[], None],
    recording: RecordingReader | None,
) -> Capture:
    if isinstance(target, GitTarget):
        from inspector.sources.git.open_commit import open_commit

        return open_commit(target, depth, TemporaryBlobs(), checkpoint)
    path = target.path
    try:
        if path.is_dir():
            capture = open_folder(path, path.resolve().name, depth, TemporaryBlobs(), checkpoint)
        elif path.name == uris.SKILL_FILE:
            folder = path.parent
            capture = open_folder(folder, folder.resolve().name, depth, TemporaryBlobs(), checkpoint)
        elif path.exists() and not path.is_file():
            raise InputError(f"{path} is neither a folder nor an ordinary file.")
        elif is_recording(path):
            recording = recording or RecordingReader(path, Monitor())
            capture = replace(recording.read(checkpoint), depth=depth)
        elif is_snapshot(path):
            capture = replace(open_snapshot(path), depth=depth)
        else:
            capture = open_listing(path, target.name, depth)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return capture


def open_path(
    target: PathTarget | GitTarget,
    depth: Depth,
    only: tuple[str, ...],
    checkpoint: Callable[[], None],
    recording: RecordingReader | None = None,
) -> Capture:
    """`recording` has read the path before, if it is a recording, and reads only what is new."""
    capture = _read(target, depth, checkpoint, recording)
    if depth is Depth.LISTING and capture.origin.kind is Kind.SERVER:
        bare = (replace(skill, reads={}, directories=(), fresh=None) for skill in capture.skills)
        capture = replace(capture, skills=tuple(bare), probes={})
    if not only:
        return capture
    known = {uris.canonical(skill.key) for skill in capture.skills}
    unknown = [uri for uri in only if uris.canonical(uri) not in known]
    return replace(
        capture,
        only=only,
        lookups=tuple(Lookup(Found.REQUESTED, Reply("find", {"uri": uri})) for uri in unknown),
    )
