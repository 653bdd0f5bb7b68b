"""Collects server-wide evidence: the listing, the other lists, and the probes."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from inspector.model import limits, uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Draft, Found, Lookup, Probe, Skill
from inspector.model.evidence.replies import Failure, FailureKind, Read, Reply
from inspector.model.settings.target import Era, Transport
from inspector.model.values import Json, items, member
from inspector.sources import drafts
from inspector.sources.hidden_files import source_with_served_files
from inspector.sources.listing import SkillIndex
from inspector.sources.paging import follow_pages
from inspector.sources.skill_reader import SkillReader
from inspector.sources.wire.client import Client
from inspector.sources.wire.messages import ACKNOWLEDGED

_SKILL_URI = re.compile(r"\b[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s\"'`()\[\],;]{1,2000}?/SKILL\.md\b")
_PLACEHOLDER = re.compile(r"[<>{}*…]|\.\.\.|/(NAME|name|skill-name|SKILL_NAME)/")
_SUBSCRIPTION_SECONDS = 3  # a server that keeps the stream open without a word loses nothing
_ASKED_AT_ONCE = 3
_UNKNOWN = "skills-inspector-no-such-name"


class ServerSource:
    """The evidence collected from one connected server."""

    def __init__(self, client: Client, blobs: Blobs) -> None:
        self.client = client
        self.reader = SkillReader(client, blobs)
        self._index = SkillIndex()
        self._pages: list[Reply] = []
        self._listing_failure: Failure | None = None
        self._resource_pages: list[Reply] = []
        self._tool_pages: list[Reply] = []
        self._first_prompts: Reply | None = None
        self._undeclared_tools: Reply | None = None
        self._ended_subscription: Reply | None = None
        self._other_list_failures: list[Failure] = []
        self._lookups: dict[str, Lookup] = {}
        self._direct_gets: dict[str, Reply] = {}
        self._direct_reads: dict[str, Read] = {}
        self._startup_log = ""
        self._probes: dict[Probe, Reply] = {}
        self._draft: Draft | None = None

    def fill(self, capture: Capture) -> Capture:
        """Return the capture with all server-wide evidence collected so far."""
        return replace(
            capture,
            handshake=self.client.handshake,
            failure=capture.failure or self.client.failure,
            pages=tuple(self._pages),
            listing_failure=self._listing_failure,
            lookups=tuple(self._lookups.values()),
            direct_gets=dict(sorted(self._direct_gets.items())),
            direct_reads=dict(sorted(self._direct_reads.items())),
            startup_log=self._startup_log if self._direct_reads else "",
            probes={probe: self._probes[probe] for probe in Probe if probe in self._probes},
            resource_pages=tuple(self._resource_pages),
            tool_pages=tuple(self._tool_pages),
            first_prompts=self._first_prompts,
            undeclared_tools=self._undeclared_tools,
            ended_subscription=self._ended_subscription,
            other_list_failures=tuple(self._other_list_failures),
            draft=self._draft,
            source=source_with_served_files(capture),
            strays=self.client.strays,
            stderr=self.client.last_stderr(),
        )

    async def list_skills(self, on_skills: Callable[[list[Skill]], None]) -> None:
        """List the skills, even if the server does not declare the extension, which may be an oversight."""

        def on_page(page: Reply) -> None:
            self._pages.append(page)
            on_skills(self._index.add(items(page.result, "skills"), Found.LISTED, page))

        self._listing_failure = await follow_pages(self.client, "skills/list", {}, "skills", on_page)
        self._startup_log = self.client.first_stderr()
        refusal = self._pages[0].failure
        if refusal and refusal.answered and self._offers("resources"):
            await self._list_other("resources", self._resource_pages)
            if found := await drafts.find_draft(self._resource_pages, self.reader):
                on_skills(self.add_draft(*found))

    def add_draft(self, draft: Draft, entries: list[Json]) -> list[Skill]:
        self._draft = draft
        return self._index.add(entries, Found.DRAFT, None)

    async def look_up(self, wanted: Iterable[str], found: Found) -> list[Skill]:
        """Call `skills/get` for each URI that is not listed, and return the skills that it finds."""
        requests = [self.client.request("skills/get", {"uri": uri}) for uri in self._unlisted(wanted)]
        skills = []
        for reply in await asyncio.gather(*requests):
            raw = member(reply.result, "skill")
            uri = reply.params["uri"]
            answered_for = member(raw, "uri")
            if isinstance(answered_for, str) and uris.canonical(answered_for) == uris.canonical(uri):
                self._lookups.pop(uri, None)
                skills += [replace(skill, fresh=reply) for skill in self._index.add([raw], found, reply)]
            else:
                self._lookups[uri] = Lookup(found, reply)
        return skills

    async def look_up_mentioned(self) -> list[Skill]:
        """Look up the unlisted skills that the server's instructions mention."""
        if self._draft or self._pages[0].failure:
            return []
        mentioned = [
            uri
            for uri in _SKILL_URI.findall(self.client.handshake.instructions)
            if not _PLACEHOLDER.search(uri) and not uri.startswith(("http://", "https://"))
        ]
        missing = self._unlisted(mentioned)
        if len(missing) > limits.MENTIONS:
            message = (
                f"The instructions mention {len(missing):,} skills that are not listed."
                f" Those from {missing[limits.MENTIONS]} on are over the limit of {limits.MENTIONS}."
            )
            self._other_list_failures.append(Failure(FailureKind.LIMIT, message))
        return await self.look_up(missing[: limits.MENTIONS], Found.INSTRUCTIONS)

    async def ask_directly(self, wanted: Iterable[str]) -> None:
        """Read the first few of these missing items by URI, and also get each SKILL.md as a skill.

        The answers go into `direct_reads` and `direct_gets`, and add no skill to the capture.
        """

        async def ask(uri: str) -> None:
            if uri.endswith(f"/{uris.SKILL_FILE}") and not self.client.failure:
                self._direct_gets[uri] = await self.client.request("skills/get", {"uri": uri})
            if not self.client.failure:
                self._direct_reads[uri] = await self.reader.read(uri)

        new = [uri for uri in dict.fromkeys(wanted) if uri not in self._direct_reads]
        del new[limits.DIRECT_REQUESTS :]
        for start in range(0, len(new), _ASKED_AT_ONCE):
            batch = new[start : start + _ASKED_AT_ONCE]
            await asyncio.gather(*map(ask, batch))
            # After many timeouts or refused credentials, the client would give up on the server.
            failures = (self._direct_reads[uri].reply.failure for uri in batch if uri in self._direct_reads)
            if any(failure and not failure.answered for failure in failures):
                return

    def _unlisted(self, wanted: Iterable[str]) -> list[str]:
        known = {uris.canonical(key) for key in self._index.skills}
        return [uri for uri in dict.fromkeys(wanted) if uris.canonical(uri) not in known]

    async def list_tools(self) -> None:
        """List the tools. Skills may mention them, and a server may serve its skills through them."""
        if self._offers("tools"):
            await self._list_other("tools", self._tool_pages)

    async def probe(self) -> None:
        """Send requests that the server should refuse, and fetch its list of resources."""
        if self._draft or self._pages[0].failure:
            return
        sample = next((skill.entry for skill in self._index.skills.values() if skill.entry.root), None)
        root = sample.root if sample else f"skill://{_UNKNOWN}"
        sibling = f"{str(root).rpartition('/')[0]}/{_UNKNOWN}"
        requests: dict[Probe, tuple[str, Json]] = {
            Probe.UNKNOWN_SKILL: ("skills/get", {"uri": f"{sibling}/{uris.SKILL_FILE}"}),
            Probe.UNKNOWN_FILE: ("resources/read", {"uri": f"{root}/{_UNKNOWN}.md"}),
            Probe.BAD_CURSOR: ("skills/list", {"cursor": _UNKNOWN}),
        }
        if self.client.handshake.reads_directories:
            requests[Probe.UNKNOWN_DIRECTORY] = ("resources/directory/read", {"uri": f"{root}/{_UNKNOWN}"})
            if sample and uris.is_skill_uri(sample.uri or ""):  # another URI may really be a directory
                requests[Probe.FILE_AS_DIRECTORY] = ("resources/directory/read", {"uri": sample.uri})

        async def ask(probe: Probe, method: str, params: Json) -> None:
            reply = await self.client.request(method, params)
            if probe is Probe.BAD_CURSOR and self._pages[0].result == reply.result:
                reply = replace(reply, result=self._pages[0].result)  # one copy of a large page is enough
            self._probes[probe] = reply

        await asyncio.gather(*(ask(probe, *request) for probe, request in requests.items()))
        if self._offers("resources"):
            await self._list_other("resources", self._resource_pages)

    async def ask_as_hosts_do(self) -> None:
        """Send the other requests that hosts send first. If one fails, a host may drop the server."""
        if self._draft or self._pages[0].failure:
            return
        if self._offers("prompts"):
            self._first_prompts = await self.client.request("prompts/list", {})
        if not self._offers("tools"):
            self._undeclared_tools = await self.client.request("tools/list", {})
        await self._try_subscription()

    async def _try_subscription(self) -> None:
        """Subscribe to list changes as Copilot does, and keep the reply unless the server accepts."""
        handshake = self.client.handshake
        wanted = {
            f"{kind}ListChanged": True
            for kind in ("tools", "prompts", "resources")
            if member(handshake.capabilities, kind, "listChanged") is True
        }
        if not wanted or handshake.era is not Era.MODERN or self.client.transport is not Transport.HTTP:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SUBSCRIPTION_SECONDS):
                reply = await self.client.request("subscriptions/listen", {"notifications": wanted})
                if member(reply.result, "method") != ACKNOWLEDGED:
                    self._ended_subscription = reply

    def _offers(self, capability: str) -> bool:
        return member(self.client.handshake.capabilities, capability) is not None

    async def _list_other(self, kind: str, pages: list[Reply]) -> None:
        if failure := await follow_pages(self.client, f"{kind}/list", {}, kind, pages.append):
            self._other_list_failures.append(failure)
