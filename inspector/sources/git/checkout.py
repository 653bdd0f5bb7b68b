"""Computes what a checkout would write for a blob. A real checkout is avoided, since it runs filters."""

import errno
import re
import sys
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from inspector.sources.git import objects
from inspector.sources.git.repository import Repository

ATTRIBUTES_FILE = ".gitattributes"

_ATTRIBUTE_NAMES = ("text", "eol", "filter", "ident", "working-tree-encoding")
_TRUE = ("true", "yes", "on", "1")
_LONE_LF = re.compile(rb"(?<!\r)\n")
_CONTROL = re.compile(rb"[\x01-\x07\x0b\x0e-\x1a\x1c-\x1f\x7f]")

Attributes = Mapping[str, str]  # a path's specified attributes, each `set`, `unset` or a value


def attributes_of(
    repository: Repository, paths: Collection[str], attribute_files: Mapping[str, bytes]
) -> Mapping[str, Attributes]:
    """Return each path's git attributes. Git before 2.40 needs the `.gitattributes` files on disk."""
    with tempfile.TemporaryDirectory() as scratch:
        for path, content in attribute_files.items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_bytes(content)
        elsewhere = {
            "GIT_DIR": str(repository.store),
            "GIT_WORK_TREE": scratch,
            "GIT_INDEX_FILE": str(Path(scratch, ".git", "no-index")),
        }
        names = (f"{path}\0" for path in paths)
        fields = repository.git.fields(
            "check-attr", "-z", "--stdin", *_ATTRIBUTE_NAMES, stdin=names, variables=elsewhere
        )
    found: dict[str, dict[str, str]] = {path: {} for path in paths}
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if value != "unspecified":
            found.setdefault(path, {})[name] = value
    return found


def checked_out(repository: Repository, stored: bytes, attributes: Attributes) -> bytes:
    """Return the bytes that a checkout would write. Raises `OSError` if only a real checkout could tell."""
    config = repository.config
    filter_name = attributes.get("filter")
    if filter_name == "lfs":
        return _from_lfs(repository, stored)
    if config.get(f"filter.{filter_name}.smudge") or config.get(f"filter.{filter_name}.process"):
        raise OSError(errno.EIO, f"a checkout passes it through the filter `{filter_name}`, which is not run")
    if attributes.get("ident") == "set" and b"$Id" in stored:
        raise OSError(errno.EIO, "a checkout rewrites it, because of its `ident` attribute")
    if attributes.get("working-tree-encoding", "unset").lower() not in ("unset", "utf-8", "utf8"):
        raise OSError(errno.EIO, "a checkout rewrites it, because of its `working-tree-encoding` attribute")
    if _gets_crlf(stored, attributes, config):
        return _LONE_LF.sub(b"\r\n", stored)
    return stored


def _from_lfs(repository: Repository, stored: bytes) -> bytes:
    digest = objects.lfs_digest(stored)
    if digest is None:
        return stored
    content = objects.lfs_content(repository, digest)
    if content is None:
        raise OSError(errno.ENOENT, "stored in Git LFS, and not downloaded")
    return content


def _gets_crlf(stored: bytes, attributes: Attributes, config: Mapping[str, str]) -> bool:
    """Return whether a checkout converts to CRLF, by the rules of `text` and `eol` in gitattributes(5)."""
    autocrlf = config.get("core.autocrlf", "false").lower()
    text = attributes.get("text")
    eol = attributes.get("eol")
    if text is None and eol in ("lf", "crlf"):
        text = "set"
    elif text is None and autocrlf in _TRUE:
        text = "auto"
    if text not in ("set", "auto"):
        return False
    if eol not in ("lf", "crlf"):
        eol = _default_eol(autocrlf, config.get("core.eol", "native").lower())
    return eol == "crlf" and (text == "set" or _is_plain_text(stored))


def _default_eol(autocrlf: str, configured: str) -> str:
    if autocrlf == "input":
        return "lf"
    if autocrlf in _TRUE or (configured == "native" and sys.platform == "win32"):
        return "crlf"
    return configured


def _is_plain_text(content: bytes) -> bool:
    """Apply git's test for text, which rejects content that looks binary or has a carriage return."""
    if b"\0" in content or b"\r" in content:
        return False
    content = content.removesuffix(b"\x1a")
    printable = _CONTROL.sub(b"", content)
    return len(content) - len(printable) <= (len(printable) - printable.count(b"\n")) // 128
