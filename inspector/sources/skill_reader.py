"""Collects the evidence for one skill: its files, its directories, and a fresh entry."""

import asyncio
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import quote, unquote

from inspector.model import limits, uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import DIRECTORY_TYPE, Found, Skill
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Failure, FailureKind, Read, Reply
from inspector.model.values import Json, items, member, same, string
from inspector.sources.decode_read import read_of, read_of_prompt
from inspector.sources.paging import follow_pages
from inspector.sources.wire.client import Client
from inspector.sources.wire.workers import WorkerPool

# Two tries in a row reach both instances behind a round-robin load balancer.
_RETRIES_OF_A_REFUSED_READ = 2
_RETRIES_IF_ANOTHER_SPELLING_WORKS = 8


class SkillReader:
    """Reads skills from a server, and limits how many bytes are in flight."""

    def __init__(self, client: Client, blobs: Blobs) -> None:
        self.client = client
        self.blobs = blobs
        self.pool = WorkerPool(client.target.concurrency)
        self._bytes_in_flight = 0
        self._read_finished = asyncio.Event()

    async def read(self, uri: str, listed_size: int | None = None) -> Read:
        size = listed_size or 0
        while self._bytes_in_flight and self._bytes_in_flight + size > limits.BYTES_IN_FLIGHT:
            self._read_finished.clear()
            await self._read_finished.wait()
        self._bytes_in_flight += size
        try:
            read = read_of(await self.client.request("resources/read", {"uri": uri}), self.blobs)
        finally:
            self._bytes_in_flight -= size
            self._read_finished.set()
        if read.reply.failure and read.reply.result is not None:
            self.client.end(read.reply.failure)  # the disk is full, so no later read can be saved
        return read

    async def read_loose(self, row: Json) -> Read:
        """Read a file of a loose skill. Its row names a `prompt` or `resource` if `uri` is made up."""
        if "prompt" in row:
            return read_of_prompt(
                await self.client.request("prompts/get", {"name": row["prompt"]}), self.blobs
            )
        return await self.read(row.get("resource", row["uri"]))

    async def gather(
        self,
        skill: Skill,
        keep: Callable[[Skill], None],
        on_read: Callable[[], None],
        only: str | None = None,
    ) -> None:
        """Read a whole skill, or `only` one file. Pass the updated skill to `keep`, even if cancelled."""
        gathering = _Gathering(self, skill, on_read)
        try:
            if only:
                await gathering.read_one(only)
            else:
                await gathering.read_all()
        finally:
            keep(gathering.evidence())

    async def walk(self, skill: Skill) -> Skill:
        """Return the skill with its directory listings, without reading any file."""
        gathering = _Gathering(self, skill, lambda: None)
        await gathering.walk()
        return gathering.evidence()


class _Gathering:
    def __init__(self, reader: SkillReader, skill: Skill, on_read: Callable[[], None]) -> None:
        self._reader = reader
        self._client = reader.client
        self._pool = reader.pool
        self._skill = skill
        self._on_read = on_read
        self._rows = {row.uri: row for row in reversed(skill.entry.rows)}
        self._reads = dict(skill.reads)
        self._rereads = dict(skill.rereads)
        self._respellings = dict(skill.respellings)
        self._fresh = skill.fresh

    def evidence(self) -> Skill:
        return replace(
            self._skill,
            reads=self._reads,
            rereads=self._rereads,
            respellings=self._respellings,
            fresh=self._fresh,
        )

    async def read_all(self) -> None:
        listed = self._skill.file_uris()
        await self._pool.for_each(listed, self._read, meanwhile=self.walk)
        known = set(listed)
        await self._pool.for_each([uri for uri in self._skill.file_uris() if uri not in known], self._read)
        await self._refetch_entry()

    async def read_one(self, uri: str) -> None:
        self._rereads.pop(uri, None)
        self._respellings.pop(uri, None)
        await self._read(uri)
        if uri in self._rereads:
            await self._refetch_entry()

    async def _read(self, uri: str) -> None:
        if self._client.failure:
            return
        row = self._rows.get(uri)
        if row and self._skill.found is Found.DRAFT and row.raw.keys() & {"prompt", "resource"}:
            self._reads[uri] = await self._reader.read_loose(row.raw)
            self._on_read()
            return
        size = row.size if row else None
        read = self._reads[uri] = await self._reader.read(uri, size)
        self._on_read()
        failure = read.reply.failure
        if read.digest and row and row.digest not in (None, read.digest):
            self._rereads[uri] = await self._reader.read(uri, size)
        elif failure and failure.answered and failure.code != METHOD_NOT_FOUND:
            await self._diagnose_refusal(uri, size)

    async def _diagnose_refusal(self, uri: str, size: int | None) -> None:
        """Try other spellings of a refused URI. Then retry it, to rule out a transient error."""
        for spelling in _other_spellings(uri, self._skill.entry.root or ""):
            other = await self._reader.read(spelling, size)
            if other.digest:
                self._respellings[uri] = other
                break
        tries = _RETRIES_OF_A_REFUSED_READ
        if uri in self._respellings:
            tries = _RETRIES_IF_ANOTHER_SPELLING_WORKS
        for _ in range(tries):
            self._rereads[uri] = await self._reader.read(uri, size)
            if self._rereads[uri].digest:
                break

    async def _refetch_entry(self) -> None:
        """Fetch the entry again after the reads, to distinguish a stale listing from a lasting mismatch."""
        skill = self._skill
        if skill.found is not Found.DRAFT and skill.entry.uri and not self._client.failure:
            await self._pool.for_each([skill.entry.uri], self._get_entry)

    async def _get_entry(self, uri: str) -> None:
        skill = self._skill
        fresh = await self._client.request("skills/get", {"uri": uri})
        if same(member(fresh.result, "skill"), skill.entry.raw) and not _has_float_size(fresh):
            fresh.result["skill"] = skill.entry.raw  # save memory
        self._fresh = fresh

    async def walk(self) -> None:
        root = self._skill.entry.root
        if not root or not self._client.handshake.reads_directories or self._skill.found is Found.DRAFT:
            return
        pages: dict[str, list[Reply]] = {}
        failures: list[Failure] = []
        level = [root]
        seen = {uris.canonical(root)}
        children = 0

        async def read_directory(uri: str) -> None:
            nonlocal children
            if failures:
                return
            own = pages[uri] = []
            limit = limits.DIRECTORY_CHILDREN
            failure = await follow_pages(
                self._client, "resources/directory/read", {"uri": uri}, "resources", own.append, limit
            )
            children += sum(len(items(page.result, "resources")) for page in own)
            if children > limit:
                failure = _past_limit(f"{limit:,} files and folders in one skill")
            if failure:
                failures.append(failure)

        for _ in range(limits.DIRECTORY_DEPTH):
            await self._pool.for_each(level, read_directory)
            level = [*_new_folders([page for uri in level for page in pages.get(uri, ())], root, seen)]
            if failures or not level:
                break
        else:
            failures.append(_past_limit(f"{limits.DIRECTORY_DEPTH} levels of folders"))
        replies = tuple(page for own in pages.values() for page in own)
        self._skill = replace(self._skill, directories=replies, walk_failure=next(iter(failures), None))


def _has_float_size(fresh: Reply) -> bool:
    """Return whether any size in the entry is a float. Python treats 8.0 as 8, but some hosts do not."""
    return any(isinstance(member(row, "size"), float) for row in items(fresh.result, "skill", "resources"))


def _past_limit(limit: str) -> Failure:
    return Failure(FailureKind.LIMIT, f"Directory reads exceed the limit of {limit}.")


def _new_folders(pages: list[Reply], root: str, seen: set[str]) -> Iterator[str]:
    for page in pages:
        for child in items(page.result, "resources"):
            uri = (string(child, "uri") or "").removesuffix("/")
            is_folder = member(child, "mimeType") == DIRECTORY_TYPE
            if is_folder and uris.relative_path(root, uri) and uris.canonical(uri) not in seen:
                seen.add(uris.canonical(uri))
                yield uri


def _other_spellings(uri: str, root: str) -> list[str]:
    scheme, separator, rest = uri.partition("://")
    if not separator:
        return []
    decoded = unquote(rest)
    paths = [decoded, quote(decoded, errors="replace"), decoded.replace(" ", "%20"), rest.replace("%", "%25")]
    for form in ("NFC", "NFD"):
        paths.append(quote(unicodedata.normalize(form, decoded), errors="replace"))
    spellings = [f"{scheme}://{path}" for path in paths]
    if uri.startswith(f"{root}/"):
        # A URI template's variable matches no slash, but it does match an escaped one.
        spellings.append(f"{root}/" + uri.removeprefix(f"{root}/").replace("/", "%2F"))
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != uri]
