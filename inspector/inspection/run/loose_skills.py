"""Converts skills that are plain resources or prompts into entries, so that their text can be checked."""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote

from inspector.checks.causes.inventory.advice import OFFERED
from inspector.checks.causes.inventory.guesses import filled
from inspector.checks.causes.inventory.traces import Inventory, TracePlace, name_in, plain_name, plain_names
from inspector.content import frontmatter, links
from inspector.content.mentions import written_paths
from inspector.model import limits, uris
from inspector.model.evidence.capture import OUTSIDE_SCHEMES, Capture, Draft, DraftShape, Skill
from inspector.model.values import Json, items, member, string
from inspector.sources.skill_reader import SkillReader

_Row = dict[str, str]  # a manifest's row: see `SkillReader.read_loose`
_FILE = re.compile(r"\w[\w./ -]*\.\w{1,5}")


async def find_loose_skills(capture: Capture, reader: SkillReader) -> tuple[Draft, list[Json]] | None:
    """Return the entries of the skills whose text can be read without calling a tool, if there are any."""
    search = _LooseSearch(capture, reader)
    inventory = search.inventory
    found = await asyncio.gather(*(search.entry(name, rows) for name, rows in search.places().items()))
    entries = list({entry["uri"]: entry for entry in found if entry}.values())
    if not entries:
        return None
    names = {plain_name(name_in(entry["uri"])) for entry in entries}
    offered = {plain_name(trace.name) for trace in inventory.at(*OFFERED) if trace.name}
    draft = Draft(
        DraftShape.LOOSE,
        (),
        hides_skills=search.has_gaps or bool(inventory.loaders) or not offered <= names,
        hides_files=search.has_gaps or bool(inventory.at(TracePlace.TOOL)),
    )
    return draft, entries


class _LooseSearch:
    def __init__(self, capture: Capture, reader: SkillReader) -> None:
        self.inventory = inventory = Inventory(capture)
        self.has_gaps = any(page.failure and not page.failure.answered for page in inventory.pages)
        self._reader = reader
        self._turn = asyncio.Semaphore(reader.client.target.concurrency)
        self._requests = 0
        on_disk = capture.source.skills if capture.source else ()
        self._local = {name: skill for skill in on_disk for name in plain_names(skill)}
        listed = (string(item, "uri") or "" for item in inventory.listed("resources/list"))
        self._resources = dict.fromkeys(uri for uri in listed if uri and not uri.lower().startswith("http"))
        self._prompts = [
            string(prompt, "name") or ""
            for prompt in inventory.listed("prompts/list")
            if not any(member(argument, "required") for argument in items(prompt, "arguments"))
        ]

    def places(self) -> dict[str, list[_Row]]:
        """Return where the text of each skill may be, best place first."""
        traces = self.inventory.traces
        found: dict[str, list[_Row]] = {}
        for uri in filter(uris.is_skill_uri, self._resources):
            found[uri] = [{"uri": uri}]
        taken = {plain_name(name_in(uri)) for uri in found}
        shapes = [trace.where for trace in self.inventory.at(TracePlace.TEMPLATE) if not trace.name][:3]
        if self.inventory.at(TracePlace.READ):  # a guess has worked
            shapes.append("skill://{name}/SKILL.md")
        for trace in sorted(traces, key=lambda trace: (trace.place is TracePlace.PROMPT, len(trace.where))):
            if not trace.name or plain_name(trace.name) in taken:
                continue
            name = self._folder_name(trace.name)
            addresses = [filled(shape, trace.name) for shape in shapes]
            if trace.place in (TracePlace.READ, TracePlace.RESOURCE, TracePlace.TEMPLATE):
                addresses.insert(0, filled(trace.where, trace.name))
            rows = found.setdefault(name, [])
            own = f"://{quote(name, errors='replace')}/{uris.SKILL_FILE}"
            if trace.place is TracePlace.PROMPT and trace.where in self._prompts:
                rows.insert(0, {"uri": f"prompt{own}", "prompt": trace.where})
            for uri in addresses:
                row = {"uri": uri} if uris.is_skill_uri(uri) else {"uri": f"resource{own}", "resource": uri}
                if row not in rows and (uri in self._resources or self._may_guess(uri)):
                    rows.append(row)
        return found

    def _folder_name(self, name: str) -> str:
        local = self._local.get(plain_name(name))
        return name_in(local.key) or name if local else name

    def _may_guess(self, uri: str) -> bool:
        handshake = self.inventory.capture.handshake
        has_resources = handshake is not None and member(handshake.capabilities, "resources") is not None
        return has_resources and not uri.lower().startswith(OUTSIDE_SCHEMES)

    async def _content(self, row: _Row) -> bytes | None:
        async with self._turn:
            self._requests += 1
            if self._requests > limits.LOOSE_REQUESTS:
                self.has_gaps = True
                return None
            read = await self._reader.read_loose(row)
        if read.reply.failure and not read.reply.failure.answered:
            self._requests = limits.LOOSE_REQUESTS  # after many timeouts, the client would give up
            self.has_gaps = True
        return self._reader.blobs.get(read.digest)

    async def entry(self, name: str, places: list[_Row]) -> Json:
        """Return the entry for the first of these places that has a skill's text, or `None`."""
        for row in places:
            content = await self._content(row)
            document = frontmatter.parse(content or b"")
            name = string(document.fields, "name") or name_in(row["uri"]) or name
            local = self._local.get(plain_name(name_in(row["uri"]))) or self._local.get(plain_name(name))
            if row["uri"] in self._resources or (content and self._is_skill(row, document, local)):
                fields = {"name": name, "description": string(document.fields, "description") or ""}
                files = await self._files(row, document.body, local)
                return {"uri": row["uri"], "frontmatter": fields, "resources": [row, *files]}
        return None

    def _is_skill(self, row: _Row, document: frontmatter.Document, local: Skill | None) -> bool:
        """Tell a skill's text from "not found", from an index, and from a prompt that only refers to it."""
        if string(document.fields, "name"):
            return True
        if local is None:
            is_listed = "prompt" in row or row.get("resource") in self._resources
            return is_listed and bool(re.search(r"(?m)^#+ ", document.body))
        read = local.reads.get(local.key)
        own = frontmatter.parse(self._reader.blobs.get(read.digest if read else None) or b"").body
        lines = [line.strip() for line in own.splitlines() if line.strip()]
        return sum(line in document.body for line in lines[:200]) * 3 >= max(1, len(lines[:200]))

    async def _files(self, main: _Row, text: str, local: Skill | None) -> list[_Row]:
        """Return the skill's listed files, and those that the text or the disk names and the server has."""
        root = main["uri"].rpartition("/")[0]
        real_root = main.get("resource", root)
        below = {
            uri: uris.relative_path(real_root, uri)
            for kind, uri in self._with_words_of(real_root)
            if kind == "resource" and uri.startswith(real_root)
        }
        rows = {path: _row(main, path, "resource", uri) for uri, path in below.items() if path}
        on_disk = [local.entry.path_of(row.uri) for row in local.entry.rows] if local else []
        wanted = [path for path in dict.fromkeys([*on_disk, *_named_paths(text)]) if path not in rows]
        guesses = {}
        for path in (path for path in wanted if path != uris.SKILL_FILE):
            if elsewhere := self._listed_elsewhere(main, path):
                rows[path] = elsewhere
            elif "prompt" not in main and self._may_guess(real_root):
                guesses[path] = _row(main, path, "resource", f"{real_root}/{quote(path, errors='replace')}")
        if guesses and await self._content({"uri": f"{real_root}/skills-inspector-no-such-name.md"}):
            self.has_gaps = True  # it answers any URI
        else:
            for path, row in guesses.items():
                # A template's variable matches no slash, but it does match an escaped one.
                escaped = _row(main, path, "resource", f"{real_root}/{quote(path, '', errors='replace')}")
                if await self._content(row) is not None:
                    rows[path] = row
                elif escaped != row and await self._content(escaped) is not None:
                    rows[path] = escaped
        return [row for path, row in rows.items() if path != uris.SKILL_FILE]

    def _listed_elsewhere(self, main: _Row, path: str) -> _Row | None:
        """Find a file as a prompt or resource that is named after both the skill and the file."""
        skill = f"-{plain_name(name_in(main['uri']))}-"
        stem = posixpath.splitext(posixpath.basename(path))[0]
        endings = tuple(f"-{plain_name(each)}" for each in (stem, posixpath.basename(path)))
        for kind, title in self._with_words_of(skill):
            if stem in title and title != main.get(kind):
                words = f"-{plain_name(title)}"
                if skill in words and words.endswith(endings) and not uris.is_skill_uri(title):
                    return _row(main, path, kind, title)
        return None

    def _with_words_of(self, text: str) -> list[tuple[str, str]]:
        """Return the resources and prompts that have the text's rarest word, to avoid scanning them all."""
        return min((self._by_word.get(word, []) for word in plain_name(text).split("-")), key=len)

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[str, str]]]:
        found = defaultdict(list)
        for kind, titles in (("resource", self._resources), ("prompt", self._prompts)):
            for title in titles:
                for word in set(plain_name(title).split("-")):
                    found[word].append((kind, title))
        return found


def _row(main: _Row, path: str, kind: str, address: str) -> _Row:
    uri = f"{main['uri'].rpartition('/')[0]}/{quote(path, errors='replace')}"
    return {"uri": uri} if uri == address else {"uri": uri, kind: address}


def _named_paths(text: str) -> Iterator[str]:
    text = text[: limits.LINK_CHECK_BYTES]
    for written in (*links.possible_links(text), *(path for _, path in written_paths(text))):
        yield from filter(_FILE.fullmatch, links.candidates(written, uris.SKILL_FILE))
