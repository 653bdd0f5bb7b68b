"""Searches earlier captures for listed bytes that the server no longer serves."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from inspector.inspection.queue import Checkpoint
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.text import show_time
from inspector.store.history import History

Find = tuple[bytes, str]  # the bytes, and when they were served


def with_recovered_bytes(
    capture: Capture, earlier: Sequence[Capture], history: History | None, checkpoint: Checkpoint
) -> Capture:
    """Add the bytes that are found to the capture, so that its snapshot shows the same causes."""
    skills_before = [(before, {skill.key: skill for skill in before.skills}) for before in earlier]
    recovered = {}
    for skill in capture.skills:
        for uri in skill.rereads:
            checkpoint()
            row = skill.entry.row_for(uri)
            if row is None or row.digest is None or skill.reads[uri].digest is None:
                continue
            finds = (
                _in_capture(old, skills.get(skill.key), uri, row.digest) for old, skills in skills_before
            )
            found = next(filter(None, finds), None) or _in_history(history, uri, row.digest)
            if found:
                content, when = found
                with contextlib.suppress(OSError):  # with a full disk, the mismatch stays unexplained
                    capture.blobs.put(content)
                    recovered[uri] = when
    return replace(capture, recovered=recovered)


def _in_capture(capture: Capture, skill: Skill | None, uri: str, digest: str) -> Find | None:
    content = capture.blobs.get(digest)
    if skill is None or content is None:
        return None
    if uri in skill.reads and skill.reads[uri].digest == digest:
        return content, f"at {show_time(capture.started)}"
    row = skill.entry.row_for(uri)
    if uri in capture.recovered and row and row.digest == digest:
        return content, capture.recovered[uri]
    return None


def _in_history(history: History | None, uri: str, digest: str) -> Find | None:
    with contextlib.suppress(InputError):  # a damaged history is reported when it is next written
        found = history.find(uri, digest) if history else None
        if found:
            content, served = found
            return content, f"at {show_time(served)}"
    return None
