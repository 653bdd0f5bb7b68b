"""Cleans up a pasted URI, which may have quotes or spaces, or name a skill's folder or file."""

import re

from inspector.model import limits, uris
from inspector.model.errors import InputError

_WRAPPING = " \t\r\n\u00a0\ufeff\"'`<>,\u2018\u2019\u201c\u201d"
_TYPED_BEFORE = re.compile(r"\Askill://[\s\"'`<]*(?=[A-Za-z][A-Za-z0-9+.-]*://)")


def pasted_uri(text: str) -> str:
    uri = _TYPED_BEFORE.sub("", text.strip(_WRAPPING))
    if "://" not in uri:
        uri = "skill://" + uri.lstrip("/")
    if not uri.partition("://")[2].strip("/"):
        raise InputError("Enter the URI of a skill, such as skill://name/SKILL.md.")
    return uri.rstrip("/")


def skill_files_for(uri: str) -> list[str]:
    """Return the SKILL.md URIs of the skills that may contain `uri`, innermost first and not normalised."""
    scheme, _, path = uri.partition("://")
    parts = path.split("/")
    if uris.segments(uri)[-1] == uris.SKILL_FILE:
        return [uri]
    folders = ["/".join(parts[:end]) for end in range(min(len(parts), limits.DIRECTORY_DEPTH), 0, -1)]
    return [f"{scheme}://{folder}/{uris.SKILL_FILE}" for folder in folders if folder]
