"""Why a host that follows the draft would skip an archive of the index."""

from collections.abc import Iterator

from inspector.model import limits
from inspector.model.evidence.capture import DraftArchive
from inspector.model.text import shorten, show_size
from inspector.model.values import show_value

# Microsoft Agent Framework's defaults.
_MOST_FILES = 20
_MOST_BYTES = 1 * limits.MIB


def archive_problems(archive: DraftArchive) -> Iterator[tuple[str, str]]:
    """Yield each problem as a sentence, with its fix."""
    read = archive.read
    if read.reply.failure and not read.reply.failure.answered:
        return
    if read.digest is None:
        why = shorten(str(read.reply.failure or "the result has no usable content"), 200).rstrip(".")
        yield f"It cannot be read: {why}.", "Serve the archive at the row's `url`, as a `blob`."
        return
    if not read.as_blob:
        yield "It is sent as `text`.", "Send the archive's bytes as a `blob`, in base64."
        return
    if archive.listed_digest not in (None, read.digest):
        message = f"The index has the digest {show_value(archive.listed_digest)}, but it is {read.digest}."
        yield message, "Build the index from the archive's final bytes."
    if archive.problem:
        yield archive.problem, "Pack the skill's folder again, as a zip file within the limits."
        return
    for item in archive.left_out[:3]:
        fix = "Pack only ordinary files, each once, with paths inside the skill's folder."
        yield f"{shorten(item.path, 120)} cannot be used: {item.reason}.", fix
    if not archive.skills:
        yield "It has no SKILL.md.", "Pack the skill's folder, with its SKILL.md."
    else:
        path = min(archive.skills, key=lambda path: path.count("/"))
        name = archive.skills[path]
        if name is None:
            yield f"Its {shorten(path, 120)} has no readable `name`.", "Correct that file's frontmatter."
        elif name != archive.name:
            names = f"{show_value(archive.name)}, but its {shorten(path, 120)} has {show_value(name)}"
            yield f"The index has the name {names}.", "Use the same name in the index and the frontmatter."
    if not archive.is_zip:
        yield "It is a tar file, and Agent Framework opens only zip files.", "Pack it as a zip file."
    elif archive.files > _MOST_FILES or max(archive.bytes, read.size or 0) > _MOST_BYTES:
        limit = f"{_MOST_FILES} files or {show_size(_MOST_BYTES)}"
        fix = "Make the skill smaller, or raise the host's `archive_max_…` settings."
        yield f"It exceeds Agent Framework's default limit of {limit}.", fix
