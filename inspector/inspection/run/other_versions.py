"""Searches earlier captures and git for other versions of the files in a capture."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from inspector.inspection.queue import Checkpoint
from inspector.inspection.run.source_notes import with_source_notes
from inspector.inspection.state import State
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Kind, Skill
from inspector.model.evidence.entry import ManifestRow
from inspector.model.evidence.replies import FailureKind, Read
from inspector.model.secrets.files import credentials_in, has_credential_name, holds_credentials
from inspector.model.text import show_time
from inspector.store.history import History

_Version = tuple[bytes, str]  # the bytes, and when they were served


def with_other_versions(
    capture: Capture, before: State, history: History | None, checkpoint: Checkpoint
) -> Capture:
    """Add what earlier captures and git know about the capture's files. Call it on a thread."""
    if capture.origin.kind in (Kind.SERVER, Kind.SITE) and not capture.reopened_from:
        capture = _with_recovered_bytes(capture, before.earlier_captures, history, checkpoint)
    was_stopped = capture.failure and capture.failure.kind is FailureKind.STOPPED
    # If the session has no folder, `capture.source` came from a snapshot, maybe of another machine.
    if before.source_folder:
        with capture.secrets.activate():
            capture = with_source_notes(capture, before.earlier_captures, history, checkpoint)
    if before.source_folder and not was_stopped:
        from inspector.sources.git.search import search_history

        with capture.secrets.activate():
            capture = replace(capture, git=search_history(capture, checkpoint) or capture.git)
    keep_credential_files_secret(capture, capture.source_notes.outside)
    return capture


def keep_credential_files_secret(capture: Capture, outside: Mapping[str, str]) -> None:
    """Mask each version that a report could show: the served one, the listed one and the one on disk.

    `outside` has the link's target for each URI that is served from outside the source folder.
    """
    skills = (*capture.skills, *(capture.source.skills if capture.source else ()))
    versions: list[Read | ManifestRow] = [*capture.reads(), *(row for s in skills for row in s.entry.rows)]
    private = {}
    for version in versions:
        uri = version.uri
        target = outside.get(uri, "")
        if target or has_credential_name(uri):
            content = capture.blobs.get(version.digest) or b""
            if holds_credentials(uri, content, target):
                private[version.digest] = content
                capture.secrets.add(*credentials_in(content))
    for version in versions if private else ():
        if version.digest in private:  # also a copy under another name, and a URI in another spelling
            capture.secrets.add_file(version.uri, private[version.digest])


def _with_recovered_bytes(
    capture: Capture, earlier: Sequence[Capture], history: History | None, checkpoint: Checkpoint
) -> Capture:
    """Add listed bytes that the server served earlier, so that a snapshot shows the same causes."""
    skills_before = [(before, {skill.key: skill for skill in before.skills}) for before in earlier]
    recovered = {}
    for skill in capture.skills:
        for uri in skill.rereads:
            checkpoint()
            row = skill.entry.row_for(uri)
            if row is None or row.digest is None or skill.reads[uri].digest is None:
                continue
            versions = (
                _in_capture(old, skills.get(skill.key), uri, row.digest) for old, skills in skills_before
            )
            found = next(filter(None, versions), None) or _in_history(history, uri, row.digest)
            if found:
                content, when = found
                with contextlib.suppress(OSError):  # with a full disk, the mismatch stays unexplained
                    capture.blobs.put(content)
                    recovered[uri] = when
    return replace(capture, recovered=recovered)


def _in_capture(capture: Capture, skill: Skill | None, uri: str, digest: str) -> _Version | None:
    content = capture.blobs.get(digest)
    if skill is None or content is None:
        return None
    if uri in skill.reads and skill.reads[uri].digest == digest:
        return content, f"at {show_time(capture.started)}"
    row = skill.entry.row_for(uri)
    if uri in capture.recovered and row and row.digest == digest:
        return content, capture.recovered[uri]
    return None


def _in_history(history: History | None, uri: str, digest: str) -> _Version | None:
    with contextlib.suppress(InputError):  # a damaged history is reported when it is next written
        found = history.find(uri, digest) if history else None
        if found:
            content, served = found
            return content, f"at {show_time(served)}"
    return None
