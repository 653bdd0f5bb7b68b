"""A skill's URI as people paste it: in quotes, with spaces, or of the skill's folder or one of its files."""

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
        raise InputError("Give the URI of a skill, such as skill://name/SKILL.md.")
    return uri.rstrip("/")


def skill_files_for(uri: str) -> list[str]:
    """The SKILL.md of each skill that it may name or lie in, the nearest first, spelled as it was given."""
    scheme, _, path = uri.partition("://")
    parts = path.split("/")
    if uris.segments(uri)[-1] == uris.SKILL_FILE:
        return [uri]
    folders = ["/".join(parts[:end]) for end in range(min(len(parts), limits.DIRECTORY_DEPTH), 0, -1)]
    return [f"{scheme}://{folder}/{uris.SKILL_FILE}" for folder in folders if folder]
