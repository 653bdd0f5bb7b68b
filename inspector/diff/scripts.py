"""Which of a skill's files are programs. The protocol has no executable bit, so name and content tell."""

from pathlib import PurePosixPath

_PROGRAM_SUFFIXES = frozenset(
    [
        ".applescript",
        ".awk",
        ".bash",
        ".bat",
        ".cjs",
        ".cmd",
        ".com",
        ".command",
        ".csh",
        ".cts",
        ".dll",
        ".dylib",
        ".exe",
        ".fish",
        ".go",
        ".groovy",
        ".ipynb",
        ".jar",
        ".java",
        ".jl",
        ".js",
        ".jsx",
        ".ksh",
        ".kts",
        ".lua",
        ".mjs",
        ".mk",
        ".mts",
        ".nu",
        ".php",
        ".pl",
        ".ps1",
        ".psm1",
        ".py",
        ".pyc",
        ".pyw",
        ".pyz",
        ".r",
        ".rb",
        ".rs",
        ".scpt",
        ".sh",
        ".so",
        ".swift",
        ".tcl",
        ".ts",
        ".tsx",
        ".vbs",
        ".wasm",
        ".zsh",
    ]
)
_PROGRAM_NAMES = frozenset(("makefile", "justfile", "dockerfile", "rakefile", "package.json"))
_PROGRAM_FOLDERS = frozenset(("scripts", "bin", "hooks"))
_DATA_SUFFIXES = frozenset(
    [
        ".csv",
        ".gif",
        ".jpeg",
        ".jpg",
        ".json",
        ".md",
        ".pdf",
        ".png",
        ".rst",
        ".svg",
        ".toml",
        ".tsv",
        ".txt",
        ".xml",
        ".xsd",
        ".yaml",
        ".yml",
    ]
)
# A shebang, and the executables of Linux and macOS.
_PROGRAM_STARTS = (b"#!", b"\xef\xbb\xbf#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_script(path: str, content: bytes | None) -> bool:
    file = PurePosixPath(path.lower())
    if file.suffix in _PROGRAM_SUFFIXES or file.name in _PROGRAM_NAMES:
        return True
    if _PROGRAM_FOLDERS.intersection(file.parts[:-1]) and file.suffix not in _DATA_SUFFIXES:
        return True
    return content is not None and content.startswith(_PROGRAM_STARTS)
