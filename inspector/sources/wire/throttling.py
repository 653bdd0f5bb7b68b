"""Recognises a server's request to slow down, in an HTTP response or a JSON-RPC error."""

import contextlib
import re
import time
from dataclasses import replace
from email.utils import parsedate_to_datetime

from inspector.model.evidence.replies import NOT_FOUND_CODES, Failure, FailureKind
from inspector.model.values import member

_TOO_MANY_REQUESTS = 429  # an HTTP status, which some gateways also use as an error code
_UNAVAILABLE = 503
_RATE_LIMITED = -32023  # proposed in SEP-3304
_LONGEST_DELAY = 10**9  # a server's number can be too large for a float
_DELAY_FIELDS = {"retryAfterMs": 0.001, "retryAfterSeconds": 1, "retryAfter": 1, "retry_after": 1}
# Whole phrases only: an ordinary error may name a skill such as `rate-limits` or `throttling`.
_PHRASE = re.compile(
    r"\b((rate[ _-]?|request )limit[ _](\w+ ){0,2}(exceeded|reached)"
    r"|(exceeded|reached|hit) (\w+ ){0,3}rate[ -]?limit"
    r"|too many (\w+ )?requests|rate limited|(being|request|was) (throttled|rate-limited))\b(?![-/]|\.\w)",
    re.IGNORECASE,
)


def recognize(failure: Failure) -> Failure:
    """Return the failure as THROTTLED if it asks us to slow down, and otherwise unchanged."""
    if failure.kind is FailureKind.THROTTLED or not _is_throttling(failure):
        return failure
    answer = f"HTTP {failure.http_status}"
    if failure.kind is FailureKind.ERROR:
        answer = str(failure).rstrip(".")
    message = f"The server is throttling requests ({answer})."
    return replace(failure, kind=FailureKind.THROTTLED, message=message, next_step="")


def _is_throttling(failure: Failure) -> bool:
    if failure.http_status == _TOO_MANY_REQUESTS or failure.code in (_RATE_LIMITED, _TOO_MANY_REQUESTS):
        return True
    if failure.http_status == _UNAVAILABLE and "retry-after" in failure.headers:
        return True
    if failure.code in NOT_FOUND_CODES or failure.http_status == 404:
        return False
    if failure.kind is FailureKind.ERROR:
        return bool(_delay_in_data(failure) or _PHRASE.search(failure.message))
    return (failure.http_status or 0) >= 400 and bool(_PHRASE.search(failure.evidence))


def requested_delay(failure: Failure) -> float:
    """Return the seconds that the server asks us to wait, or 0 if it does not say."""
    return max(_delay_in_data(failure), _delay_in_header(failure.headers.get("retry-after", "").strip()))


def _delay_in_data(failure: Failure) -> float:
    for name, unit in _DELAY_FIELDS.items():
        value = member(failure.data, name)
        if type(value) in (int, float) and value > 0:
            return float(min(value, _LONGEST_DELAY / unit) * unit)
    return 0.0


def _delay_in_header(value: str) -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if value.replace(".", "", 1).isdecimal():
            return min(float(value), _LONGEST_DELAY)
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
