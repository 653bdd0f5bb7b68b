"""A failed request with its capture, and helpers that quote evidence from it."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import SplitResult, urlsplit

from inspector.checks.causes.definition import CauseEvidence
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Attempt, Failure, FailureKind, Step
from inspector.model.frozen import frozen
from inspector.model.settings.target import Transport
from inspector.model.text import shorten, some_of

NO_SUCH_FILE = r"ENOENT|no such file|FileNotFound|NoSuchFile|cannot find the (file|path)"

_PROXIES = re.compile(
    "nginx|openresty|apache|caddy|envoy|traefik|haproxy|kong|cloudflare|cloudfront|awselb|akamai|varnish"
    "|vercel|netlify|google frontend|azure|iis",
    re.IGNORECASE,
)


@frozen
class FailedRequest:
    """A failure and its capture: the input to the test of each cause of a failed request."""

    failure: Failure
    capture: Capture
    names: tuple[str, ...] = ()  # the requested file's names, which are ignored when matching an error

    @property
    def status(self) -> int | None:
        return self.failure.http_status

    @property
    def is_over_stdio(self) -> bool:
        return self.capture.origin.transport == Transport.STDIO

    @property
    def url(self) -> SplitResult:
        return split_url("" if self.is_over_stdio else self.capture.origin.address)

    @property
    def is_web_page(self) -> bool:
        return "html" in self.header("content-type")

    @cached_property
    def error_text(self) -> str:
        """The server's error or response body, without the sentences that the inspector added."""
        failure = self.failure
        lines = [failure.evidence]
        if self.is_web_page:
            lines = [re.sub(r"<[^<>]*>", "\n", failure.evidence)]
        if failure.data:
            lines.append(json.dumps(failure.data, ensure_ascii=False)[:2000])
        if failure.kind is FailureKind.ERROR:
            lines.append(failure.message)
        elif failure.code is not None:
            lines.append(failure.message.partition(f"error {failure.code}: ")[2])
        return "\n".join(lines)

    def quote(self, pattern: str) -> str | None:
        return quote_line(pattern, self.error_text, self.names)

    def match_error(self, pattern: str) -> Iterator[CauseEvidence]:
        """Yield the matching line of the server's error as evidence, if there is one."""
        if quote := self.quote(pattern):
            yield CauseEvidence(f"The server says {quote}.")

    def header(self, name: str) -> str:
        return self.failure.headers.get(name, "")

    def attempts(self, step: Step) -> list[Attempt]:
        return [attempt for attempt in self.failure.attempts if attempt.step is step]

    @property
    def proxy_note(self) -> str:
        """A sentence to append to a proof, with the header that shows a proxy. Empty if none does."""
        if _PROXIES.search(self.header("server")):
            return f" The response has `Server: {shorten(self.header('server'), 80)}`."
        if self.header("via"):
            return f" The response has `Via: {shorten(self.header('via'), 80)}`."
        return ""


def split_url(url: str) -> SplitResult:
    """Split a URL into its parts. All parts of an invalid URL are empty."""
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def quote_line(pattern: str, text: str, ignored: Sequence[str] = ()) -> str | None:
    """Quote the last matching line (a traceback ends with its error), ignoring case and `ignored` text."""
    for line in reversed(text.splitlines()):
        searched = line
        for name in ignored:
            searched = searched.replace(name, "")
        if re.search(pattern, searched, re.IGNORECASE):
            shortened = shorten(line.strip().lstrip("| "), 200)
            return f'"{shortened}"'
    return None


def a_few_of(names: Sequence[str]) -> str:
    """Join the first three names, shortened, for use in a cause's proof."""
    return some_of([shorten(name, 120) for name in names], 3)
