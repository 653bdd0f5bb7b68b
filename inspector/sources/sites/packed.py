"""Unpacks an archive that an index lists, and notes what `npx skills` 1.7.4 would refuse in it."""

import gzip
import io
from collections.abc import Sequence
from dataclasses import replace

from inspector.model import limits, uris
from inspector.model.errors import InputError
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Artefact
from inspector.model.text import shorten
from inspector.sources.archives.formats import GZIP, is_zip
from inspector.sources.archives.members import DAMAGE, Member, MemberType
from inspector.sources.archives.tree import ArchiveTree

_CLIENT_FILES = 1000
_CLIENT_BYTES = 50 * limits.MIB


def unpack(artefact: Artefact, content: bytes, is_called_zip: bool) -> tuple[Artefact, dict[str, bytes]]:
    """Return the artefact with what was learned, and its files by path. Clients install hidden files too."""
    try:
        tree = ArchiveTree(io.BytesIO(content), "skill", lambda: None, is_served=True)
        if artefact.has_wrong_digest and content.startswith(GZIP):  # the index may have the tar's digest
            tar = gzip.open(io.BytesIO(content)).read(limits.MESSAGE_BYTES)  # noqa: SIM115 - in memory
            artefact = replace(artefact, tar_digest=digest_of(tar))
        problems = [f"{shorten(item.path, 120)} cannot be used: {item.reason}." for item in tree.left_out]
        files = {}
        waiting = tree.all_children(tree.top)
        while waiting:
            path = waiting.pop()
            name = path.relative_to(tree.top).as_posix()
            if not tree.real(path).is_relative_to(tree.top):
                problems.append(f"{shorten(name, 120)} is a link that leads out of the archive.")
            elif tree.is_file(path):
                files[name] = tree.read(path)
            elif not tree.is_link(path):
                waiting += tree.all_children(path)
    except InputError as error:
        return replace(artefact, problem=str(error)), {}
    except DAMAGE as error:
        return replace(artefact, problem=f"The archive is damaged: {shorten(str(error), 200)}."), {}
    if uris.SKILL_FILE not in files:
        nested = min((path for path in files if path.lower().endswith("skill.md")), key=len, default="")
        only = f", only {shorten(nested, 120)}" if nested else ""
        problems.append(f"The archive has no SKILL.md at its root{only}.")
        files = {}
    unsupported = _unsupported(tree.members, content, is_called_zip)
    return replace(artefact, problem=" ".join(problems[:3]), unsupported=unsupported), files


def _unsupported(members: Sequence[Member], content: bytes, is_called_zip: bool) -> str:
    is_tar = not is_zip(content)
    if is_tar and not content.startswith(GZIP):
        return "is neither a zip file nor a tar file with gzip"
    if is_tar and is_called_zip:
        return "is a tar file, but its URL or its Content-Type says zip"
    end = content.rfind(b"PK\x05\x06") + 22  # of the zip's last record, which ends with its comment's length
    if not is_tar and end + int.from_bytes(content[end - 2 : end], "little") != len(content):
        return "has further bytes after its end"
    if is_tar:
        members = [member for member in members if member.type not in (MemberType.FOLDER, MemberType.OTHER)]
    for member in members:
        if member.type in (MemberType.LINK, MemberType.HARD_LINK):
            return f"has a link, {shorten(member.path, 120)}"
        if is_tar and ("." in member.path.split("/") or "\\" in member.path):
            return f"has a path with `./` or a backslash, {shorten(member.path, 120)}"
    if len(members) > _CLIENT_FILES or sum(member.size for member in members) > _CLIENT_BYTES:
        return "has over 1,000 files or over 50 MiB"
    return ""
