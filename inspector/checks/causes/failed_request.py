"""A failed request, with all that the capture holds beside it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import SplitResult, urlsplit

from inspector.checks.causes.diagnosis import line_with
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Attempt, Failure, FailureKind, Step
from inspector.model.target import Transport
from inspector.model.text import shorten

NO_SUCH_FILE = r"ENOENT|no such file|FileNotFound|NoSuchFile|cannot find the (file|path)"

_PROXIES = re.compile(
    "nginx|openresty|apache|caddy|envoy|traefik|haproxy|kong|cloudflare|cloudfront|awselb|akamai|varnish"
    "|vercel|netlify|google frontend|azure|iis",
    re.IGNORECASE,
)
_TAG = re.compile(r"<[^<>]*>")


@dataclass(frozen=True)
class FailedRequest:
    failure: Failure
    capture: Capture
    names: tuple[
        str, ...
    ] = ()  # of the file that was asked for: an error that repeats one says nothing by it

    @property
    def status(self) -> int | None:
        return self.failure.http_status

    @property
    def is_over_stdio(self) -> bool:
        return self.capture.origin.transport == Transport.STDIO

    @property
    def url(self) -> SplitResult:
        return parts_of("" if self.is_over_stdio else self.capture.origin.address)

    @property
    def is_web_page(self) -> bool:
        return "html" in self.header("content-type")

    @cached_property
    def words(self) -> str:
        """The server's own: of its error, or of the response's body. Our own sentences are left out."""
        failure = self.failure
        lines = [failure.evidence]
        if self.is_web_page:
            lines = [_TAG.sub("\n", failure.evidence)]
        if failure.data:
            lines.append(json.dumps(failure.data, ensure_ascii=False)[:2000])
        if failure.kind is FailureKind.ERROR:
            lines.append(failure.message)
        elif failure.code is not None:
            lines.append(failure.message.partition(f"error {failure.code}: ")[2])
        return "\n".join(lines)

    def says(self, pattern: str) -> str | None:
        return line_with(pattern, self.words, self.names)

    def header(self, name: str) -> str:
        return self.failure.headers.get(name, "")

    def attempts(self, step: Step) -> list[Attempt]:
        return [attempt for attempt in self.failure.attempts if attempt.step is step]

    @property
    def proxy(self) -> str | None:
        """The header that shows one, as it was sent."""
        if _PROXIES.search(self.header("server")):
            return f"`Server: {shorten(self.header('server'), 80)}`"
        if self.header("via"):
            return f"`Via: {shorten(self.header('via'), 80)}`"
        return None

    @property
    def about_proxy(self) -> str:
        """A sentence to add to a proof, or nothing."""
        if self.proxy:
            return f" The response has {self.proxy}."
        return ""


def parts_of(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")
