"""Which of a server's names may become the name of a file."""

import re
import sys
import unicodedata
from collections.abc import Iterable

from inspector.model.errors import InputError
from inspector.model.text import one_line

# Controls, invisible formatting, surrogates and line separators: a name with one is not what it seems.
_DECEPTIVE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_NEVER = "\\\ufffd\ufffe\uffff"
# Persian and emoji are spelled with these. HFS+ ignores them.
_JOINERS = re.compile("[\u200c\u200d]")
# A repository's settings can run commands. These are the spellings that NTFS takes for its folder, and
# they are refused everywhere since copies get committed and shared.
_REPOSITORY = re.compile(r"(\.git|\.hg|\.svn|(git|hg|svn)~\d)[. ]*(:.*)?")
_ON_WINDOWS = {
    r'[<>:"|?*]': "Windows does not allow one of its characters",
    r"[. ]$": "Windows drops a final dot or space",
    r"^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)": "Windows takes it for a device",
    r"^[^.]{1,6}~[0-9]+(\.[^.]{1,3})?$": "Windows may take it for the short name of another file",
}


def folded(name: str) -> str:
    """The name as a file system that ignores case, composition and joiners sees it."""
    return unicodedata.normalize("NFC", _JOINERS.sub("", name)).casefold()


def objection_to(name: str, *, windows: bool = sys.platform == "win32") -> str | None:
    """Why a file or a folder cannot have this name, if it cannot."""
    for character in _JOINERS.sub("", name):
        if character in _NEVER or unicodedata.category(character) in _DECEPTIVE_CATEGORIES:
            return f"it holds the character U+{ord(character):04X}"
    if folded(name) in ("", ".", ".."):
        return "it has a part that is empty, `.` or `..`"
    if _REPOSITORY.fullmatch(folded(name)):
        return "it can stand for the folder of a repository, such as .git"
    if windows:
        for pattern, objection in _ON_WINDOWS.items():
            if re.search(pattern, folded(name)):
                return objection
    return None


def check_names(paths: Iterable[list[str]]) -> None:
    """Raises `InputError` unless all of these paths, given as their parts, can be written side by side."""
    spellings: dict[str, str] = {}
    for parts in paths:
        for depth, part in enumerate(parts, 1):
            path = "/".join(parts[:depth])
            objection = objection_to(part)
            if objection:
                raise InputError(f"{one_line(path)} is not a safe name for a file: {objection}.")
            first = spellings.setdefault(folded(path), path)
            if first != path:
                raise InputError(f"{path} and {first} would be one file on many systems.")
