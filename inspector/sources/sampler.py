"""Asks a server for its handshake, its listing and a few files, each time on a fresh connection."""

import asyncio
import json
import random
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import count

from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.entry_content import entry_text
from inspector.model.evidence.replies import Read, Reply
from inspector.model.evidence.samples import PEER, Sample, SampledReply
from inspector.model.evidence.traffic import Exchange, TrafficLog
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, member, string
from inspector.sources.decode_read import read_of
from inspector.sources.wire.client import Client
from inspector.sources.wire.monitor import Monitor

Request = tuple[str, str]  # a method and a URI

# Headers that describe the request, the moment or the body. They can match a version only by chance.
_NOT_A_MARK = re.compile(
    r"^(age|expires|etag|vary|connection|keep-alive|last-modified|retry-after|cf-ray)$|^(content|transfer)-"
    r"|\bdate\b|cookie|session|(request|correlation|transaction)-?id|trace|nonce|rate-?limit"
    r"|time|timing|duration|latency"
)
_LONGEST_MARK = 200
_LONGEST_REPEATED_PAGE = 2000


class _PrivateLog(TrafficLog):
    """The traffic of one sample, numbered so that any exchange can be copied to the run's log."""

    def __init__(self, shared: TrafficLog) -> None:
        super().__init__()
        self._shared = shared

    def next_number(self) -> int:
        return self._shared.next_number()

    def next_connection_number(self) -> int:
        return self._shared.next_connection_number()


class Sampler:
    """Takes samples as the run's own client. Only a reply with new content goes into the traffic log."""

    def __init__(self, client: Client, run: Capture, monitor: Monitor, timeout: float) -> None:
        self._timeout = timeout
        self._client = client
        self._blobs = run.blobs
        self._monitor = monitor
        self._secrets = run.secrets
        self._ticks = count(1)
        self._samples: list[Sample] = []
        self._pages = list(run.pages[: limits.SAMPLE_PAGES])
        self._unkeyed_pages = tuple(self._pages)  # added to `_known` only if needed, since that is slow
        self._known = {_content_of(client.handshake.reply): client.handshake.reply}
        self._last_equal: dict[int, Json] = {}  # for each of `_pages`, the last result that equalled it
        self._reads: dict[Hashable, Read] = {}

    async def take(self, requests: Sequence[Request], *, is_closing: bool, is_retry: bool = False) -> Sample:
        """Take one sample, which also sends `requests`. A retry sends them one at a time."""
        log = _PrivateLog(self._monitor.traffic)
        client = self._client.sibling(
            replace(self._monitor, traffic=log), timeout=self._timeout, concurrency=1 if is_retry else 2
        )
        try:
            sample = replace(await self._ask_all(client, log, requests, is_closing), is_retry=is_retry)
            if is_retry and sample.pages and any(each.reply.failure for each in sample.replies()):
                method = "server/discover" if client.handshake.era is Era.MODERN else "ping"
                sample = replace(sample, control=(await client.request(method, {})).failure)
        finally:
            await client.close()
        self._samples.append(sample)
        return sample

    def samples(self) -> tuple[Sample, ...]:
        """Return the samples so far, without the marks that are constant or that rarely repeat."""
        values = defaultdict(list)
        for sample in self._samples:
            for each in sample.replies():
                for name, value in each.marks.items():
                    values[name].append(value)
        total = sum(1 for sample in self._samples for each in sample.replies() if each.marks)
        useful = {
            name
            for name, seen in values.items()
            if len(set(seen)) <= len(self._samples) // 2 and (len(set(seen)) > 1 or len(seen) < total)
        }

        def trimmed(each: SampledReply) -> SampledReply:
            return replace(each, marks={name: each.marks[name] for name in each.marks if name in useful})

        return tuple(
            replace(
                sample,
                handshake=trimmed(sample.handshake),
                pages=tuple(map(trimmed, sample.pages)),
                first_page_again=sample.first_page_again and trimmed(sample.first_page_again),
                others=tuple(map(trimmed, sample.others)),
            )
            for sample in self._samples
        )

    async def _ask_all(
        self, client: Client, log: TrafficLog, requests: Sequence[Request], is_closing: bool
    ) -> Sample:
        async def ask(method: str, params: Json) -> SampledReply:
            sent = next(self._ticks)
            return self._keep(await client.request(method, params), sent, log)

        sent = next(self._ticks)
        if failure := await client.open(listens=False):
            method = "server/discover" if client.target.era is Era.MODERN else "initialize"
            number = max((exchange.number for exchange in log.exchanges()), default=None)
            refused = Reply(method, {}, failure=failure, exchange=number)
            return Sample(self._keep(refused, sent, log), is_closing=is_closing)
        handshake = self._keep(client.handshake.reply, sent, log)
        pages: list[SampledReply] = []
        params: Json = {}
        while len(pages) < limits.SAMPLE_PAGES:
            sent = next(self._ticks)
            page = await client.request("skills/list", params)
            pages.append(self._keep(page, sent, log))
            params = {"cursor": string(page.result, "nextCursor")}
            if params["cursor"] is None:
                break
        again = None
        # Without other requests, this one is what varies their number.
        asks_again = is_closing if requests else random.random() < 0.5
        if asks_again and len(items(pages[0].reply.result, "skills")) <= _LONGEST_REPEATED_PAGE:
            again = await ask("skills/list", {})
        async with asyncio.TaskGroup() as group:
            others = [group.create_task(ask(method, {"uri": uri})) for method, uri in requests]
        return Sample(handshake, tuple(pages), again, tuple(task.result() for task in others), is_closing)

    def _keep(self, reply: Reply, sent: int, log: TrafficLog) -> SampledReply:
        """Return the sampled reply, which refers to an earlier reply if that has the same content."""
        exchange = log.get(reply.exchange)
        marks = self._marks_of(exchange)
        info = member(reply.result, "_meta", "io.modelcontextprotocol/serverInfo")
        if software := " ".join(filter(None, (string(info, "name"), string(info, "version")))):
            marks["serverInfo"] = software
        read = None
        if reply.method == "resources/read":
            read = read_of(reply, self._blobs)
            content = (read.uri, read.digest, read.problem, str(read.reply.failure))
            read = self._reads.setdefault(content, read)
            kept = read.reply
            is_news = kept.exchange == reply.exchange and (self._has_other_content(read) or not read.digest)
        else:
            kept = self._first_like(reply)
            is_news = kept is reply
        if is_news and exchange and exchange.connection:
            connection = replace(exchange.connection, target=self._client.target)
            self._monitor.traffic.add(replace(exchange, connection=connection, run=None))
        return SampledReply(kept, sent, next(self._ticks), marks, read)

    def _has_other_content(self, read: Read) -> bool:
        """Return whether a sample has read other content at this URI."""
        return any(other.uri == read.uri and other is not read for other in self._reads.values())

    def _first_like(self, reply: Reply) -> Reply:
        if reply.method != "skills/list":
            return self._known.setdefault(_content_of(reply), reply)
        if not reply.failure and (page := self._equal_page(reply.result)):
            return page
        self._known.update((_content_of(page), page) for page in self._unkeyed_pages)
        self._unkeyed_pages = ()
        kept = self._known.setdefault(_content_of(reply), reply)
        if kept is reply and not reply.failure and len(self._pages) < 4 * limits.SAMPLE_PAGES:
            self._pages.append(reply)
        return kept

    def _equal_page(self, result: Json) -> Reply | None:
        """Return the known page with this result. This is much faster than `_content_of`."""
        for number, page in enumerate(self._pages):
            # Samples share the parsed form of a large reply, so most need no comparison.
            if self._last_equal.get(number, page.result) is result or page.result == result:
                self._last_equal[number] = result
                return page
        return None

    def _marks_of(self, exchange: Exchange | None) -> dict[str, str]:
        if exchange is None or exchange.http is None:
            return {}
        marks = {
            name: value
            for name, value in exchange.http.response_headers
            if not _NOT_A_MARK.search(name) and len(value) <= _LONGEST_MARK and self._is_public(value)
        }
        if exchange.http.peer:
            marks[PEER] = exchange.http.peer
        return marks

    def _is_public(self, value: str) -> bool:
        return MASK not in self._secrets.mask_log(value)


def _content_of(reply: Reply) -> Hashable:
    """Return a key that is equal for replies that differ only in order, cursors or `_meta`."""
    result = reply.result
    if reply.failure:
        return reply.method, string(reply.params, "uri"), str(reply.failure)
    if isinstance(member(result, "skills"), list):
        entries = sorted((string(entry, "uri") or "", entry_text(entry)) for entry in result["skills"])
        return hash(tuple(entries)), result.get("nextCursor") is None
    if reply.method == "skills/get":
        return reply.params["uri"], entry_text(member(result, "skill"))
    return reply.method, json.dumps(result, sort_keys=True)
