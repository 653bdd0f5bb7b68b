"""Finds the folders and files to watch. A server's project is inferred from its command line."""
# ruff: noqa: PTH110, PTH112, PTH113 - the methods of `Path` raise for a long name or an unreadable folder

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise
from pathlib import Path

from inspector.model.command_lines import expand_home, split_variables
from inspector.model.settings.target import GitTarget, PathTarget, ServerTarget, Target, is_demo
from inspector.model.site_index import site_folder
from inspector.sources.listing import is_index_file

INSTALLED = frozenset({"node_modules", "site-packages", "dist-packages", ".venv", "venv"})
_BUILD_OUTPUTS = frozenset({"dist", "build", "out", "target", "obj"})
# Only arguments with these suffixes are watched, since a log or a database changes with every run.
_SCRIPTS = frozenset(
    {".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".rb", ".php", ".pl", ".go"}
    | {".cs", ".java", ".dll", ".jar", ".sh"}
)
_MANIFEST = re.compile(
    r"package\.json|deno\.jsonc?|pyproject\.toml|setup\.py|requirements\.txt|Pipfile|go\.mod|Cargo\.toml"
    r"|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|mix\.exs|Package\.swift|.+\.[cf]sproj"
)
_INTERPRETER = re.compile(r"pythonw?[\d.]*|py|node|tsx|ts-node|vite-node|nodemon|bun|deno|ruby|php|perl|java")
_APP_SERVERS = ("uvicorn", "gunicorn", "hypercorn", "granian", "daphne", "fastmcp")
_APPLICATION = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*(\(.*\))?")
_SHELLS = ("sh", "bash", "zsh", "dash")
_COMMAND_PREFIX = re.compile(r"exec|env|\w+=.*")
_CMD_SWITCH = re.compile(r"/[a-zA-Z](:\w+)?")
_PACKAGE_RUNNERS = ("npx", "pnpx", "bunx", "uvx", "pipx")
_FETCH_SUBCOMMANDS = ("dlx", "exec", "x", "tool", "dnx")
_PROJECT_TOOLS = re.compile(
    r"uv|poetry|pdm|hatch|pipenv|pixi|npm|pnpm|yarn|bun|deno|dotnet|go|cargo|mvnw?|gradlew?|bundle|mix|swift"
    r"|make|just"
)
_REMOTE_PACKAGE = re.compile(r"(npm|jsr|https?):.*|[\w.-]+\.\w+/\S+@\S+")  # as Deno and Go name a package
_FOLDER_OPTIONS = ("--directory", "--project", "--prefix", "--cwd", "--dir", "-C", "--manifest-path")


def watch_roots(target: Target, source_folder: Path | None) -> tuple[Path, ...]:
    """Return the folders and files to watch for a target."""
    if isinstance(target, PathTarget):
        roots = [site_folder(target.path) if is_index_file(target.path) else target.path]
    elif isinstance(target, GitTarget):
        # Where git records that a ref has moved. In a linked worktree, only the timer notices a move.
        roots = [target.repository / ".git" / name for name in ("HEAD", "refs", "packed-refs", "reftable")]
    else:
        roots = [*own_code(target), *target.watched]
    if source_folder:
        roots.append(source_folder)
    return tuple(dict.fromkeys(root.resolve() for root in roots))


def describe_roots(roots: Sequence[Path], settings: str) -> str:
    """Say which paths are watched. If there are none, point to `settings`."""
    outermost = [root for root in roots if set(root.parents).isdisjoint(roots)]
    if not outermost:
        return f"The server's own code was not found. To verify on each save, use {settings}."
    return f"Watching {', '.join(map(str, outermost))}."


def own_code(target: ServerTarget) -> list[Path]:
    """Return where a server's code is: never a home folder, or a package that someone else wrote."""
    if is_demo(target):
        return []
    cwd = (target.cwd or Path()).resolve()
    module_folders = target.env.get("PYTHONPATH", "").split(os.pathsep)
    command = target.command or split_variables(target.start)[1]
    code_paths = list(_CommandLine(cwd, module_folders).code_paths(command))
    if target.build:
        # The command runs the build's output, whose sources are in the project.
        code_paths += _CommandLine(cwd, []).code_paths(target.build)
        code_paths = [_project_of(path) or path for path in (*code_paths, cwd)]
    return [path for path in dict.fromkeys(code_paths) if not is_too_broad(path)]


def is_too_broad(folder: Path) -> bool:
    """Return whether a folder, such as home or Downloads, contains much more than one project."""
    home = Path.home().resolve()
    shared = [
        top / name for top in (home, home / "OneDrive") for name in ("Desktop", "Documents", "Downloads")
    ]
    shared.append(Path(tempfile.gettempdir()).resolve())
    return folder == folder.parent or any(path.is_relative_to(folder) for path in shared)


class _CommandLine:
    """Finds the user's own code in a command line, with a method for each kind of program."""

    def __init__(self, cwd: Path, module_folders: Sequence[str]) -> None:
        self._cwd = cwd
        self._module_folders = module_folders

    def code_paths(self, words: Sequence[str]) -> Iterator[Path]:
        if not words:
            return
        program = Path(words[0]).name.lower().removesuffix(".exe").removesuffix(".cmd")
        arguments = [part for word in words[1:] for part in _option_and_value(word)]
        operands = [word for word in arguments if not word.startswith("-")]
        if program in _SHELLS and operands and re.fullmatch(r"-\w*c", arguments[0]):
            yield from self._of_shell_line(operands[0])
            yield from self._of_scripts(operands[1:])
        elif program == "cmd":
            yield from self._of_cmd(words[1:])
        elif program == "env":
            yield from self.code_paths(list(dropwhile(_COMMAND_PREFIX.fullmatch, words[1:])))
        elif program in _PACKAGE_RUNNERS or (_PROJECT_TOOLS.fullmatch(program) and _is_fetching(operands)):
            yield from self._of_package_runner([word for word in operands if word not in _FETCH_SUBCOMMANDS])
        elif _PROJECT_TOOLS.fullmatch(program):
            yield from self._of_project_tool(arguments)
        elif program in _APP_SERVERS:
            yield from self._of_program(words[0])
            yield from self._of_app_server(operands)
            yield from self._of_scripts(operands)
        elif _INTERPRETER.fullmatch(program):
            yield from self._of_interpreter(arguments, operands)
        else:
            yield from self._of_program(words[0])
            yield from self._of_scripts(words)

    def _of_shell_line(self, line: str) -> Iterator[Path]:
        for part in re.split(r"&&|\|\||[;|\n]", line):
            try:
                words = shlex.split(part)
            except ValueError:
                continue
            words = list(dropwhile(_COMMAND_PREFIX.fullmatch, words))
            if len(words) == 2 and words[0] == "cd":
                self._cwd = self._path(words[1])
            else:
                yield from self.code_paths(words)

    def _of_cmd(self, arguments: Sequence[str]) -> Iterator[Path]:
        """Skip the `cmd /c` that configs on Windows put before `npm` and `npx`."""
        words = list(dropwhile(_CMD_SWITCH.fullmatch, arguments))
        if len(words) == 1 and not os.path.isfile(self._path(words[0])):
            yield from self._of_shell_line(words[0].replace("\\", "/"))
        else:
            yield from self.code_paths(words)

    def _of_package_runner(self, operands: list[str]) -> Iterator[Path]:
        """Find the code of `npx` or `uvx`. The package is the user's own only if it is a path."""
        if not operands:
            return
        if operands[0].startswith((".", "/")) or Path(operands[0]).is_absolute():
            yield from _with_folder_and_project(self._path(operands[0]))
        elif _INTERPRETER.fullmatch(operands[0].partition("@")[0]):
            yield from self._of_scripts(operands[1:])
        else:
            yield from self._scripts_in(operands[1:])

    def _of_project_tool(self, arguments: list[str]) -> Iterator[Path]:
        for option, value in pairwise(arguments):
            if option in _FOLDER_OPTIONS and os.path.exists(self._path(value)):
                self._cwd = _folder_at(self._path(value))
                break
        of_scripts = list(self._of_scripts(arguments))
        project = _project_of(self._cwd)
        if of_scripts:
            yield from of_scripts
        elif project and not _is_installed(project):
            yield project

    def _of_interpreter(self, arguments: list[str], operands: list[str]) -> Iterator[Path]:
        if self._scripts_in(arguments) and "-m" not in arguments[:2]:
            yield from self._of_scripts(arguments)
        elif "-m" in arguments[:-1]:
            yield from self._of_module(arguments[arguments.index("-m") + 1])
            yield from self._of_app_server(operands)
            yield from self._of_scripts(arguments)
        elif operands:  # `node .`, `node dist/server`
            yield from _with_folder_and_project(self._path(operands[0]))
            yield from _with_folder_and_project(self._path(f"{operands[0]}.js"))

    def _of_module(self, name: str) -> Iterator[Path]:
        package = name.partition(".")[0]
        for folder in (".", "src", *self._module_folders):
            yield from _with_folder_and_project(self._path(folder) / package)
            yield from _with_folder_and_project(self._path(folder) / f"{package}.py")

    def _of_app_server(self, operands: Sequence[str]) -> Iterator[Path]:
        """Find the application in `uvicorn package.module:app`."""
        for word in operands:
            if found := _APPLICATION.fullmatch(word):
                yield from self._of_module(found[1])

    def _of_program(self, name: str) -> Iterator[Path]:
        """Find the project that builds a program, or that installs it in its own environment."""
        path = self._path(name)
        if Path(name).name == name:
            path = self._path(shutil.which(name) or name)
            if not os.path.isfile(path):  # the program is on another PATH, so it is not the project's
                return
        folder = path.parent
        if path.parent.parent.name in INSTALLED - {"node_modules"}:
            folder = path.parent.parent.parent
        elif os.path.isfile(path) and not _is_installed(path) and path.is_relative_to(self._cwd):
            yield path
        project = _project_of(folder)
        if project and not _is_installed(folder):
            yield project

    def _of_scripts(self, words: Sequence[str]) -> Iterator[Path]:
        for script in self._scripts_in(words):
            yield from _with_folder_and_project(script)

    def _scripts_in(self, words: Sequence[str]) -> list[Path]:
        paths = (self._path(word) for word in words if Path(word).suffix in _SCRIPTS)
        return [path for path in paths if os.path.isfile(path) and not _is_installed(path)]

    def _path(self, word: str) -> Path:
        return Path(os.path.realpath(self._cwd / expand_home(word)))


def _option_and_value(word: str) -> list[str]:
    if word.startswith("--"):
        return word.split("=", 1)
    return [word]


def _is_fetching(operands: list[str]) -> bool:
    if operands and operands[0] in _FETCH_SUBCOMMANDS:
        return True
    return any(_REMOTE_PACKAGE.fullmatch(word) for word in operands[:2])


def _with_folder_and_project(path: Path) -> Iterator[Path]:
    """Yield a path, its folder (even an ignored one, such as `dist`) and its project."""
    if not os.path.exists(path) or _is_installed(path):
        return
    yield path
    yield _folder_at(path)
    project = _project_of(path)
    if project:
        yield project


def _folder_at(path: Path) -> Path:
    if os.path.isdir(path):
        return path
    return path.parent


def _is_installed(path: Path) -> bool:
    """Return whether a path is in an environment, a version manager's folder or a package cache."""
    home = Path.home().resolve()
    if path.parent.is_relative_to(home) and path.relative_to(home).parts[0] in (".nvm", ".npm", ".cache"):
        return True
    return not INSTALLED.isdisjoint(path.parts)


def _project_of(path: Path) -> Path | None:
    """Return the nearest folder with a project manifest, within the repository."""
    start = _folder_at(path)
    for folder in (start, *start.parents):
        if is_too_broad(folder):
            break
        try:
            names = [path.name for path in folder.iterdir()]
        except OSError:
            continue
        # A build may leave a manifest in its output.
        if any(map(_MANIFEST.fullmatch, names)) and (folder.name not in _BUILD_OUTPUTS or ".git" in names):
            return folder
        if ".git" in names:
            break
    return None
