"""Finds the files of a skill that none of its other files refers to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from inspector.content.mentions import SkillFiles
from inspector.model.uris import SKILL_FILE

_IMPORT = re.compile(
    r"^[ \t>]*+(?:from[ \t]++(?P<package>[\w.]{1,200}+)[ \t]++)?import[ \t]++"
    r"(?P<names>\([^()]{0,2000}+|[^\n;#]{1,500}+)",
    re.MULTILINE,
)
_IMPORTED = re.compile(r"(?:^|,)(?:\s|\(|#[^\n]*+)*+([\w.]++)")
_RUN_AS_MODULE = re.compile(r"-m[ \t]++([\w.]{1,200}+)")
_RUN_WITHOUT_SUFFIX = re.compile(r"python3?[ \t]++(\w{1,99}+(?:/\w{1,99}+){1,9}+)(?![./-])")
_JAVASCRIPT_IMPORT = re.compile(r"[\"'](\.\.?/[\w./-]{1,200}+)[\"']")
_JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".json", "/index.js", "/index.ts")
# A path that ends in a slash, a wildcard or a placeholder; or a path or a name in quotes or backticks.
_FOLDER = re.compile(
    r"(?<![\w.-])(?P<path>(?:[\w.-]++/)++)(?P<last>[\w.-]*+)(?P<open>[*{<$\[])?"
    r"|(?<=[`\"'])(?P<name>[\w.-]++)(?=[`\"'])"
)
_MAX_DEPTH = 32
_FEW_FOLDERS = 50  # up to this many, searching for each folder's name is faster than testing each path


class References:
    """Tracks which files of a skill no other file refers to. Pass the text of each file to `read`."""

    def __init__(self, paths: Collection[str], root: str) -> None:
        self.unreferenced = set(paths) - {SKILL_FILE}
        self._files = SkillFiles(paths, root)
        self._modules: dict[str, list[str]] = defaultdict(list)  # by each suffix of their dotted names
        self._below: dict[str, list[str]] = defaultdict(list)  # by each folder above them
        for path in self.unreferenced:
            parts = path.split("/")[-_MAX_DEPTH:]
            for depth in range(1, len(parts)):
                self._below["/".join(parts[:depth])].append(path)
            if path.endswith(".py"):
                names = "/".join(parts).removesuffix(".py").removesuffix("/__init__").split("/")
                for depth in range(len(names)):
                    self._modules[".".join(names[depth:])].append(path)
        self._folders: dict[str, list[str]] = defaultdict(list)  # by their last name
        for folder in self._below:
            self._folders[posixpath.basename(folder)].append(folder)

    def read(self, text: str, from_path: str) -> None:
        for search in (self._mentioned, self._python_imports, self._js_imports, self._in_named_folders):
            if self.unreferenced:
                self.unreferenced -= set(search(text, from_path)) - {from_path}

    def _mentioned(self, text: str, from_path: str) -> Iterator[str]:
        for mention in self._files.mentions(text, from_path):
            yield mention.path

    def _python_imports(self, text: str, from_path: str) -> Iterator[str]:
        if not self._modules:
            return
        # Importing a module imports each package above it.
        names: set[str] = set()
        for module in _python_modules(text):
            parts = module.strip(".").split(".")[:_MAX_DEPTH]
            names.update(".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
        for name in names:
            yield from _pop_files(self._modules, name, from_path)

    def _js_imports(self, text: str, from_path: str) -> Iterator[str]:
        if "./" not in text:
            return
        for written in set(_JAVASCRIPT_IMPORT.findall(text)):
            stem = posixpath.normpath(posixpath.join(posixpath.dirname(from_path), written))
            for suffix in _JAVASCRIPT_SUFFIXES:
                yield stem.removesuffix(".js") + suffix

    def _in_named_folders(self, text: str, from_path: str) -> Iterator[str]:
        if len(self._folders) <= _FEW_FOLDERS:
            names = [name for name in self._folders if name in text]
            lines = text.split("\n") if names else []
            text = "\n".join({line for name in names for line in lines if name in line})
        for written in set(_folders_in(text)):
            for folder in self._folders.get(posixpath.basename(written), ()):
                # The path may start at the skill's root, above the root, or in one of the skill's folders.
                if f"/{written}".endswith(f"/{folder}") or folder.endswith(f"/{written}"):
                    yield from _pop_files(self._below, folder, from_path)


def _pop_files(files: dict[str, list[str]], name: str, from_path: str) -> list[str]:
    """Remove and return the files under `name`. A file cannot refer to itself, so `from_path` stays."""
    paths = files.pop(name, [])
    if from_path in paths:
        files[name] = [from_path]
    return paths


def _python_modules(text: str) -> Iterator[str]:
    for module in _RUN_AS_MODULE.findall(text):
        yield f"{module}.__main__"
    for path in _RUN_WITHOUT_SUFFIX.findall(text):
        yield path.replace("/", ".")
    if "import" not in text:
        return
    for found in _IMPORT.finditer(text):
        package = found["package"] or ""
        yield package
        for name in _IMPORTED.findall(found["names"]):
            yield f"{package}.{name}"


def _folders_in(text: str) -> Iterator[str]:
    for found in _FOLDER.finditer(text):
        if found["name"]:
            yield found["name"]
            continue
        path = found["path"].lstrip("./")
        last = found["last"].rstrip(".")
        if found["open"] or not last:
            yield path.removesuffix("/")
        else:
            yield path + last
