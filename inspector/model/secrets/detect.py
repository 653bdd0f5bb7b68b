"""Finds the credentials in a server's settings: its URL, command line, headers and variables."""

import base64
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from urllib.parse import unquote

from inspector.model.command_lines import join_command
from inspector.model.secrets.patterns import (
    KNOWN_TOKEN,
    PATH_TOKEN,
    PRIVATE_KEY,
    SCHEME,
    is_credential,
    is_secret_name,
    is_switch,
    looks_generated,
    looks_random,
    may_be_credential,
)
from inspector.model.settings.declare import PAIR_KINDS, ValueKind
from inspector.model.settings.target import SECRET_SETTINGS, ServerTarget

MASK = "***"

_LONGEST_URL = 2500
_URL = re.compile(r"[A-Za-z][\w+.:-]*://")
# People do not escape a password, so it may contain `#`, `/`, `?` and `@`. A port is not matched.
_USER_AND_COLON = r"[^/?#\s:\[]*:(?!\d{1,5}(?:[/?]|$))"
_WEB_USERINFO = re.compile(rf"(?<=://)(?:{_USER_AND_COLON}.*?(?=@[\w.:\[\]-]*(?:[/?]|$))|[^/?#\s]+(?=@))")
_OTHER_USERINFO = re.compile(rf"(?<=://)(?:{_USER_AND_COLON}.*|[^/?#\s]+)(?=@)")
# With no scheme, as in `user:password@tcp(host)/db` and `user:password@host:5432`.
_BARE_USERINFO = re.compile(r"^[\w.-]+:.+(?=@(?:\w*\(|/|[\w.-]+:\d{1,5}(?:/|$)))")
_QUERY_PAIR = re.compile(r"(?<=[?&#])([^=?&#\s]{1,200})=([^&#\s]*)")
# Pairs inside JSON, or inside a connection string.
_EMBEDDED = re.compile(r""""([\w.-]{1,60})"\s*:\s*"((?:[^"\\]|\\.)+)"|(?<=;)\s*([\w .-]{1,60})=([^;]+)""")
# JSON pairs in single quotes, or with the escapes of JSON inside a string.
_EMBEDDED_REQUOTED = re.compile(r"""(?:'|\\+")([\w.-]{1,60})(?:'|\\+")\s*:\s*(?:'|\\+")([^'"\\]+)""")
# A token on its own: mixed case with digits, or a vendor's prefix and a long tail.
_BARE_TOKEN = re.compile(r"(?=.*\d)(?:(?=.*[a-z])(?=.*[A-Z])\w[\w+=-]{19,}|[a-z]+(?:_[a-z]+)?_[^\W_]{20,})")
_HEADER_NAME = re.compile(r"(?i)x-[\w-]+:?|authorization:?|bearer")
_FORWARDING_OPTIONS = ("-e", "--env", "-H", "--header")
_SHELL_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s;&|]|[&;|](?=[^\s&|]))+""")
_SHELL_PUNCTUATION = "\"';&|() "
_SCRIPT_OPTION = re.compile(r"(?i)-[a-z]{0,3}c|/[ck]|-command")  # as in `sh -c` and `cmd /c`
# A shell variable or substitution, which refers to a secret but does not contain it.
_SHELL_REFERENCE = re.compile(r"""["']?(\$(env:)?[A-Za-z_]\w*|%\w+%|\$\(.*|`.*)["']?""")
# mysql's `-pPASSWORD`, but not a port, a build property or a long option with one dash.
_ATTACHED_PASSWORD = re.compile(
    r"-p(?![\d:./]+(tcp|udp)?$|[:=]|[a-z][a-z-]*=|(ort|ath|rofile|roject|roxy|roto|rint|arallel|aram|lugin|refix|id|ackage"
    r"|retty|review|rod|rocess|ull|ublic|ool|oll|olicy|latform|prof|attern|ermi|ass"
    r"|kg|rompt|roper|ython)[a-z-]*$)(\S{4,})"
)
# A possible key after an option of any name, but not a path, a package or a container id.
_OPTION_VALUE = re.compile(r"(?![0-9a-f]{1,12}$|-)[^\s/\\.:,]{8,}|(?=.*[A-Z])[A-Za-z0-9+/]{20,}=*")
_NAMED_ARGUMENT = re.compile(r"([\w.-]+)(=|:\s*(?!//))(.+)", re.DOTALL)


class _Finder:
    """Finds credentials in settings. Each method returns its text masked, and adds to `found`."""

    def __init__(self, is_secret: Callable[[str, str], bool] = may_be_credential) -> None:
        self.found: list[str] = []
        self._is_secret = is_secret
        self._is_in_script = False

    def url(self, url: str) -> str:
        userinfo = _WEB_USERINFO if url.lower().startswith("http") else _OTHER_USERINFO
        url = userinfo.sub(self._hide_userinfo, url)
        url = _QUERY_PAIR.sub(self._hide_parameter, url)
        return KNOWN_TOKEN.sub(self._hide, PATH_TOKEN.sub(self._hide, url))

    def command(self, words: Sequence[str]) -> list[str]:
        return list(map(self.argument, words, ("", *words)))

    def argument(self, argument: str, previous: str = "") -> str:
        if previous in ("-u", "--user") and ":" in argument and not re.fullmatch(r"\d+:\d+", argument):
            self._record(argument, argument.partition(":")[2])
            return MASK
        if self._is_in_script and _SHELL_REFERENCE.fullmatch(argument):
            return argument
        if _is_secret_value_of(previous, argument):
            self.pair(previous, argument)
            return MASK
        attached = _ATTACHED_PASSWORD.fullmatch(argument)
        if attached:
            self.pair("-pw", argument[2:])
            return f"-p{MASK}"
        argument = PRIVATE_KEY.sub(self._hide, argument)
        argument = _EMBEDDED.sub(self._hide_embedded, argument)
        argument = _EMBEDDED_REQUOTED.sub(self._hide_embedded, argument)
        if _URL.match(argument):
            return self.url(argument)
        argument = _BARE_USERINFO.sub(self._hide_userinfo, argument)
        if is_script(argument, previous):
            return self._script(argument)
        named = _NAMED_ARGUMENT.fullmatch(argument)
        if named:
            return self._named(*named.groups(), is_forwarded=previous in _FORWARDING_OPTIONS)
        if len(_SHELL_WORD.findall(argument)) > 1:
            return self._command_line(argument)
        if "://" in argument:
            return self.url(argument)
        if _BARE_TOKEN.fullmatch(argument) and looks_generated(argument):
            self._record(argument)
            return MASK
        return KNOWN_TOKEN.sub(self._hide, argument)

    def pair(self, name: str, value: str) -> None:
        """Record a credential in a header, variable or option, and its parts: a server may echo only one."""
        value = value.strip()
        self.argument(value)
        if not self._is_secret(name, value) or is_switch(value):
            return
        self._record(value, SCHEME.sub("", value, count=1), value.strip(_SHELL_PUNCTUATION))
        if _URL.match(value) or value.startswith("{"):
            return
        if name.lower() == "cookie":
            self._record(*(cookie.partition("=")[2] for cookie in value.split(";")))
        elif "=" in value.rstrip("="):  # the first value of a connection string
            self._record(re.split(r"[;\s]", value)[0])
        self._record(*(part for part in re.split(r"[\s:;,]", value) if looks_random(part)))

    def _named(self, name: str, separator: str, value: str, *, is_forwarded: bool) -> str:
        if self._is_in_script and _SHELL_REFERENCE.fullmatch(SCHEME.sub("", value)):
            return name + separator + value
        if is_secret_name(name) or (is_forwarded and may_be_credential(name, value)):
            self.pair(name, value)
            words = _SHELL_WORD.findall(value)
            if separator == "=" and len(words) > 1:  # a variable before a command
                self.pair(name, words[0])
            return name + separator + MASK
        return name + separator + self.argument(value, name)

    def _script(self, script: str) -> str:
        was_in_script = self._is_in_script
        self._is_in_script = True
        masked = self._command_line(script)
        self._is_in_script = was_in_script
        return masked

    def _command_line(self, line: str) -> str:
        """Mask a whole command line in one argument, as `sh -c` takes it."""
        masked = iter(self.command([_unquoted(word) for word in _SHELL_WORD.findall(line)]))
        return _SHELL_WORD.sub(lambda word: word[0].replace(_unquoted(word[0]), next(masked)), line)

    def _record(self, *values: str) -> None:
        self.found += [value for value in values if value and value != MASK]

    def _hide(self, match: re.Match[str]) -> str:
        self._record(match[0], unquote(match[0]))
        return MASK

    def _hide_userinfo(self, match: re.Match[str]) -> str:
        if match[0] == "git":  # the same user for everyone, in `ssh://git@host`
            return MASK
        user, _, password = match[0].partition(":")
        as_header = base64.b64encode(utf8(unquote(f"{user}:{password}"))).decode()
        self._record(password or user, unquote(password or user), as_header)
        return MASK

    def _hide_parameter(self, match: re.Match[str]) -> str:
        name, value = match.groups()
        if not value or not may_be_credential(name, unquote(value)):
            return match[0]
        if self._is_secret(name, unquote(value)):
            self._record(value, unquote(value))
        return f"{name}={MASK}"

    def _hide_embedded(self, match: re.Match[str]) -> str:
        name = match[1] or match[3]
        value = match[2] or match[4]
        if not is_secret_name(name):
            return match[0]
        self.pair(name, value)
        return match[0].replace(value, MASK)


def _unquoted(word: str) -> str:
    if word[0] in "\"'" and word[0] == word[-1]:
        return word[1:-1]
    return word


def _is_secret_value_of(label: str, value: str) -> bool:
    """Return whether an argument is a credential, going by the option or header name before it."""
    is_option = label.startswith("-") and "=" not in label
    if is_switch(value) or value.startswith("--") or not (is_option or _HEADER_NAME.fullmatch(label)):
        return False
    if is_secret_name(label):
        return True
    return (
        "=" not in value.rstrip("=") and bool(_OPTION_VALUE.fullmatch(value)) and is_credential(label, value)
    )


def is_script(argument: str, previous: str) -> bool:
    """Return whether an argument is a command line for a shell."""
    return bool(_SCRIPT_OPTION.fullmatch(previous)) and len(_SHELL_WORD.findall(argument)) > 1


def split_url(url: str) -> tuple[str, list[str]]:
    """Return the URL with its credentials masked, and those credentials."""
    finder = _Finder()
    return finder.url(url), finder.found


def split_command_line(command: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Return each word with its credentials masked, and those credentials."""
    parts = []
    for argument, previous in zip(command, ("", *command), strict=False):
        finder = _Finder()
        parts.append((finder.argument(argument, previous), finder.found))
    return parts


def masked_url(url: str) -> str:
    if len(url) > _LONGEST_URL:  # a server may send a huge URL, and the patterns take quadratic time
        return f"(a URL of {len(url):,} characters)"
    return _Finder().url(url)


def masked_command(command: Sequence[str]) -> tuple[str, ...]:
    return tuple(_Finder().command(command))


def masked_address(target: ServerTarget, *, windows: bool = sys.platform == "win32") -> str:
    """Return the URL or the command line, safe to show."""
    if target.shown_as:
        return target.shown_as
    if target.url:
        return masked_url(without_known(target.url, target))
    words = masked_command([without_known(word, target) for word in target.command])
    return join_command(words, windows=windows).replace(f"'{MASK}'", MASK)


def without_known(text: str, target: ServerTarget) -> str:
    """Mask the target's `known_secrets`, which may not look like credentials."""
    for secret in target.known_secrets:
        text = text.replace(secret, MASK)
    return text


def credentials_of(
    target: ServerTarget, is_secret: Callable[[str, str], bool] = may_be_credential
) -> list[str]:
    """Return the credentials in a server's settings. `is_secret` is a test from patterns.py."""
    finder = _Finder(is_secret)
    for setting in SECRET_SETTINGS:
        value = setting.value_in(target)
        if setting.kind is ValueKind.URL:
            finder.url(value or "")
        elif setting.kind is ValueKind.COMMAND:
            finder.command(value)
        elif setting.kind in PAIR_KINDS:
            for name, text in value.items():
                finder.pair(name, text)
        else:
            finder.pair("secret", value or "")
    return [*target.known_secrets, *finder.found]


def credentials_in_command(words: Sequence[str]) -> list[str]:
    finder = _Finder(is_credential)
    finder.command(words)
    return finder.found


def credentials_in_environment(variables: Mapping[str, str] = os.environ) -> list[str]:
    """Find the credentials in inherited variables, by the same rules as in a server's `env`."""
    return credentials_of(ServerTarget("", env=variables), is_credential)


def identity_of(credentials: Iterable[str]) -> str | None:
    """Return a hash that distinguishes callers. It is slow, and too short to confirm a guessed secret."""
    joined = utf8("\n".join(sorted(set(credentials))))
    if not joined:
        return None
    return hashlib.scrypt(joined, salt=b"skills-inspector", n=4096, r=8, p=1, dklen=2).hex()


def utf8(text: str) -> bytes:
    """Encode text, including any lone surrogates."""
    return text.encode("utf-8", "surrogatepass")
