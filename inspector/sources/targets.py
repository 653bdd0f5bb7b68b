"""Parses what the user typed into a target."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from inspector.model.command_lines import expand_home, split_command, split_variables
from inspector.model.errors import InputError, check_locale
from inspector.model.secrets.detect import MASK, masked_command, masked_url
from inspector.model.settings.oauth import check_oauth
from inspector.model.settings.target import (
    COMMAND_SETTINGS,
    DEMO,
    GIT_PREFIX,
    NEXT_DEMO,
    PATH_SETTINGS,
    PathTarget,
    ServerTarget,
    Target,
    Transport,
    demo_target,
    is_git_address,
)
from inspector.model.site_index import site_folder
from inspector.sources.archives.formats import is_archive
from inspector.system import native

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://\S*")
_LOCAL_ADDRESS = re.compile(r"(localhost|127\.0\.0\.1|\[::1\]):\d+(/\S*)?")
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_PASSED_NAME = re.compile(r"[A-Za-z_][\w().-]*\??")
_LAUNCHERS = re.compile(
    r"(python[\d.]*|py|node|npx|uvx?|bunx?|deno|dotnet|go|java|docker|run|tsx|sh|bash)(\.exe)?"
)


def is_url(text: str) -> bool:
    return bool(_URL.fullmatch(text))


def with_scheme(text: str) -> str:
    """Return a local address, such as `localhost:3000`, as a URL, and any other text unchanged."""
    return f"http://{text}" if _LOCAL_ADDRESS.fullmatch(text) else text


def name_of_url(url: str) -> str:
    return masked_url(url).split("://", 1)[-1].partition("?")[0].removeprefix(MASK + "@") or "server"


def url_target(url: str) -> ServerTarget:
    return checked(ServerTarget(name_of_url(url), url=url))


def command_target(command: Sequence[str]) -> ServerTarget:
    return checked(ServerTarget(name_of_command(command), command=tuple(command)))


def path_target(path: Path) -> PathTarget:
    """Return the target for a file or a folder. A built site is named after its folder, not its index."""
    from inspector.sources.listing import is_index_file  # a server starts sooner without it

    named = site_folder(path) if is_index_file(path) else path.resolve()
    return PathTarget(named.name or str(path), path)


def is_launcher(word: str) -> bool:
    return bool(_LAUNCHERS.fullmatch(word))


def name_of_command(command: Sequence[str]) -> str:
    """Return a short name for a command: its first word that is not an option or a launcher such as `npx`."""
    names = [
        PureWindowsPath(word).name for word in masked_command(tuple(command)) if not word.startswith("-")
    ]
    candidates = (name for name in names if name not in ("", MASK) and not is_launcher(name))
    return next(candidates, next(filter(None, names), "server"))[:60]


def named_target(word: str) -> Target | None:
    """Return the target for a URL, a path, a saved server, a folder in git or the demo, or else `None`."""
    word = word.strip()
    if is_url(word):
        return url_target(word)
    path = expand_home(word)
    if word and not is_git_address(word) and os.path.exists(path):  # noqa: PTH110 - it never raises
        return path_target(Path(path))
    if word in (DEMO, NEXT_DEMO):
        return demo_target(word)
    from inspector.config.servers.saved_servers import find_saved  # slow to import

    if saved := find_saved(word):
        return checked(saved.target())
    if word.startswith(GIT_PREFIX):
        from inspector.sources.git.parse_target import git_target  # only a git target needs it

        return git_target(word)
    return url_target(with_scheme(word)) if _LOCAL_ADDRESS.fullmatch(word) else None


def typed_target(text: str) -> Target:
    """Parse what was typed in the window: a named target, or else a command line."""
    if re.search("[\0\ud800-\udc7f]", text):  # higher surrogates encode the bytes of a file name
        raise InputError("The address contains a NUL or an invalid Unicode character.")
    text = text.strip()  # including a pasted no-break space, which would become part of a word
    target = named_target(text)
    if isinstance(target, PathTarget) and is_program(target.path):
        return command_target([str(target.path.absolute())])
    if target:
        return target
    words = split_command(text)
    if len(words) == 1 and words[0] != text:
        return typed_target(words[0])  # a path in quotes, as file managers copy it
    return command_line_target(words)


def command_line_target(words: list[str]) -> ServerTarget:
    """Return the target for a command. Leading `NAME=value` words set variables, as in a shell."""
    env, command = split_variables(words)
    return replace(command_target(command), env=env)


def is_program(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() in (".json", ".skillsnap", ".skillsrec", ".toml", ".md"):
        return False
    return native.is_program(path) and not is_archive(path)


def parse_headers(lines: Iterable[str]) -> dict[str, str]:
    pairs = (_pair(line, ":", "A header is written as `Name: value`.") for line in lines if line.strip())
    return {name: value.strip() for name, value in pairs}


def with_env(target: ServerTarget, lines: Iterable[str]) -> ServerTarget:
    """Add environment variables: `NAME=value` sets one, and `NAME` passes ours on. The last line wins."""
    env = dict(target.env)
    passed = {entry.removesuffix("?"): entry for entry in target.passed_env}
    usage = "A variable is written as `NAME=value`, or as `NAME` to pass on your own."
    for line in filter(str.strip, lines):
        if _PASSED_NAME.fullmatch(line.strip()):
            name = line.strip().removesuffix("?")
            passed[name] = line.strip()
            env.pop(name, None)
        else:
            name, value = _pair(line, "=", usage)
            env[name] = value
            passed.pop(name, None)
    return replace(target, env=env, passed_env=tuple(passed.values()))


def _pair(line: str, separator: str, usage: str) -> tuple[str, str]:
    name, found, value = line.partition(separator)
    if not found or not name.strip():
        raise InputError(usage)  # without the line, which may be a secret
    return name.strip(), value


def checked(target: ServerTarget) -> ServerTarget:
    """Return the target unchanged. Raises `InputError` if its settings cannot work."""
    if target.url is not None:
        try:
            parts = urlsplit(target.url)
            is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            message = f"{masked_url(target.url)} is not an http:// or https:// URL."
            if target.url.startswith("skill:"):
                message += " To open one skill, give its server and then the URI."
            raise InputError(message)
    elif not target.command or not target.command[0]:
        raise InputError("There is no command to run.")
    if target.start and not any(split_variables(target.start)[1][:1]):
        raise InputError("The start command names no program to run.")
    if target.url and target.transport is Transport.STDIO:
        raise InputError("A URL cannot use the stdio transport.")
    for name, value in target.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InputError("A header name contains a character that HTTP does not allow.")
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]|^\s|\s$", value):
            raise InputError(f"The value of the header {name} has a line break, or a space at one end.")
    if target.client_name and not re.fullmatch(r"[!-~]([ -~]*[!-~])?", target.client_name):
        raise InputError("The client name is sent in a header, so it must be plain ASCII on one line.")
    for setting in (*COMMAND_SETTINGS, *PATH_SETTINGS):
        value = setting.value_in(target)
        for part in value if isinstance(value, tuple) else (value,):
            check_locale(str(part), f"The setting “{setting.label}”")
    for name, value in target.env.items():
        check_locale(name + value, f"The variable {name}")
    check_oauth(target.oauth)
    return target
