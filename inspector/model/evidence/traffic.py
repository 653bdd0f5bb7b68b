"""The traffic log and a server's stderr log. Both are bounded, and masked when read."""

import json
import re
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field, replace
from itertools import count, islice

from inspector.model.error_line import without_colours
from inspector.model.frozen import frozen
from inspector.model.limits import KIB, MIB
from inspector.model.secrets.detect import MASK, masked_url, utf8
from inspector.model.secrets.files import has_credential_name
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.secrets.patterns import is_secret_name
from inspector.model.settings.target import Era, ServerTarget, Transport
from inspector.model.values import Json

BODY_CHARACTERS = 64 * KIB
LOG_LINE_BYTES = 4000
_LOG_CHARACTERS = 24 * MIB
_LOG_EXCHANGES = 20_000
_STDERR_LINES = 5_000
_RECENT_RUNS = 100
_NO_SECRETS = Secrets()
_JSON_ESCAPES = re.compile(r'(?:\\["/\\]|\\u[0-9a-fA-F]{4})+')


def excerpt(raw: bytes, width: int, secrets: Secrets) -> str:
    """Return the start of a log line or an error text, masked before it is cut."""
    text = secrets.mask_log_bytes(raw, width).decode(errors="backslashreplace")
    if len(raw) > width:
        return text + "…"
    return text


def log_bytes_to_keep(secrets: Secrets) -> int:
    """Return how many bytes from the start of a line `log_line` needs."""
    return 2 * LOG_LINE_BYTES + secrets.lookahead


def log_line(raw: bytes, secrets: Secrets) -> str:
    """Return a line that a server or a build printed, masked and cut to length."""
    limit = log_bytes_to_keep(secrets)
    # A colour code can be in the middle of a secret, or between it and its name.
    plain = without_colours(raw[:limit].decode("latin-1")).encode("latin-1")
    width = LOG_LINE_BYTES
    if len(raw) >= limit:  # the line may have been cut inside a secret
        width = min(width, max(0, len(plain) - secrets.lookahead))
    return excerpt(plain, width, secrets).rstrip()


def _contains(raw: bytes, pattern: re.Pattern[str]) -> bool:
    """Search a message as it was sent, and with its JSON escapes decoded."""
    text = raw.decode(errors="replace")
    if pattern.search(text):
        return True
    unescaped, escapes = _JSON_ESCAPES.subn(lambda found: json.loads(f'"{found[0]}"'), text)
    return bool(escapes and pattern.search(unescaped))


def _may_match_a_mask(pattern: re.Pattern[str]) -> bool:
    return "*" in pattern.pattern


class Body:
    """The first bytes of a message, for the traffic log. They are masked on demand, since that is slow."""

    __slots__ = ("_is_log", "_raw", "file", "secrets", "size")

    def __init__(self, raw: bytes, secrets: Secrets, *, is_log: bool = False, file: str = "") -> None:
        """Keep the start of `raw`. An error or a log message (`is_log`) is also masked by pattern."""
        self._is_log = is_log
        self.file = file  # the URI of the file that the message contains
        self.size = len(raw)  # before any cut
        if len(raw) > BODY_CHARACTERS:
            raw = raw[: BODY_CHARACTERS + secrets.lookahead + 1]
        self._raw = raw
        self.secrets = secrets

    @classmethod
    def of(cls, body: "Body | str") -> "Body":
        """Wrap a string that is already masked. A `Body` is returned unchanged."""
        if isinstance(body, str):
            return cls(utf8(body), _NO_SECRETS)
        return body

    @property
    def is_cut(self) -> bool:
        return self.size > BODY_CHARACTERS and not self.is_private

    @property
    def is_private(self) -> bool:
        """Whether it may contain a file of credentials. Until the run is judged, only the name shows that."""
        return self.file in self.secrets.file_uris or has_credential_name(self.file)

    def masked(self) -> bytes:
        if self.is_private:
            return MASK.encode()
        if self._is_log:
            return self.secrets.mask_log_bytes(self._raw, BODY_CHARACTERS)
        return self.secrets.mask_bytes(self._raw, BODY_CHARACTERS)

    def unmasked(self) -> bytes:
        """Return the raw bytes, for sending again. Never show them."""
        return self._raw

    def matches(self, pattern: re.Pattern[str]) -> bool:
        """Search the masked body for literal text. Only a body that may match is masked."""
        if not _may_match_a_mask(pattern) and not _contains(self._raw, pattern):
            return False
        return _contains(self.masked(), pattern)

    def __len__(self) -> int:
        return len(self._raw)

    def __str__(self) -> str:
        text = self.masked().decode(errors="backslashreplace")
        if self.is_cut:
            return text + "…"
        return text


class HeaderMask:
    """Masks the user's headers, the session id, and any credential in other headers."""

    def __init__(self, secrets: Secrets, given_names: Iterable[str]) -> None:
        self._secrets = secrets
        self._hidden = {name.lower() for name in given_names} | {"mcp-session-id"}

    def shown(self, name: str, value: str) -> tuple[str, str]:
        lowered = name.lower()
        if lowered in self._hidden or is_secret_name(lowered):
            value = MASK
        elif lowered == "location":
            value = masked_url(value)
        return self._secrets.mask(name).lower(), self._secrets.mask(value)


class Headers:
    """Header names and values, masked when read."""

    __slots__ = ("_mask", "_raw")

    def __init__(self, raw: Mapping[str, str], mask: HeaderMask) -> None:
        self._raw = raw
        self._mask = mask

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return (self._mask.shown(name, value) for name, value in self._raw.items())

    def matches(self, pattern: re.Pattern[str]) -> bool:
        """Search the masked headers for literal text. Only a header that may match is masked."""
        for name, value in self._raw.items():
            may_match = _may_match_a_mask(pattern) or pattern.search(f"{name}: {value}")
            if may_match and pattern.search(": ".join(self._mask.shown(name, value))):
                return True
        return False


@frozen(slots=True)
class HttpDetails:
    verb: str
    url: str
    request_headers: Iterable[tuple[str, str]]
    status: int | None = None
    response_headers: Iterable[tuple[str, str]] = ()
    peer: str | None = None  # the IP address that answered


@frozen(slots=True, eq=False)
class RunMark:
    """The start of a run in a log. The title is shown, so it must contain no secret."""

    title: str
    started: float  # seconds since the epoch


@frozen(slots=True, eq=False)
class Connection:
    """A client's identity, and what is needed to connect in the same way again."""

    number: int
    client_name: str
    capabilities: Json = None
    target: ServerTarget | None = field(default=None, repr=False)  # not masked
    era: Era = Era.AUTO  # the era that the client asked for


@frozen(slots=True)
class Exchange:
    """A request and its response, or a lone notification. Bodies are cut at `BODY_CHARACTERS`."""

    number: int
    started: float  # seconds since the epoch
    seconds: float
    method: str
    uri: str | None
    request_body: Body | str
    response_body: Body | str
    response_size: int  # in bytes, before any cut
    error: str | None = None
    http: HttpDetails | None = None
    code: int | None = None  # of a JSON-RPC error
    run: RunMark | None = None  # if `None`, the log fills in the current run
    connection: Connection | None = None
    transport: Transport | None = None
    is_modern: bool = False
    # The headers of a manual request, not masked.
    edited_headers: Mapping[str, str] | None = field(default=None, repr=False)

    @property
    def request(self) -> str:
        return str(self.request_body)

    @property
    def response(self) -> str:
        return str(self.response_body)


class TrafficLog:
    """The latest exchanges. The session's thread writes it, and any thread may read it."""

    def __init__(self) -> None:
        self.on_exchange: Callable[[Exchange], None] | None = None
        self._numbers = count(1)
        self._connection_numbers = count(1)
        self._runs: deque[RunMark] = deque(maxlen=_RECENT_RUNS)
        self._exchanges: OrderedDict[int, Exchange] = OrderedDict()
        self._characters = 0
        self._lock = threading.Lock()
        self.total = 0

    def next_number(self) -> int:
        return next(self._numbers)

    def next_connection_number(self) -> int:
        return next(self._connection_numbers)

    def begin_run(self, title: str, started: float | None = None) -> RunMark:
        """Start a run. Later exchanges belong to it, unless their `run` is set."""
        run = RunMark(title, started or time.time())
        with self._lock:
            self._runs.appendleft(run)
        return run

    def run_at(self, moment: float) -> RunMark | None:
        with self._lock:
            for run in self._runs:
                if run.started <= moment:
                    return run
        return None

    def add(self, exchange: Exchange) -> None:
        with self._lock:
            if exchange.run is None and self._runs:
                exchange = replace(exchange, run=self._runs[0])
            self._exchanges[exchange.number] = exchange
            self._characters += len(exchange.request_body) + len(exchange.response_body)
            self.total += 1
            while self._characters > _LOG_CHARACTERS or len(self._exchanges) > _LOG_EXCHANGES:
                _, oldest = self._exchanges.popitem(last=False)
                self._characters -= len(oldest.request_body) + len(oldest.response_body)
        if self.on_exchange:
            self.on_exchange(exchange)

    def get(self, number: int | None) -> Exchange | None:
        with self._lock:
            return self._exchanges.get(number or 0)

    def exchanges(self) -> list[Exchange]:
        """Return the exchanges still in the log, in the order in which they ended."""
        with self._lock:
            return list(self._exchanges.values())


@frozen(slots=True)
class LogLine:
    text: str
    written: float  # seconds since the epoch
    run: RunMark | None


class ServerLog:
    """The last lines of a stdio server's stderr."""

    def __init__(self) -> None:
        self._lines: deque[LogLine] = deque(maxlen=_STDERR_LINES)
        self.run: RunMark | None = None  # the run that new lines belong to
        self._lock = threading.Lock()
        self.total = 0

    def add(self, *lines: str, written: float | None = None, run: RunMark | None = None) -> None:
        written = written or time.time()
        with self._lock:
            self._lines.extend(LogLine(text, written, run or self.run) for text in lines[-_STDERR_LINES:])
            self.total += len(lines)

    def last(self, number: int) -> list[str]:
        return [line.text for line in self.last_lines(number)]

    def last_lines(self, number: int) -> list[LogLine]:
        with self._lock:
            return list(islice(reversed(self._lines), number))[::-1]
