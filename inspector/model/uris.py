"""Skill URIs. They are sent exactly as listed, and decoded only for display and comparison."""

import posixpath
import re
import unicodedata
from urllib.parse import unquote

from inspector.model import limits

SKILL_FILE = "SKILL.md"

# An empty, `.` or `..` segment. `..` also matches between backslashes, which are separators on Windows.
_EMPTY_OR_DOT_SEGMENT = re.compile(r"(?:^|/)\.?(?:/|\Z)|(?:^|[/\\])\.\.(?:[/\\]|\Z)")
_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x1f?#\\]+")
# User, host and port. A character that only needs percent-encoding, such as `é`, is accepted.
_AUTHORITY = re.compile(r"([^\[\]]*@)?(\[[0-9A-Fa-f:.]+\]|[^ <>^|\[\]:@\x7f]*)(:[0-9]*)?")


def canonical(uri: str) -> str:
    """Return the one form that all spellings of a URI share."""
    if "%" not in uri and uri.startswith("skill://"):
        return uri
    scheme, separator, rest = uri.partition("://")
    if not separator:
        return unquote(uri)
    return scheme.lower() + separator + unquote(rest)


def composed(path: str) -> str:
    """Normalise a path to NFC, since some file systems store accents separately (NFD)."""
    return unicodedata.normalize("NFC", path)


def skill_root(uri: str) -> str:
    """Return the directory of a SKILL.md, in the server's spelling and without a trailing slash."""
    scheme, separator, rest = uri.partition("://")
    if separator and "/" not in rest:
        return uri
    return uri.rpartition("/")[0] or scheme


def ancestors(uri: str) -> list[str]:
    """Return the canonical URI of each parent directory, nearest first."""
    found: list[str] = []
    path = canonical(uri)
    while "/" in path.partition("://")[2] and len(found) < 2 * limits.DIRECTORY_DEPTH:
        path = path.rpartition("/")[0]
        found.append(path)
    return found


def segments(uri: str) -> list[str]:
    """Split the decoded path after the scheme. The authority is its first segment, never a host."""
    return canonical(uri).split("://", 1)[-1].lstrip("/").split("/")


def is_skill_uri(uri: str) -> bool:
    """Return whether the URI is absolute, and names a SKILL.md in a named directory."""
    if not _ABSOLUTE.fullmatch(uri) or not has_valid_authority(uri):
        return False
    path = segments(uri)
    return len(path) >= 2 and path[-1] == SKILL_FILE and not {"", ".", ".."} & set(path)


def has_valid_authority(uri: str) -> bool:
    return bool(_AUTHORITY.fullmatch(uri.partition("://")[2].partition("/")[0]))


def relative_path(root: str, uri: str) -> str | None:
    """Return the decoded path of `uri` below the directory `root`, or `None` if it is not inside."""
    prefix = canonical(root) + "/"
    full = canonical(uri)
    if not full.startswith(prefix):
        return None
    path = full[len(prefix) :]
    is_plain_name = "/" not in path and "\\" not in path and path not in ("", ".", "..")
    if is_plain_name or not _EMPTY_OR_DOT_SEGMENT.search(path):
        return path
    return None


def intended_path(root: str, uri: str) -> str | None:
    """Return the path below `root` that a badly formed URI seems to mean, such as a relative one."""
    _, separator, rest = unquote(unquote(uri)).replace("\\", "/").rpartition("://")
    parts = [part for part in rest.split("/") if part not in ("", ".")]
    folder = segments(root)
    if parts[: len(folder)] == folder:
        parts = parts[len(folder) :]
    elif separator or uri.startswith("/"):
        return None
    if ".." in parts or uri.endswith("/"):
        return None
    return "/".join(parts) or None


def joined(base: str, link: str) -> str:
    """Resolve a link in the file `base` to a URI."""
    scheme, separator, path = base.partition("://")
    if "://" in link or not separator:
        return link
    return scheme + separator + posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
