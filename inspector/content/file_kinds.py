"""Detects scripts and binary files by name and content, since the protocol has no executable bit."""

import codecs
import posixpath

from inspector.content import links
from inspector.content.binary import is_binary

_PROGRAM_SUFFIXES_TEXT = """
    .applescript .awk .bash .bat .cjs .cmd .com .command .csh .cts .dll .dylib .exe .fish .go .groovy .ipynb
    .jar .java .jl .js .jsx .ksh .kts .lua .mjs .mk .mts .nu .php .pl .ps1 .psm1 .py .pyc .pyw .pyz .r .rb
    .rs .scpt .sh .so .swift .tcl .ts .tsx .vbs .wasm .zsh
"""
_PROGRAM_SUFFIXES = frozenset(_PROGRAM_SUFFIXES_TEXT.split())
_PROGRAM_NAMES = frozenset(("makefile", "justfile", "dockerfile", "rakefile", "package.json"))
_PROGRAM_FOLDERS = frozenset(("scripts", "bin", "hooks"))
_DATA_SUFFIXES_TEXT = """
    .csv .gif .jpeg .jpg .json .lock .md .pdf .png .rst .svg .toml .tsv .txt .xml .xsd .yaml .yml
"""
_DATA_SUFFIXES = frozenset(_DATA_SUFFIXES_TEXT.split())
# A shebang, and the executables of Linux and macOS.
_PROGRAM_STARTS = (b"#!", b"\xef\xbb\xbf#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_FORMATS = {
    "archive": (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"),
    "picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"),
    "PDF": (b"%PDF-",),
    "font": (b"\x00\x01\x00\x00\x00", b"OTTO", b"wOFF", b"wOF2"),
}


def is_script(path: str, content: bytes | None) -> bool:
    """Return whether a file is code, by its name, its folder or its first bytes."""
    *folders, name = path.lower().split("/")
    suffix = posixpath.splitext(name)[1]
    if suffix in _PROGRAM_SUFFIXES or name in _PROGRAM_NAMES:
        return True
    if _PROGRAM_FOLDERS.intersection(folders) and suffix not in _DATA_SUFFIXES:
        return True
    return content is not None and content.startswith(_PROGRAM_STARTS)


def decode_text(content: bytes, path: str) -> str | None:
    """Decode a file, or return `None` if it is binary. A script with a stray byte still counts as text."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as Windows PowerShell saves
        return content.decode("utf-16", errors="replace")
    is_text_anyway = content.startswith(b"#!") or links.is_markdown(path) or path.endswith(".sh")
    if not is_text_anyway and is_binary(content):
        return None
    return content.decode(errors="replace")


def binary_format(path: str, content: bytes) -> str:
    """Name a binary file's format by its first bytes, whatever its extension."""
    if content.startswith((*_PROGRAM_STARTS, b"MZ", b"\0asm")):
        return "program"
    for name, starts in _FORMATS.items():
        if content.startswith(starts):
            return name
    if is_script(path, content):
        return "named as a program"
    return ""
