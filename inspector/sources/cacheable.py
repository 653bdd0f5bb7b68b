"""Collects cacheable results, in a form that can be compared between callers."""

import asyncio
import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Failure, FailureKind, Reply
from inspector.model.frozen import frozen
from inspector.model.values import Json, items, member, string
from inspector.sources.decode_read import read_of
from inspector.sources.paging import follow_pages
from inspector.sources.wire.client import Client
from inspector.store.blobs import TemporaryBlobs

DISCOVER = "server/discover"
GET = "skills/get"
READ = "resources/read"
_LIST_KEYS = {
    "skills/list": "skills",
    "resources/list": "resources",
    "resources/directory/read": "resources",
    "tools/list": "tools",
    "prompts/list": "prompts",
}


class CacheKey(NamedTuple):
    """A request, as a cache identifies it. All pages of a list count as one."""

    method: str
    uri: str | None = None


LISTING = CacheKey("skills/list")


@frozen
class CacheableResult:
    """The replies to one request."""

    key: CacheKey
    replies: Sequence[Reply]
    digest: str | None = None  # of a file that was read

    @property
    def is_public(self) -> bool:
        # No cache may keep the result of a request with `requestState`.
        return any(
            string(reply.result, "cacheScope") == "public" and "requestState" not in reply.params
            for reply in self.replies
        )

    @property
    def is_refusal(self) -> bool:
        """Whether the server denied this caller a skill or a file."""
        failure = self.replies[-1].failure
        if failure is None or self.key.method not in (GET, READ):
            return False
        if failure.kind is FailureKind.MALFORMED or failure.code == METHOD_NOT_FOUND:
            return False
        return _is_answer(failure) and not failure.is_server_error

    @cached_property
    def content(self) -> Mapping[str, str] | None:
        """A hash of each item, by its name. It is empty for a refusal, and `None` for an unusable result."""
        method, uri = self.key
        last = self.replies[-1].result
        if self.is_refusal:
            return {}
        if method == READ:
            return {str(uri): self.digest} if self.digest else None
        if method == GET:
            entry = member(last, "skill")
            return {str(uri): _hash(entry)} if isinstance(entry, dict) else None
        if method == DISCOVER:
            names = ("capabilities", "instructions", "supportedVersions")
            return {name: _hash(last[name]) for name in names if member(last, name)} or None
        list_key = _LIST_KEYS[method]
        has_lists = all(isinstance(member(page.result, list_key), list) for page in self.replies)
        if not has_lists or member(last, "nextCursor") is not None:
            return None
        hashes = defaultdict(set)
        for page in self.replies:
            for item in items(page.result, list_key):
                hashes[string(item, "uri") or string(item, "name") or "an item"].add(_hash(item))
        return {name: " ".join(sorted(found)) for name, found in hashes.items()}

    def differs_from(self, other: "CacheableResult") -> bool:
        """Return whether both results are usable, and differ in more than order and metadata."""
        if (self.digest, self._outcomes()) == (other.digest, other._outcomes()):
            return False  # the usual case, which needs no hashing
        return None not in (self.content, other.content) and self.content != other.content

    def _outcomes(self) -> list[Json]:
        return [reply.result for reply in self.replies]


def results_in(capture: Capture) -> dict[CacheKey, CacheableResult]:
    """Return the cacheable results that a run got. Failed requests are left out."""
    return {result.key: result for result in _results_in(capture) if not result.replies[-1].failure}


def _results_in(capture: Capture) -> Iterator[CacheableResult]:
    opening = capture.handshake and capture.handshake.reply
    for reply in (opening, capture.first_prompts):
        if reply and reply.method != "initialize":
            yield CacheableResult(CacheKey(reply.method), [reply])
    for pages in (capture.pages, capture.resource_pages, capture.tool_pages):
        if pages:
            yield CacheableResult(CacheKey(pages[0].method), pages)
    for skill in capture.without_loose_skills().skills:
        if skill.fresh:
            yield CacheableResult(CacheKey(GET, skill.fresh.params["uri"]), [skill.fresh])
        for uri, read in skill.reads.items():
            yield CacheableResult(CacheKey(READ, uri), [read.reply], read.digest)
        directories = defaultdict(list)
        for page in skill.directories:
            directories[CacheKey(page.method, page.params["uri"])].append(page)
        yield from (CacheableResult(key, own) for key, own in directories.items())


async def request_results(
    client: Client, keys: Collection[CacheKey]
) -> dict[CacheKey, CacheableResult] | Failure:
    """Connect and send these requests. Return a failure unless the server answers them all."""
    if failure := await client.open():
        return failure
    blobs = TemporaryBlobs()  # the files may be another tenant's, so they stay out of the capture

    async def request(key: CacheKey) -> CacheableResult:
        params = {"uri": key.uri} if key.uri else {}
        if key.method in _LIST_KEYS:
            pages: list[Reply] = []
            await follow_pages(client, key.method, params, _LIST_KEYS[key.method], pages.append)
            return CacheableResult(key, pages)
        reply = await client.request(key.method, params)
        if key.method == READ:
            read = read_of(reply, blobs)
            return CacheableResult(key, [read.reply], read.digest)
        return CacheableResult(key, [reply])

    results = await asyncio.gather(*map(request, keys))
    for result in results:
        failure = result.replies[-1].failure
        if failure and not _is_answer(failure):
            return failure
    return {result.key: result for result in results}


def _is_answer(failure: Failure) -> bool:
    return failure.is_refusal or failure.kind is FailureKind.UNAUTHORIZED


def _hash(value: Json) -> str:
    return hashlib.sha256(_normal_form(value).encode()).hexdigest()


def _normal_form(value: Json) -> str:
    """Return JSON text without `_meta`, and with every object and array sorted."""
    if isinstance(value, dict):
        members = (f"{json.dumps(key)}:{_normal_form(item)}" for key, item in value.items() if key != "_meta")
        return "{" + ",".join(sorted(members)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(sorted(map(_normal_form, value))) + "]"
    return json.dumps(value)
