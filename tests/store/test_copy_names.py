import pytest

from inspector.model.errors import InputError
from inspector.store.copies.safe_names import check_names, why_unsafe

DECEPTIVE = ["a\x9bb", "a\x85", "\u202egnp.sh", "\u2066a", "a\u200b", "\ufeffa", "a\u2028", "a\U000e0041"]
ESCAPING = ["", ".", "..", ".\u200d.", "a\\b", "a\ufffd", "a\ud800"]
REPOSITORIES = [".GIT", "GIT~1", "git~1 .", ".git.", ".git ", ".git::$INDEX_ALLOCATION", ".g\u200cit", ".hg"]
DEVICES = ["CONIN$", "conout$.txt", "COM¹", "lpt³.md", "COM0", "aux.md", "NUL .txt"]
ORDINARY = [
    "SKILL.md",
    ".gitignore",
    "console.md",
    "com10",
    "a~b",
    "café 文.md",
    "a\u200cb",
    "👩\u200d💻.png",
]


@pytest.mark.parametrize("name", [*DECEPTIVE, *ESCAPING, *REPOSITORIES], ids=ascii)
def test_refused_everywhere(name):
    assert why_unsafe(name, windows=False) and why_unsafe(name, windows=True)


@pytest.mark.parametrize("name", [*DEVICES, "a:b", "why?", "a.", "a ", "SKILLS~1.JSO"], ids=ascii)
def test_refused_only_on_windows(name):
    assert "Windows" in why_unsafe(name, windows=True) and not why_unsafe(name, windows=False)


@pytest.mark.parametrize("name", ORDINARY, ids=ascii)
def test_allowed(name):
    assert not why_unsafe(name, windows=True)


@pytest.mark.parametrize("twin", ["CAFÉ", "cafe\u0301", "ca\u200dfé"], ids=ascii)
def test_two_spellings_of_one_name(twin):
    with pytest.raises(InputError, match="would be one file"):
        check_names([["café", "a"], [twin, "b"]])
