"""Keeps a connection's credentials out of everything that is shown or saved."""

import base64
import contextlib
import html
import json
import os
import re
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, unquote

from inspector.model.secrets import encoded_search, log_patterns
from inspector.model.secrets.detect import MASK, credentials_in_environment, credentials_of, utf8
from inspector.model.secrets.patterns import is_credential, looks_generated
from inspector.model.settings.target import ServerTarget

# Shorter values turn up in ordinary text by chance, so they are masked only in logs, as whole words.
MIN_SECRET_LENGTH = 8
_SHORTEST_IN_LOGS = 3
_FILE_START = 4096

_active: ContextVar["Secrets | None"] = ContextVar("active secrets", default=None)
_all: "weakref.WeakSet[Secrets]" = weakref.WeakSet()


class Secrets:
    """The credentials of one connection. Tokens are added as they are issued."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: frozenset[str] = frozenset()
        self._spellings: frozenset[bytes] = frozenset()
        self._short_patterns: tuple[re.Pattern[bytes], ...] = ()
        self._files: frozenset[bytes] = frozenset()
        self.file_uris: frozenset[str] = frozenset()  # where those files are served
        # How many bytes past a cut must be searched to recognise a secret that spans the cut.
        self.lookahead = log_patterns.LOOKAHEAD
        self.add(*values)
        _all.add(self)

    @classmethod
    def of(cls, target: ServerTarget) -> "Secrets":
        if target.inherit_env:
            inherited = dict(os.environ)
        else:
            inherited = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        return cls([*credentials_of(target, is_credential), *credentials_in_environment(inherited)])

    @classmethod
    def of_process(cls) -> "Secrets":
        """Return the secrets of every connection and of our environment, for text of unknown origin."""
        known = [value for secrets in list(_all) for value in secrets]
        return cls([*known, *credentials_in_environment()])

    @classmethod
    def union(cls, parts: Sequence["Secrets"]) -> "Secrets":
        secrets = cls(value for part in parts for value in part)
        secrets._files = frozenset(file for part in parts for file in part._files)
        secrets.file_uris = frozenset(uri for part in parts for uri in part.file_uris)
        return secrets

    def add(self, *values: str) -> None:
        new = set(values) - self._values
        self._values |= new
        spellings = {spelling for value in new for spelling in _spellings_of(value)}
        longest = max(map(len, spellings), default=0)
        self.lookahead = max(self.lookahead, encoded_search.LONGEST_ESCAPE * longest)
        self._spellings |= spellings
        self._short_patterns += tuple(
            re.compile(rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))%s(?![A-Za-z0-9])" % re.escape(utf8(value)))
            for value in new
            if _SHORTEST_IN_LOGS <= len(value) < MIN_SECRET_LENGTH
        )

    def add_file(self, uri: str, content: bytes) -> None:
        """Keep a whole file secret, even if it is not text."""
        if content:
            self._files |= {content}
            self.file_uris |= {uri}
            self.add(content[:_FILE_START].decode(errors="replace"))

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __bool__(self) -> bool:
        return bool(self._spellings or self._files)

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        """Make `text.shorten` mask these secrets before it cuts, since a cut secret cannot be found later."""
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    def found_in(self, content: bytes) -> bool:
        return bool(self and (content in self._files or encoded_search.find_all(self._spellings, content)))

    def mask(self, text: str) -> str:
        if not self or len(text) < MIN_SECRET_LENGTH:
            return text
        return self.masked_start(text, len(text))

    def masked_start(self, text: str, length: int) -> str:
        """Return the first `length` characters, with no part of a secret in them."""
        seen = utf8(text[: length + self.lookahead])
        return self.mask_bytes(seen, len(utf8(text[:length]))).decode("utf-8", "surrogatepass")

    def mask_bytes(self, content: bytes, length: int | None = None) -> bytes:
        """Mask the content, or its first `length` bytes. Never use this on bytes that will be verified."""
        if not self:
            return content[:length]
        if content in self._files:
            return MASK.encode()
        if length is None:
            length = len(content)
        return _mask_spans(
            content, encoded_search.find_all(self._spellings, content[: length + self.lookahead]), length
        )

    def mask_log_bytes(self, content: bytes, length: int) -> bytes:
        """Mask the first `length` bytes of a log or an error, including short secrets and likely secrets."""
        seen = content[: length + self.lookahead]
        spans = log_patterns.find_secrets(seen)
        spans += [found.span() for pattern in self._short_patterns for found in pattern.finditer(seen)]
        if self:
            spans += encoded_search.find_all(self._spellings, seen)
        return _mask_spans(content, spans, length)

    def mask_log(self, text: str) -> str:
        content = utf8(text)
        return self.mask_log_bytes(content, len(content)).decode("utf-8", "surrogatepass")

    def mask_log_json(self, value: Any, name: str = "") -> Any:
        """Mask the JSON of an error. `name` is the key of the value."""
        if isinstance(value, str) and log_patterns.is_secret_field(name, value):
            return MASK
        if isinstance(value, str):
            return self.mask_log(value)
        if isinstance(value, dict):
            return {self.mask_log(key): self.mask_log_json(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_log_json(item, name) for item in value]
        return value

    def mask_json(self, value: Any) -> Any:
        """Mask JSON that a server sent, including its keys."""
        if not self:
            return value
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, dict):
            return {self.mask(key): self.mask_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_json(item) for item in value]
        return value


def _mask_spans(content: bytes, spans: list[encoded_search.Span], length: int) -> bytes:
    """Return the first `length` bytes, with a mask in place of each span."""
    parts = []
    kept_from = 0
    for start, end in sorted(spans):
        if kept_from <= start < length:
            parts += [content[kept_from:start], MASK.encode()]
        if start < length:
            kept_from = max(kept_from, end)
    return b"".join([*parts, content[kept_from:length]])


def masked_prefix(text: str, length: int) -> str:
    """Return the first `length` characters, with the active secrets masked."""
    secrets = _active.get()
    if secrets:
        return secrets.masked_start(text, length)
    return text[:length]


def _spellings_of(value: str) -> Iterator[bytes]:
    """Yield the forms of a secret to search for. `encoded_search` handles escapes."""
    value = value.strip()
    # Logs are masked line by line. The first and last lines of a PEM key are not secret.
    lines = [line.strip() for line in value.replace("\\n", "\n").splitlines()]
    key_lines = [line for line in lines if looks_generated(line) and " " not in line]
    for part in {value, "".join(lines), "".join(key_lines), *key_lines}:
        if len(part) >= MIN_SECRET_LENGTH:
            yield from map(utf8, (part, part.replace(" ", "+"), html.escape(part), unquote(part)))
            # Escapes inside base64 cannot be decoded by the search.
            for written in {utf8(part), quote(utf8(part), safe="").encode(), json.dumps(part)[1:-1].encode()}:
                yield from _in_base64(written)
            if part.isascii():
                yield part.encode("utf-16-le")[:-1]


def _in_base64(secret: bytes) -> Iterator[bytes]:
    """Yield, for each of the three alignments, the base64 characters that depend only on the secret."""
    for bytes_before, characters_shared in ((0, 0), (1, 2), (2, 3)):
        padded = bytes(bytes_before) + secret
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(padded)[characters_shared : len(padded) * 8 // 6]
