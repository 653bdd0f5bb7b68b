"""Turns an exchange into a command that repeats it: `skills-inspector send`, or curl."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from inspector import __version__
from inspector.config.servers.variables import without_passed_values
from inspector.content import strict_json
from inspector.model.command_lines import join_command
from inspector.model.evidence.capture import EXTENSION, MODERN_REVISION
from inspector.model.evidence.traffic import Body, Connection, Exchange, HttpDetails
from inspector.model.secrets.detect import MASK, masked_command, masked_url, without_known
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.secrets.patterns import SCHEME, may_be_credential
from inspector.model.settings.declare import Setting, ValueKind
from inspector.model.settings.target import OUR_CLIENT_NAME, SETTINGS, Era, ServerTarget, Transport
from inspector.model.values import Json, member, string
from inspector.reports.copy_as.script import Script, ScriptWriter
from inspector.reports.copy_as.shells import DEFAULT_SHELL, Shell

_REVISION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
_OUR_CAPABILITIES: Json = {"extensions": {EXTENSION: {}}}
_SESSION = "mcp-session-id"
_REVISION = "mcp-protocol-version"
# Curl adds the first four itself. The others belong to a closed connection.
_NOT_REPEATED = ("host", "content-length", "connection", "accept-encoding", "cookie", "last-event-id")
# The first two are taken from the exchange's connection. The others apply to a verification, not a request.
_SETTINGS_LEFT_OUT = ("era", "client_name", "start", "build", "watched", "wait", "concurrency", "looks_again")
_POST_HEADERS = {"accept": "application/json, text/event-stream", "content-type": "application/json"}


def is_repeatable(exchange: Exchange) -> bool:
    """Return whether the exchange has a complete request that we may send, and a server to send it to."""
    if exchange.connection is None or exchange.connection.target is None:
        return False
    request = _parse_json(Body.of(exchange.request_body).masked())
    return string(request, "method") not in (None, "tools/call")


def send_command(exchange: Exchange, shell: Shell = DEFAULT_SHELL) -> Script | None:
    connection = exchange.connection
    if connection is None or connection.target is None or not is_repeatable(exchange):
        return None
    return _Send(exchange, connection, connection.target, shell).script()


def curl_command(exchange: Exchange, shell: Shell = DEFAULT_SHELL) -> Script | None:
    """Return a curl command, if possible. Over the old SSE transport, the reply stream is closed by now."""
    connection = exchange.connection
    http = exchange.http
    if connection is None or connection.target is None or http is None:
        return None
    if (http.verb == "POST" and exchange.transport is Transport.SSE) or exchange.method == "tools/call":
        return None
    if Body.of(exchange.request_body).is_cut:
        return None
    return _Curl(exchange, connection, connection.target, shell).script(http)


def own_params(request: Json, exchange: Exchange) -> Json:
    """Return a request's parameters, without the `_meta` keys that a manual request adds automatically."""
    params = member(request, "params")
    meta = member(params, "_meta")
    connection = exchange.connection
    if connection is None or not exchange.is_modern or not isinstance(meta, dict):
        return params
    added = {
        _REVISION_KEY: MODERN_REVISION,
        _CAPABILITIES_KEY: connection.capabilities,
        _CLIENT_KEY: {"name": connection.client_name, "version": __version__},
    }
    own = {key: value for key, value in params.items() if key != "_meta"}
    own_meta = {key: value for key, value in meta.items() if key not in added or added[key] != value}
    own_meta |= {key: None for key in added if key not in meta}  # null removes a default
    if own_meta:
        own["_meta"] = own_meta
    return own


def _parse_json(content: bytes) -> Json:
    with contextlib.suppress(ValueError):
        return strict_json.load(content.decode())
    return None


def _compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


class _Command:
    """The base of the send and curl commands. Writes settings as shell words, with variables for secrets."""

    def __init__(
        self, exchange: Exchange, connection: Connection, target: ServerTarget, shell: Shell
    ) -> None:
        self.exchange = exchange
        self.connection = connection
        self.target = target
        self.headers = {**target.headers, **(exchange.edited_headers or {})}
        self.shell = shell
        self.writer = ScriptWriter(shell)
        self.body = Body.of(exchange.request_body)
        self.request = _parse_json(self.body.unmasked())
        self._secrets = Secrets([*Secrets.of(target), *self.body.secrets])

    def mask(self, text: str) -> str:
        return self._secrets.mask(without_known(text, self.target))

    def text(self, text: str, place: str) -> str:
        return self.writer.with_variables(self.mask(text), text, place)

    def url(self, url: str, place: str = "the URL") -> str:
        masked = self.mask(masked_url(url))
        if "://" in url and "://" not in masked:  # too long to search for credentials, so masked whole
            return self.writer.variable("URL", place, url)
        return self.writer.with_variables(masked, url, place, "URL_SECRET")

    def setting(self, name: str, value: str, kind: str, prefix: str) -> str:
        """Return `prefix` and the value of a header or environment variable, as one shell word."""
        is_harmless = self.mask(value) == value and masked_command([value]) == (value,)
        if not value or (is_harmless and not may_be_credential(name, value)):
            return self.shell.quoted(prefix + value)
        scheme = SCHEME.match(value)
        if scheme and name.lower() == "authorization":
            meaning = f"what follows {scheme[0].strip()} in the {kind} {name}"
            return self.secret_after(prefix + scheme[0], "TOKEN", meaning, value[scheme.end() :])
        return self.secret_after(prefix, name, f"the value of the {kind} {name}", value)

    def secret_after(self, prefix: str, name: str, meaning: str, value: str) -> str:
        return self.shell.joined([self.shell.quoted(prefix), self.writer.variable(name, meaning, value)])

    def header_words(self, headers: Mapping[str, str]) -> list[str]:
        return [self.setting(name, value, "header", f"{name}: ") for name, value in headers.items()]

    def header_options(self, headers: Mapping[str, str]) -> list[str]:
        return [f"--header {word}" for word in self.header_words(headers)]

    @property
    def has_login_in_url(self) -> bool:
        return f"://{MASK}@" in masked_url(self.target.url or "")

    @property
    def is_signed_in(self) -> bool:
        is_given = self.has_login_in_url or "authorization" in map(str.lower, self.target.headers)
        http = self.exchange.http
        return http is not None and not is_given and "authorization" in dict(http.request_headers)


class _Send(_Command):
    def script(self) -> Script:
        target = replace(self.target, headers=self.headers)
        if target.url:
            phrases = [self.url(target.url), *self._request(), *self._options(target), *self._access_token()]
        elif target.shown_as:  # the demo, whose last argument is its name
            phrases = [target.command[-1], *self._request(), *self._options(target)]
        else:
            options = self._options(replace(target, cwd=target.cwd or Path()))
            phrases = [*self._request(), *options, self.shell.end_of_options, *self._command()]
        self.writer.add("skills-inspector send", *phrases)
        return self.writer.script()

    def _request(self) -> list[str]:
        connection = self.connection
        phrases = [f"--method {self.text(self.request['method'], 'the method')}"]
        params = own_params(self.request, self.exchange)
        if params:
            phrases.append(f"--params {self.text(_compact(params), 'the request')}")
        phrases.append(f"--protocol {Era.MODERN if self.exchange.is_modern else Era.LEGACY}")
        if connection.client_name != OUR_CLIENT_NAME:
            phrases.append(f"--client-name {self.text(connection.client_name, 'the name of the client')}")
        if connection.capabilities not in (None, _OUR_CAPABILITIES):
            phrases.append(
                f"--capabilities {self.text(_compact(connection.capabilities), 'the capabilities')}"
            )
        return phrases

    def _options(self, target: ServerTarget) -> list[str]:
        """Return an option for each connection setting that applies and does not have its default."""
        phrases = [f"--env {self.shell.quoted(entry)}" for entry in target.passed_env if target.command]
        target = without_passed_values(target)
        for setting in SETTINGS:
            value = setting.value_in(target)
            if not setting.option or setting.name in _SETTINGS_LEFT_OUT or value in (setting.default, ""):
                continue
            if not setting.applies(is_url=bool(target.url), runs_program=not target.url):
                continue
            if setting.kind is ValueKind.SWITCH:
                phrases.append(setting.option if value else setting.option.replace("--", "--no-"))
            else:
                phrases += [f"{setting.option} {word}" for word in self._values(setting, value)]
        return phrases

    def _values(self, setting: Setting, value: Any) -> list[str]:
        """Return a setting's values as shell words, one for each time that its option is repeated."""
        match setting.kind:
            case ValueKind.HEADERS:
                return self.header_words(value)
            case ValueKind.ENVIRONMENT:
                return [self.setting(name, text, "variable", f"{name}=") for name, text in value.items()]
            case ValueKind.COMMAND if masked_command(value) == value:
                value = join_command(value)
            case ValueKind.COMMAND | ValueKind.SECRET:
                return [self.writer.variable(setting.name, setting.noun, str(value))]
            case ValueKind.URL:
                return [self.url(value, f"the URL of {setting.noun}")]
            case ValueKind.PATHS:
                return [self.text(str(path.absolute()), setting.noun) for path in value]
            case ValueKind.FILE | ValueKind.FOLDER:
                value = value.absolute()
            case ValueKind.SECONDS:
                value = f"{value:g}"
        return [self.text(str(value), setting.noun)]

    def _access_token(self) -> list[str]:
        if not self.is_signed_in or self.target.oauth.client_credentials:
            return []
        self.writer.comment("Set MCP_ACCESS_TOKEN to an access token, or leave it unset to use your sign-in.")
        return [self.shell.if_set("MCP_ACCESS_TOKEN", "--header=Authorization: Bearer ")]

    def _command(self) -> list[str]:
        command = self.target.command
        words: list[str] = []
        for place, masked in enumerate(masked_command(command)):
            masked = self.mask(masked)
            if masked == MASK and words and re.fullmatch(r"--?[a-z][a-z-]*", command[place - 1]):
                option = command[place - 1]
                words.append(self.writer.variable(option, f"the value of {option}", command[place]))
            else:
                words.append(
                    self.writer.with_variables(masked, command[place], f"argument {place} of the command")
                )
        return words


class _Curl(_Command):
    def script(self, http: HttpDetails) -> Script:
        headers = dict(http.request_headers)
        given = {name.lower() for name in self.headers}
        left_out = {*_NOT_REPEATED, *given, "authorization", _SESSION}
        own = {name: value for name, value in headers.items() if name not in left_out}
        common = self._common(http)
        if _SESSION in headers and _SESSION not in given:
            self._open_session(own, common)
            common = [f'--header "{_SESSION}: $session"', *common]
        phrases = ["curl --silent --show-error --no-buffer"]
        if http.verb != "POST":
            phrases.append(f"--request {self.shell.quoted(http.verb)}")
        phrases += self._headers(own)
        phrases += self.header_options(self.exchange.edited_headers or {})
        if self.body.size:
            phrases.append(self._data(self.body.unmasked().decode(errors="replace")))
        self.writer.add(*phrases, *common)
        return self.writer.script()

    def _common(self, http: HttpDetails) -> list[str]:
        target = self.target
        phrases = self.header_options(target.headers)
        if self.is_signed_in:
            header = self.secret_after(
                "authorization: Bearer ", "ACCESS_TOKEN", "an access token for this server", ""
            )
            phrases.append(f"--header {header}")
        files = {"--cacert": target.ca_file, "--cert": target.client_cert, "--key": target.client_key}
        for option, file in files.items():
            if file:
                path = str(file.absolute())
                if option == "--cert":  # a colon would start a password, except after a drive letter
                    path = path[:2] + path[2:].replace(":", "\\:")
                phrases.append(f"{option} {self.shell.quoted(path)}")
        if target.proxy:
            phrases.append(f"--proxy {self.url(target.proxy, 'the URL of the proxy')}")
        return [*phrases, f"--globoff --url {self._address(http)}"]

    def _address(self, http: HttpDetails) -> str:
        """Return the URL after redirects. If curl followed them, our headers could reach another host."""
        given = self.target.url or ""
        reached = http.url
        if self.has_login_in_url and f"://{MASK}@" not in reached:
            reached = reached.replace("://", f"://{MASK}@", 1)
        if reached == self.mask(masked_url(given)):
            return self.url(given)
        # The masked values are not known here, so use placeholders that give each mask its own variable.
        places = count()
        unknown = re.sub(re.escape(MASK), lambda _: f"<{next(places)}>", reached)
        return self.writer.with_variables(reached, unknown, "the URL", "URL_SECRET")

    def _open_session(self, own: dict[str, str], common: list[str]) -> None:
        agreed = {name: own[name] for name in ("user-agent", _REVISION) if name in own}
        params = {
            "protocolVersion": agreed.get(_REVISION),
            "capabilities": self.connection.capabilities or {},
            "clientInfo": {"name": self.connection.client_name, "version": __version__},
        }
        first = {name: value for name, value in agreed.items() if name != _REVISION}
        self.writer.comment("This server keeps sessions, so the first two commands open one.")
        quietly = f"--silent --show-error --output {self.shell.null_device}"
        start, end = self.shell.capture_header(_SESSION, "session")
        self.writer.add(
            start,
            quietly,
            *self._headers(_POST_HEADERS | first),
            self._data(_compact({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})),
            *common,
            end,
        )
        self.writer.add(
            f"curl {quietly}",
            *self._headers(_POST_HEADERS | agreed),
            self._data(_compact({"jsonrpc": "2.0", "method": "notifications/initialized"})),
            f'--header "{_SESSION}: $session"',
            *common,
        )

    def _headers(self, headers: dict[str, str]) -> list[str]:
        params = member(self.request, "params")
        phrases = []
        for name, masked in headers.items():
            value = masked
            if name == "mcp-name" and MASK in masked:  # the header copies a parameter that has a secret
                value = string(params, "uri") or string(params, "name") or masked
            word = self.writer.with_variables(f"{name}: {masked}", f"{name}: {value}", "the request")
            phrases.append(f"--header {word}")
        return phrases

    def _data(self, body: str) -> str:
        return f"--data-raw {self.text(body, 'the request')}"
