"""Finds secrets in logs and error texts by pattern, since a server can print one that we were never given.

Skill content is never searched this way: it is full of sample keys, and a mask could hide what it says.
"""

import re
from collections.abc import Iterator

from inspector.model.secrets.encoded_search import Span
from inspector.model.secrets.patterns import (
    KNOWN_TOKEN,
    PATH_TOKEN,
    PRIVATE_KEY,
    is_credential,
    is_secret_name,
    looks_generated,
    looks_random,
)

# How far past a cut the text is read, to recognise a secret that spans the cut.
LOOKAHEAD = 1000

_NAME = re.compile(
    r"""(?<![\w.-])(?:([\w.-]{1,80}+)(?:\\*+["'])?+([ \t]*+(?:=>?|:)[ \t]*+)|(--[\w-]{1,80}+) )"""
)
# A value ends before a backslash or its closing quote, so that masking leaves the escapes of JSON intact.
_VALUE = re.compile(
    r"""(?:b?(?P<quote>\\*+["']))?(?i:(?:bearer|basic|token) +)?"""
    r"""(?P<value>(?(quote)(?:(?!(?P=quote))[^\r\n]){1,1000}"""
    r"""|(?:[^\s"'\\;&]|[;&](?![\w ]{0,40}=|\s|$)){1,1000}))"""
)
# Python prints headers as pairs, such as `(b'x-api-key', b'…')`.
_PAIR = re.compile(r"""\(b?'([\w-]{1,80}+)', b?'([^'"\\\r\n]{1,1000}+)'\)""")
_XML_ELEMENT = re.compile(r"<([\w:.-]{1,80}+)>([^<\r\n]{1,1000}+)</\1>")
_AUTHORIZATION = re.compile(r"(?i)\b(?:bearer|basic) +([\w.~+/-]{8,}+=*+)(?![\w\"'\\])")
# People do not escape a password, so it may contain `#`, `/` and `@`. A port is not matched.
_URL_PASSWORD = re.compile(r"""://[^\s/:@"\\]{0,200}+:(?!\d{1,5}(?![^/?\s"']))([^\s"\\]{1,300})@""")
_URL_USER = re.compile(r"""://([^\s/:@"\\]{16,300}+)@""")
_DSN_PASSWORD = re.compile(r"""(?<![\w.-])[\w.-]{1,80}+:([^\s"\\]{1,300})@(?:tcp|unix)\(""")
# A shell or a failed call echoes the command line.
_OPTION_PASSWORD = re.compile(
    r"""\b(?:curl\b.{0,500}? (?:-u|--user) (?:\\*+["'])?[^\s:"'\\]{1,200}+:"""
    r"""|(?:mysql|mariadb)\w{0,8} (?:.{0,500}? )?-p)"""
    r"""(?!\$)([^\s"'\\]{1,300})"""
)
# Within a connection string, only a semicolon ends a value.
_SPACED_PASSWORD = re.compile(r"""(?i); ?(?:password|pwd)=(?![<${])([^;=\r\n"'\\]{1,300});""")
_WEB_URL = re.compile(r"""https?://[^\s"'\\]{1,2000}""")
_COOKIES = re.compile(r"""(?i)\bcookie: *([\w.-]+=[^\r\n"\\]+)""")
# A log is masked one line at a time, so the lines of a private key come without its header.
_KEY_LINE = re.compile(
    r"(?m)^(?=.*[a-z])(?=.*[A-Z])(?:[A-Za-z0-9+/]{40,76}|[A-Za-z0-9+/]{6,75}==?)(?=[\"'\r]|$)"
)

# Placeholders for a secret, including code that a traceback quotes.
_PLACEHOLDER = re.compile(
    r"[*.]+|null|undefined|nil|<.*|\$[{(].*|\$[A-Z_]+|%\w+%|[\[{].?"
    r"|[A-Za-z_.]+[(\[]([\w.]*[)\]]+,?)?|(process\.env|self|this|settings|config)\.[\w.]+\W*"
)
_PROSE = re.compile(r"\W*[A-Za-z_./-]*\W*|\d{1,3}\W*")
_LINE_NUMBER = re.compile(r"\d{1,5}(:\d+)?\W*")
_ESCAPED_BREAK = re.compile(r"(?<!\\)\\++[nrt]")


def find_secrets(content: bytes) -> list[Span]:
    """Return the places in a log that look like a secret. They may overlap."""
    # In Latin-1, an offset in the text is the same offset in the bytes.
    text = _ESCAPED_BREAK.sub(lambda escape: "\n" * len(escape[0]), content.decode("latin-1"))
    spans = [found.span() for pattern in (KNOWN_TOKEN, PRIVATE_KEY) for found in pattern.finditer(text)]
    for pattern in (_URL_PASSWORD, _DSN_PASSWORD, _OPTION_PASSWORD, _SPACED_PASSWORD, _COOKIES):
        spans += [found.span(1) for found in pattern.finditer(text)]
    for pattern in (_URL_USER, _AUTHORIZATION):
        spans += [found.span(1) for found in pattern.finditer(text) if not _PROSE.fullmatch(found[1])]
    for url in _WEB_URL.finditer(text):
        spans += [found.span() for found in PATH_TOKEN.finditer(text, *url.span())]
    spans += [found.span() for found in _KEY_LINE.finditer(text) if looks_random(found[0])]
    spans += [found.span(2) for found in _XML_ELEMENT.finditer(text) if is_secret_field(found[1], found[2])]
    for pair in _PAIR.finditer(text):
        if is_secret_field(pair[1], pair[2]) and looks_generated(pair[2]):
            spans.append(pair.span(2))
    return [*spans, *_named_secrets(text)]


def is_secret_field(name: str, value: str) -> bool:
    """Return whether a named value in a log is a secret. A random request id, for example, is not."""
    if name.lower() == "key" and not looks_generated(value):
        return False  # the key of a map or a cache
    return is_secret_name(name) and is_credential(name, value) and not _PLACEHOLDER.fullmatch(value)


def _named_secrets(text: str) -> Iterator[Span]:
    position = 0
    while label := _NAME.search(text, position):
        position = label.end()
        name = label[1] or label[3]
        value = is_secret_name(name) and _VALUE.match(text, position)
        if value and is_secret_field(name, value["value"]) and not _is_sentence(text, label, value):
            yield value.span("value")
            position = value.end()


def _is_sentence(text: str, label: re.Match[str], found: re.Match[str]) -> bool:
    """Return whether a name and its value are prose, such as `invalid token: expired`, not a setting."""
    value = found["value"]
    if found["quote"]:
        return len(value) < 3  # as in "Unexpected token: '}'"
    if label[2] == ":" and _LINE_NUMBER.fullmatch(value):
        return True
    if label[2] == "=" or looks_generated(value) or not _PROSE.fullmatch(value):
        return False
    # A pair that is alone on its line or in its string is YAML, not prose.
    before = text[max(0, label.start() - 40) : label.start()].rstrip(" ")[-1:]
    after = text[found.end() : found.end() + 1]
    return not (before in '\r\n"' and after in '\r\n"')
