"""Searches the traffic in short slices, so that the window stays responsive."""

import asyncio
import re
import time
from collections.abc import Sequence

from inspector.model.evidence.traffic import Body, Exchange, Headers
from inspector.reports.traffic import client_of, status_of

_SLICE_SECONDS = 0.01


class TrafficSearch:
    """One search in a growing log, which remembers the exchanges that it has checked."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.pattern = pattern
        self._known: dict[int, bool] = {}

    async def among(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        pause_at = time.monotonic() + _SLICE_SECONDS
        for exchange in exchanges:
            if exchange.number not in self._known:
                self._known[exchange.number] = self._is_in(exchange)
            if time.monotonic() > pause_at:
                await asyncio.sleep(0.001)
                pause_at = time.monotonic() + _SLICE_SECONDS
        self._known = {each.number: self._known[each.number] for each in exchanges}
        return [each for each in exchanges if self._known[each.number]]

    def _is_in(self, exchange: Exchange) -> bool:
        words = (exchange.method, exchange.uri, exchange.error, status_of(exchange), client_of(exchange))
        if self.pattern.search("\n".join(filter(None, words))):
            return True
        if any(
            Body.of(body).matches(self.pattern) for body in (exchange.request_body, exchange.response_body)
        ):
            return True
        if exchange.http is None:
            return False
        for headers in (exchange.http.request_headers, exchange.http.response_headers):
            if isinstance(headers, Headers) and headers.matches(self.pattern):
                return True
        return False
