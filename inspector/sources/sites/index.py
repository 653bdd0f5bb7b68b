"""Reads an index and its artefacts into a capture, with the entries that a server would list for them."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol
from urllib.parse import quote, urljoin

from inspector.content import frontmatter, strict_json
from inspector.model import limits, uris
from inspector.model.evidence.blobs import Blobs, digest_of
from inspector.model.evidence.capture import Artefact, Capture, Found
from inspector.model.evidence.replies import Failure, FailureKind, Read, Reply
from inspector.model.frozen import frozen
from inspector.model.site_index import is_safe_path
from inspector.model.text import show_size
from inspector.model.values import Json, items, member, string
from inspector.sources.listing import SkillIndex

_AT_ONCE = 12
_NEVER_HTML = (".md", ".json", ".yaml", ".yml", ".py", ".sh", ".js", ".ts", ".png", ".pdf")
_NO_FILE = Failure(FailureKind.MALFORMED, "The index leads to no SKILL.md.")
_LIMIT = Failure(
    FailureKind.LIMIT,
    f"The index exceeds the limit of {limits.SITE_REQUESTS:,} files or {show_size(limits.SITE_BYTES)}.",
)
_NOT_REQUESTED = Failure(
    FailureKind.LIMIT, f"Not requested, since {limits.SITE_GIVEN_UP} other files timed out or were too large."
)


@frozen
class Fetched:
    url: str  # after redirects, and not masked
    reply: Reply
    content: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_web_page(self) -> bool:
        return bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)", self.content[:300]))

    @property
    def mime_type(self) -> str | None:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower() or None


class SiteFiles(Protocol):
    async def get(self, url: str, *, is_index: bool = False, decodes: bool = True) -> Fetched: ...


def parse_index(index: Fetched) -> Reply:
    """Return the reply with the index as its result, or with the reason that there is none."""
    if index.reply.failure:
        return index.reply
    try:
        return replace(index.reply, result=strict_json.load(index.content.decode("utf-8-sig", "replace")))
    except ValueError as error:
        failure = Failure(FailureKind.MALFORMED, f"The index is not JSON: {error}.")
        return replace(index.reply, failure=_web_page("the index") if index.is_web_page else failure)


def _web_page(what: str) -> Failure:
    fix = "Deploy the file, and exclude /.well-known/ from the rule that answers every path with a page."
    return Failure(FailureKind.MALFORMED, f"The site sends an HTML page instead of {what}.", next_step=fix)


def _lists_files(row: Json, has_schema: bool) -> bool:
    return member(row, "files") is not None and not (string(row, "url") and has_schema)


async def read_site(site: SiteFiles, url: str, initial: Capture) -> Capture:
    page = parse_index(await site.get(url, is_index=True))
    if page.failure and page.failure.kind is not FailureKind.MALFORMED:
        return replace(initial, failure=page.failure)
    rows = items(page.result, "skills")
    has_schema = member(page.result, "$schema") is not None
    artefacts = [Artefact(row, _lists_files(row, has_schema)) for row in rows[: limits.SITE_REQUESTS + 1]]
    files = (len(items(each.row, "files")) if each.lists_files else 0 for each in artefacts)
    if sum(number or 1 for number in files) > limits.SITE_REQUESTS:
        return replace(initial, failure=_LIMIT)
    reader = _SiteReader(site, url, initial.blobs)
    tasks = [asyncio.create_task(reader.skill(each, number)) for number, each in enumerate(artefacts, 1)]
    try:
        found = await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
    index = SkillIndex()
    skills = [
        replace(skill, reads=each.reads, rereads=each.rereads, artefact=each.artefact)
        for each in found
        for skill in index.add([each.entry(initial.blobs)], Found.LISTED, page)
    ]
    return replace(initial, pages=(page,), skills=tuple(skills))


@dataclass
class _SiteSkill:
    root: str
    artefact: Artefact
    reads: dict[str, Read] = field(default_factory=dict)
    rereads: dict[str, Read] = field(default_factory=dict)

    def uri(self, path: str = uris.SKILL_FILE) -> str:
        return f"{self.root}/{quote(path, errors='replace')}"

    def entry(self, blobs: Blobs) -> Json:
        """Return the entry. A file without a digest in the index is listed as it is, as in a folder."""
        rows = []
        listed = self.artefact.listed_digest if self.artefact.is_one_file else None
        for uri, read in self.reads.items():
            digest = listed or read.digest
            rows.append({"uri": uri, "digest": digest, "size": read.size if digest == read.digest else None})
        content = blobs.get(self.reads[self.uri()].digest)
        if content is None and not self.artefact.is_one_file:
            rows = []  # its other files are unknown
        fields = frontmatter.parse(content or b"").fields
        return {"uri": self.uri(), "frontmatter": fields, "resources": rows, "index": self.artefact.row}


class _SiteReader:
    def __init__(self, site: SiteFiles, base: str, blobs: Blobs) -> None:
        self._site = site
        self._base = base  # as for clients, a redirect of the index does not change it
        self._blobs = blobs
        self._requests_at_once = asyncio.Semaphore(_AT_ONCE)
        self._skills_at_once = asyncio.Semaphore(_AT_ONCE)  # limits the archives in memory
        self._files = 0  # requested or unpacked
        self._given_up = 0  # requests that took too long or were too large
        self._bytes = 0

    async def skill(self, artefact: Artefact, number: int) -> _SiteSkill:
        row = artefact.row
        name = quote(string(row, "name") or f"entry-{number}", safe="", errors="replace")
        url = string(row, "url")
        skill = _SiteSkill(f"skill://{name}", artefact)
        listed = skill.artefact.listed_digest
        async with self._skills_at_once:
            if artefact.lists_files and string(row, "name") and ".." not in name:
                await self._read_files(skill, name)
            elif url and member(row, "type") == "archive":
                await self._read_archive(skill, url)
            elif url and skill.artefact.is_one_file:
                read = skill.reads[skill.uri()] = self._read(skill.uri(), await self._get(url))
                if listed and read.digest not in (None, listed):
                    skill.rereads[skill.uri()] = self._read(skill.uri(), await self._get(url))
        if not skill.reads:  # its row or its archive has the finding
            skill.reads[skill.uri()] = Read(Reply("GET", {"uri": skill.uri()}, failure=_NO_FILE))
        return skill

    async def _read_files(self, skill: _SiteSkill, name: str) -> None:
        async def read(path: str) -> Read:
            file = await self._get(f"{name}/{quote(path, safe='/%?#', errors='replace')}")
            if file.is_web_page and not file.reply.failure and path.endswith(_NEVER_HTML):
                file = replace(file, reply=replace(file.reply, failure=_web_page("the file")))
            return self._read(skill.uri(path), file)

        listed = (path for path in items(skill.artefact.row, "files") if isinstance(path, str))
        paths = (path.removeprefix("./") for path in listed if is_safe_path(path))
        others = dict.fromkeys(path for path in paths if path.lower() != "skill.md")
        for each in await asyncio.gather(*map(read, [uris.SKILL_FILE, *others])):
            skill.reads[each.uri] = each

    async def _read_archive(self, skill: _SiteSkill, url: str) -> None:
        from inspector.sources.sites.packed import unpack  # few sites need it

        file = await self._get(url)
        if file.reply.failure:
            skill.reads[skill.uri()] = self._read(skill.uri(), file)
            return
        mime_type = "text/html" if file.is_web_page else file.mime_type
        archive = Read(file.reply, digest_of(file.content), len(file.content), True, mime_type)
        artefact = replace(skill.artefact, archive=archive)
        if artefact.has_wrong_digest and "content-encoding" in file.headers:
            encoded = await self._get(url, decodes=False)
            artefact = replace(artefact, encoded_digest=digest_of(encoded.content))
        is_called_zip = url.lower().endswith(".zip") or "application/zip" in (file.mime_type or "")
        skill.artefact, files = await asyncio.to_thread(unpack, artefact, file.content, is_called_zip)
        self._files += len(files)
        for path in sorted(files, key=lambda path: (path != uris.SKILL_FILE, path)):
            self._bytes += len(files[path])
            skill.reads[skill.uri(path)] = self._read(skill.uri(path), Fetched(url, file.reply, files[path]))

    async def _get(self, reference: str, *, decodes: bool = True) -> Fetched:
        async with self._requests_at_once:
            self._files += 1
            if self._given_up >= limits.SITE_GIVEN_UP:
                return Fetched(reference, Reply("GET", {}, failure=_NOT_REQUESTED))
            if self._files > limits.SITE_REQUESTS or self._bytes > limits.SITE_BYTES:
                return Fetched(reference, Reply("GET", {}, failure=_LIMIT))
            try:
                url = urljoin(self._base, reference)
            except ValueError:
                return Fetched(reference, Reply("GET", {}, failure=_NO_FILE))
            file = await self._site.get(url, decodes=decodes)
            self._bytes += len(file.content)
            if file.reply.failure and file.reply.failure.kind in (FailureKind.TIMEOUT, FailureKind.LIMIT):
                self._given_up += 1
            return file

    def _read(self, uri: str, file: Fetched) -> Read:
        reply = replace(file.reply, params={"uri": uri, "url": file.reply.params.get("uri")})
        if reply.failure:
            return Read(reply)
        return Read(reply, self._blobs.put(file.content), len(file.content), True, file.mime_type)
