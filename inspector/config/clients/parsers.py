"""How each client parses an entry. docs/development/client-rules.md has the source of each rule."""

import contextlib
import io
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dotenv import dotenv_values

from inspector.config import parse_file
from inspector.config.clients import oauth, plugins, variable_syntax
from inspector.config.clients.entry import BuiltIn, ConfigEntry, Unusable, as_text
from inspector.config.clients.imported_server import ClientApp, Prompt
from inspector.config.servers.variables import VARIABLE, map_texts
from inspector.model.command_lines import expand_home
from inspector.model.errors import InputError
from inspector.model.settings.target import OAuth, ServerTarget, Transport
from inspector.model.values import items, member, string

_TRANSPORTS = {
    "stdio": Transport.STDIO,
    "local": Transport.STDIO,
    "sse": Transport.SSE,
    # Most clients fall back to SSE under these names too.
    **dict.fromkeys(
        ("", "http", "remote", "streamable-http", "streamablehttp", "streamable_http"), Transport.AUTO
    ),
}


def _common_format(
    entry: ConfigEntry,
    sign_in: Callable[[ConfigEntry], OAuth] = lambda _: OAuth(),
    url_keys: tuple[str, ...] = ("url",),
    command: tuple[str, ...] = (),
    env_key: str = "env",
) -> ServerTarget:
    """Parse the format that most clients share, leaving its variables as they are written."""
    kind = entry.text("type") or ""
    transport = _TRANSPORTS.get(kind.lower())
    if transport is None:
        raise Unusable(f"the transport {kind} is not supported")
    url = next(filter(None, map(entry.text, url_keys)), None)
    if url and transport is not Transport.STDIO:
        headers = entry.pairs("headers")
        return ServerTarget(entry.name, url=url, transport=transport, headers=headers, oauth=sign_in(entry))
    if not command:
        program = entry.text("command")
        if not program:
            raise Unusable(_missing_address(entry, transport, url_keys[0]))
        command = (program, *entry.words("args"))
    return ServerTarget(
        entry.name, command=command, env=entry.pairs(env_key), cwd=Path(entry.text("cwd") or ".")
    )


def _missing_address(entry: ConfigEntry, transport: Transport, url_key: str) -> str:
    if transport is Transport.STDIO:
        return "it has no command"
    for key in ("url", "httpUrl", "serverUrl", "uri"):
        if member(entry.raw, key):
            return f"{entry.client} takes a URL from `{url_key}`, not from `{key}`"
    return f"it has neither a command nor `{url_key}`"


def _with_env_file(
    entry: ConfigEntry, target: ServerTarget, translate: variable_syntax.Translator
) -> ServerTarget:
    name = target.command and entry.text("envFile")
    if not name:
        return target
    path = entry.workspace / expand_home(VARIABLE.sub(_from_environment, translate(name)))
    try:
        text = parse_file.read_text(path)
    except InputError as error:
        why = str(error).replace(str(path), name)  # the path may contain a variable's value
        raise Unusable(f"its envFile cannot be read. {why.removesuffix('.')}") from None
    # VS Code expands no variables in an env file, and a saved server must not store their values.
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    given = {key: value for key, value in values.items() if value is not None}
    return replace(target, env={**given, **target.env})


def _from_environment(variable: re.Match[str]) -> str:
    _kind, name, default = variable.groups()
    return os.environ.get(name) or default or ""


def _with_shell_variables(entry: ConfigEntry, target: ServerTarget, *, empties_pairs: bool) -> ServerTarget:
    in_pairs = variable_syntax.shell_like(entry, empties=empties_pairs)
    rest = map_texts(replace(target, env={}, headers={}), variable_syntax.shell_like(entry, empties=False))
    return replace(
        rest,
        env={name: in_pairs(value) for name, value in target.env.items()},
        headers={name: in_pairs(value) for name, value in target.headers.items()},
        keeps_unset_variables=True,
    )


def _any_client(
    entry: ConfigEntry, sign_in: Callable[[ConfigEntry], OAuth] = oauth.any_client
) -> ServerTarget:
    translate = variable_syntax.any_client(entry)
    return _with_env_file(entry, map_texts(_common_format(entry, sign_in), translate), translate)


def _vs_code(entry: ConfigEntry) -> ServerTarget:
    translate = variable_syntax.vs_code(entry)
    target = _common_format(entry, oauth.vs_code)
    if (target.url or "").startswith(("unix:", "pipe:")):
        raise Unusable("HTTP over a socket or a named pipe is not supported")
    return _with_env_file(entry, map_texts(target, translate), translate)


def _claude_desktop(entry: ConfigEntry) -> ServerTarget:
    target = _common_format(entry)
    if target.url:
        entry.notes.append(
            "Claude Desktop takes only commands from this file; a URL is added as a connector."
        )
    return target


def _claude_code(entry: ConfigEntry) -> ServerTarget:
    if entry.text("type") == "sdk":
        raise BuiltIn("it runs inside a program that is built on the Claude Agent SDK")
    # On Windows, Claude Code writes a project's folder with either kind of slash.
    for folder in (str(entry.workspace), entry.workspace.as_posix()):
        entry.is_disabled |= entry.name in items(
            entry.file.document, "projects", folder, "disabledMcpServers"
        )
    sign_in = oauth.claude_code
    if member(entry.raw, "oauthClientId"):  # Copilot reads `.mcp.json` too
        sign_in = oauth.copilot
    target = _common_format(entry, sign_in)
    if target.url and not entry.text("type"):
        entry.notes.append('Claude Code refuses a `url` without `"type": "http"`.')

    known = {"CLAUDE_PROJECT_DIR": str(entry.workspace)}
    # A plugin needs no manifest, so `${CLAUDE_PLUGIN_…}` variables also identify a plugin.
    if (entry.workspace / plugins.CLAUDE_MANIFEST).is_file() or "${CLAUDE_PLUGIN_" in str(entry.raw):
        known = {
            "CLAUDE_PROJECT_DIR": str(Path.cwd()),
            "CLAUDE_PLUGIN_ROOT": str(entry.workspace),
            "CLAUDE_PLUGIN_DATA": variable_syntax.plugin_data(entry),
        }
    target = map_texts(target, variable_syntax.claude_code(entry, known))
    if target.command:
        target = replace(target, env={**known, **target.env})
    return replace(target, keeps_unset_variables=True)


def _agent_plugin(entry: ConfigEntry) -> ServerTarget:
    target = _common_format(entry, oauth.any_client)
    if target.command:
        target = plugins.agent_plugin_command(entry, target)
    return replace(target, is_literal=True)


def _codex(entry: ConfigEntry) -> ServerTarget:
    timeout = entry.timeout("startup_timeout_ms", per_second=1000)
    if entry.text("startup_timeout_sec"):
        timeout = entry.timeout("startup_timeout_sec")
    target = replace(_common_format(entry, oauth.codex), timeout=timeout)
    if target.command:
        return replace(target, passed_env=_codex_passed_env(entry, target))
    if target.headers:
        entry.notes.append("`headers` is not sent, since Codex reads only `http_headers`.")
    headers = entry.pairs("http_headers")
    for header, name in entry.pairs("env_http_headers").items():
        headers[header] = variable_syntax.variable(entry, f"env:{name.strip()}", "")  # not sent if unset
    token = entry.text("bearer_token_env_var")
    if token:
        headers["Authorization"] = "Bearer " + variable_syntax.variable(entry, f"env:{token}")
    return replace(target, headers=headers, transport=Transport.HTTP)


def _codex_passed_env(entry: ConfigEntry, target: ServerTarget) -> tuple[str, ...]:
    """Return `env_vars` as optional names: Codex skips an unset variable, and `env` overrides them."""
    rows = entry.value("env_vars") or []
    if not isinstance(rows, list):
        raise Unusable("`env_vars` must be a list")
    names = [string(row, "name") or as_text(row, "each of `env_vars`") for row in rows]
    return tuple(f"{name}?" for name in map(str.strip, names) if name not in target.env)


def _copilot(entry: ConfigEntry) -> ServerTarget:
    target = _with_shell_variables(entry, _common_format(entry, oauth.copilot), empties_pairs=False)
    return replace(target, timeout=entry.timeout("timeout", per_second=1000))


def _gemini(entry: ConfigEntry) -> ServerTarget:
    entry.is_disabled |= _is_off_in_gemini(entry)
    command = tuple(shlex.split(entry.text("serverCommand") or ""))
    target = _common_format(entry, oauth.gemini, ("httpUrl", "url"), command)
    if target.url and (entry.text("httpUrl") or entry.text("type") == "http"):
        target = replace(target, transport=Transport.HTTP)
    target = _with_shell_variables(entry, target, empties_pairs=True)
    return replace(target, timeout=entry.timeout("timeout", per_second=1000))


def _is_off_in_gemini(entry: ConfigEntry) -> bool:
    def names_under(key: str) -> list[str]:
        return [str(each).strip().lower() for each in items(entry.file.document, "mcp", key)]

    name = entry.name.strip().lower()
    allowed = names_under("allowed")
    if name in names_under("excluded") or (allowed and name not in allowed):
        return True
    if entry.file.path is None:
        return False
    switches = entry.file.path.with_name("mcp-server-enablement.json")
    with contextlib.suppress(InputError):
        states = parse_file.parse_json(parse_file.read_text(switches), switches)
        return member(states, name, "enabled") is False
    return False


def _windsurf(entry: ConfigEntry) -> ServerTarget:
    target = _common_format(entry, url_keys=("serverUrl", "url"))
    return map_texts(target, variable_syntax.env_or_file(entry))


def _devin(entry: ConfigEntry) -> ServerTarget:
    target = _common_format(entry, oauth.devin, ("serverUrl", "url"))
    if entry.text("transport") == "sse" and target.url:
        target = replace(target, transport=Transport.SSE)
    return map_texts(target, variable_syntax.env_or_file(entry))


def _opencode(entry: ConfigEntry) -> ServerTarget:
    if entry.raw.keys() == {"enabled"}:
        raise BuiltIn("this entry only enables or disables a server that is defined in another file")
    target = _common_format(entry, oauth.opencode, command=entry.words("command"), env_key="environment")
    target = map_texts(target, variable_syntax.env_or_file(entry))
    return replace(target, timeout=entry.timeout("timeout", per_second=1000))


def _zed(entry: ConfigEntry) -> ServerTarget:
    entry.value("remote")  # mark it as read: it matters only in a project on another machine
    program = entry.text("command", "path")
    if program:  # an older form
        entry.value("settings")
        command = (program, *entry.words("command", "args"))
        return ServerTarget(entry.name, command=command, env=entry.pairs("command", "env"), cwd=Path())
    if "settings" in entry.raw and not entry.text("command") and not entry.text("url"):
        raise BuiltIn("a Zed extension provides it, and the file does not contain its command")
    return _common_format(entry, oauth.zed)


def _goose(entry: ConfigEntry) -> ServerTarget:
    if (entry.text("type") or "").lower() in ("builtin", "platform", "frontend"):
        raise BuiltIn("it is built into Goose")
    if entry.text("type") == "sse":
        entry.notes.append("Goose no longer connects over SSE.")
    command: tuple[str, ...] = ()
    program = entry.text("cmd")
    if program:
        command = (program, *entry.words("args"))
    target = _common_format(entry, url_keys=("uri",), command=command, env_key="envs")
    values = entry.pairs("envs")
    for name in entry.words("env_keys"):
        if name not in values:
            values[name] = _goose_secret(entry, name)
    if target.command:
        target = replace(target, env=values)
    else:
        target = map_texts(target, variable_syntax.goose(entry, values))
    return replace(target, timeout=entry.timeout("timeout"))


def _goose_secret(entry: ConfigEntry, name: str) -> str:
    """Take a secret from the environment, or ask for it. Goose would try its keyring, which we never open."""
    if name in os.environ:
        return variable_syntax.variable(entry, f"env:{name}")
    return variable_syntax.prompt_variable(entry, Prompt(name, name, True, None))


PARSERS: dict[ClientApp, Callable[[ConfigEntry], ServerTarget]] = {
    ClientApp.CLAUDE_DESKTOP: _claude_desktop,
    ClientApp.CLAUDE_CODE: _claude_code,
    ClientApp.CODEX: _codex,
    ClientApp.VS_CODE: _vs_code,
    ClientApp.COPILOT: _copilot,
    ClientApp.CURSOR: partial(_any_client, sign_in=oauth.cursor),
    ClientApp.GEMINI: _gemini,
    ClientApp.DEVIN: _devin,
    ClientApp.WINDSURF: _windsurf,
    ClientApp.OPENCODE: _opencode,
    ClientApp.ZED: _zed,
    ClientApp.GOOSE: _goose,
    ClientApp.PLUGIN: _agent_plugin,
    ClientApp.ANY: _any_client,
}
