"""Reads a project's files to learn why a command's script or a skills folder did not reach the server."""

import contextlib
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from inspector.content import strict_json
from inspector.inspection.watch.ignoring import pattern_spec
from inspector.model.evidence.source_notes import MissingScript
from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json, items, member, string

_SCRIPT = re.compile(r"[^-].*\.([cm]?[jt]s|py|rb|php|jar|dll|sh)")
_NOT_FOUND = re.compile(r"Cannot find module '([^'\n]+)'")
_RUNS_ELSEWHERE = ("docker", "podman", "ssh", "wsl", "kubectl")
_OUTPUT_FOLDERS = {"dist", "build", "out", "lib"}
_MOST_FOLDERS = 500
_MOST_LEVELS = 8


def missing_script(target: ServerTarget, stderr: str) -> MissingScript | None:
    """Look at the disk for a script that the command names and its error says is missing."""
    command = target.start or target.command
    if not command or Path(command[0]).stem in _RUNS_ELSEWHERE:
        return None
    cwd = Path(os.path.realpath(target.cwd or "."))
    named = [Path(os.path.normpath(cwd / word)) for word in command[1:] if _SCRIPT.fullmatch(word)]
    # A launcher, such as `npm start`, names the script only in its error.
    imported = [Path(path) for path in _NOT_FOUND.findall(stderr) if Path(path).is_absolute()]
    for path in (*named, *imported):
        try:
            # An option such as `--directory` may make the program look elsewhere.
            if str(path) not in stderr.replace("/./", "/") or path.exists():
                continue
            folder = next((above for above in path.parents if above.is_dir()), path.parent)
            if folder.name in _OUTPUT_FOLDERS and not any(folder.iterdir()):
                folder = folder.parent
        except (OSError, ValueError):
            continue
        is_output = path.parts[len(folder.parts)] in _OUTPUT_FOLDERS
        can_build = is_output and bool(string(_package(folder), "scripts", "build"))
        others = [
            each for each in _files_called(path.name, folder) if not can_build or _is_built(each, folder)
        ]
        if can_build and not others:
            return MissingScript(str(path), unbuilt_package=str(folder))
        if path in named:
            return MissingScript(str(path), found_at=str(others[0]) if len(others) == 1 else "")
    return None


def _is_built(file: Path, package: Path) -> bool:
    return file.relative_to(package).parts[0] in _OUTPUT_FOLDERS


def _files_called(name: str, top: Path) -> Iterator[Path]:
    if top == top.parent or top == Path.home():
        return
    for folder, folders, files in islice(os.walk(top), _MOST_FOLDERS):
        folders[:] = [each for each in folders if each not in ("node_modules", "venv") and each[0] != "."]
        if name in files:
            yield Path(folder, name)


def shipping_obstacles(top: Path, skill_files: list[str]) -> dict[str, str]:
    """Return what may keep a whole source folder out of a build: a fix for each sentence."""
    found = {}
    has_package = False
    for folder in (top, *top.parents)[:_MOST_LEVELS]:
        paths = [(top / file).relative_to(folder).as_posix() for file in skill_files[:20]]
        for module in re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", _text(folder / ".gitmodules")):
            if all((top / file).is_relative_to(folder / module) for file in skill_files or ["."]):
                found[
                    f"The folder is in the git submodule {module}, which a plain checkout leaves empty."
                ] = (
                    "Run `git submodule update --init` before the build, or in GitHub Actions, check out"
                    " with `submodules: true`."
                )
        for name in (".gitignore", ".dockerignore", ".npmignore"):
            text = _text(folder / name)
            if name == ".dockerignore":  # its patterns match only from the root
                text = re.sub(r"(?m)^(!?+)(?:\.?/)?(?=[^#\s])", r"\1/", text)
            if paths and text and all(map(pattern_spec(text).match_file, paths)):
                found[f"{folder / name} excludes the folder."] = (
                    f"Remove the pattern that matches it from {name}."
                )
        package = _package(folder)
        shipped = [each.removeprefix("./") for each in items(package, "files") if isinstance(each, str)]
        is_published = shipped and not has_package and member(package, "private") is not True
        if paths and is_published and not any(map(pattern_spec("\n".join(shipped)).match_file, paths)):
            found[f"The folder is outside `files` in {folder / 'package.json'}."] = (
                "Add it to `files`, or make the build copy it into a folder that is there."
            )
        has_package = has_package or package is not None
        if (folder / ".git").is_dir():  # a submodule has a file of that name
            break
    return found


def _package(folder: Path) -> Json:
    try:
        return strict_json.load(_text(folder / "package.json"))
    except ValueError:
        return None


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file():
            return file.read_text("utf-8-sig", "replace")
    return ""
