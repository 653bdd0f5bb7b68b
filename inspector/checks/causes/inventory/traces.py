"""The inventory: every trace of a skill in a capture, other than its entry in the listing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from enum import StrEnum
from functools import cached_property

from inspector.content import frontmatter, strict_json
from inspector.model import uris
from inspector.model.error_line import without_colours
from inspector.model.evidence.capture import Capture, Kind, Skill
from inspector.model.evidence.client_views import describe
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.frozen import frozen
from inspector.model.values import Json, items, member, string

# The server's other lists, each with the key of its items.
LISTS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "tools/list": "tools",
    "prompts/list": "prompts",
}

_SKILL_WORD = re.compile(r"(?<![a-z])skills?(?![a-z])")
_SKILL_PATH = re.compile(r"(?:^|[/:._-])(?:agent-?)?skills?(?:[/:.]|$)", re.IGNORECASE)
_FETCHES = re.compile(r"list|get|read|load|search|find|use|activate|fetch|run|invoke|install|show|^skills?$")
_ABOUT_SKILLS = re.compile(r"SKILL\.md|agent skills?\b|available[_ ]skills|skills?://", re.IGNORECASE)
_NAMED_IN_TEXT = re.compile(r"<name>\s*([\w.-]+)\s*</name>|^ *[-*] [*`]*([a-z0-9-]+)[*`]*:", re.MULTILINE)
_URI_IN_TEXT = re.compile(r"\b[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s\"'`()\[\],;<>]{1,2000}")
_EXTENSION = re.compile(r"\.(md|markdown|json|txt|zip|skill|tgz|tar\.gz)$", re.IGNORECASE)
_NO_NAMES = {"skill", "skills", "index", "list", "catalog", "all", "manifest", "name", "skill-name", ""}
_ADDRESS_PARAMETER = re.compile(r"ur[il]|path|file|name|skill|slug|resource|^id$", re.IGNORECASE)
_SCHEMA_DEPTH = 8
_SHORT_TEXT = 160  # bytes


class TracePlace(StrEnum):
    """Where a trace is, from the closest to a loadable skill to the furthest. The values are shown."""

    OTHER_CLIENT = "another client's listing"
    GET = "skills/get"
    READ = "resources/read"
    RESOURCE = "resources/list"
    TEMPLATE = "resource templates"
    INDEX = "an index"
    MANIFEST = "another skill's files"
    TOOL = "tools/list"
    PROMPT = "prompts/list"
    HANDSHAKE = "the handshake"
    SKIPPED = "skipped files"
    SOURCE = "the source folder"
    INSTRUCTIONS = "the instructions"


@frozen(slots=True)
class SkillTrace:
    place: TracePlace
    where: str  # a URI, a template, a path, or the name of a tool or prompt
    name: str = ""  # of the skill; empty for something that serves skills in general, such as `get_skill`
    detail: str = ""


def plain_name(name: str) -> str:
    """Return the form that `PDF_Tools`, `pdfTools` and `pdf-tools` share."""
    return re.sub(r"[\W_]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name)).strip("-").casefold()


def name_in(uri: str) -> str:
    """Guess the skill that a URI, a template or a path belongs to. Return "" if it names none."""
    path = uris.segments(uri)
    if len(path) > 1 and path[-1].lower() == "skill.md":
        name = path[-2]
    elif folders := [at for at, segment in enumerate(path[:-1]) if segment.lower() in ("skill", "skills")]:
        name = path[folders[-1] + 1]
    else:
        name = path[0] if _SKILL_PATH.search(uri.partition(":")[0]) else path[-1]
    name = _EXTENSION.sub("", name)
    return "" if "{" in name or plain_name(name) in _NO_NAMES else name


def plain_names(skill: Skill) -> set[str]:
    """Return the plain forms of a skill's name and of its folder's."""
    return {plain_name(name) for name in (skill.entry.name, name_in(skill.key)) if name}


def _choices(schema: Json, about_skills: bool, depth: int = 0) -> Iterator[list[str]]:
    """Yield the allowed values of each parameter that takes a skill's name."""
    if depth > _SCHEMA_DEPTH or not isinstance(schema, dict):
        return
    options = [*items(schema, "anyOf"), *items(schema, "oneOf")]
    values = [*items(schema, "enum"), *(member(option, "const") for option in options)]
    if about_skills and (names := [value for value in values if isinstance(value, str)]):
        yield names
    for inner in (*options, schema.get("items")):
        yield from _choices(inner, about_skills, depth + 1)
    for group in (schema.get("properties"), schema.get("$defs")):
        for key, inner in group.items() if isinstance(group, dict) else ():
            is_name = about_skills and key in ("name", "names", "id", "slug", "topic", "command")
            is_skill = re.fullmatch(r"skills?(-(name|id|slug)s?)?", plain_name(key)) is not None
            yield from _choices(inner, is_name or is_skill, depth + 1)


def _may_load_skills(tool: Json) -> bool:
    words = plain_name(string(tool, "name") or "")
    description = string(tool, "description") or ""
    parameters = member(tool, "inputSchema", "properties")
    if not (isinstance(parameters, dict) and any(map(_ADDRESS_PARAMETER.search, parameters))):
        description = _URI_IN_TEXT.sub("", description)  # it cannot take a URI, so it only points to a skill
    return bool((_SKILL_WORD.search(words) and _FETCHES.search(words)) or _ABOUT_SKILLS.search(description))


def _lists_of_skills(value: Json, path: str) -> Iterator[tuple[str, list[Json]]]:
    """Yield the path and items of each array whose key is about skills."""
    for key, inner in value.items() if isinstance(value, dict) and path.count(".") < 4 else ():
        if isinstance(inner, list) and plain_name(key).endswith("skills"):
            yield path + key, inner
        elif key != "capabilities":
            yield from _lists_of_skills(inner, f"{path}{key}.")


class Inventory:
    """The traces of skills in a capture. `wanted` names also match items that do not look like skills."""

    def __init__(self, capture: Capture, wanted: Collection[str] = ()) -> None:
        self.capture = capture = capture.without_loose_skills()
        self.wanted = wanted
        self._wanted = set(map(plain_name, wanted))
        on_disk = capture.source.skills if capture.source else ()
        self._known = self._wanted | {plain_name(name_in(skill.key)) for skill in on_disk}
        self._known.discard("")

    @cached_property
    def traces(self) -> list[SkillTrace]:
        resources = list(self._in_resources())
        served = {plain_name(trace.name) for trace in resources if trace.name}
        found = [
            *self._in_other_views(),
            *self._in_answers(),
            *resources,
            *self._in_manifests(),
            *self._in_tools(self._wanted | served),
            *self._in_prompts(self._known | served),
            *self._in_handshake(),
            *self._in_instructions(),
            *self._in_folder(),
        ]
        order = list(TracePlace)
        return sorted(dict.fromkeys(found), key=lambda trace: order.index(trace.place))

    def at(self, *places: TracePlace) -> list[SkillTrace]:
        return [trace for trace in self.traces if trace.place in places]

    @property
    def loaders(self) -> list[SkillTrace]:
        """The tools and prompts that may serve any skill."""
        return [trace for trace in self.at(TracePlace.TOOL, TracePlace.PROMPT) if not trace.name]

    @property
    def names_every_skill(self) -> bool:
        """Whether a skill that has no trace on the server is known to be missing, and not only hidden."""
        if any(page.failure and not page.failure.answered for page in self.pages):
            return False
        places = {trace.place for trace in self.traces if trace.name}
        if places & {TracePlace.TOOL, TracePlace.HANDSHAKE, TracePlace.INDEX}:
            return True
        is_open = self.loaders or self.at(TracePlace.TEMPLATE)
        return not is_open and bool(places & {TracePlace.RESOURCE, TracePlace.PROMPT})

    @cached_property
    def log(self) -> list[str]:
        """The lines of the server's log, without those that echo our requests for guessed URIs."""
        capture = self.capture
        guessed = [uri.partition("://")[2] or uri for uri in capture.direct_reads]
        later = [line for line in capture.stderr.splitlines() if not any(path in line for path in guessed)]
        return list(dict.fromkeys(map(without_colours, [*capture.startup_log.splitlines(), *later])))

    @cached_property
    def pages(self) -> list[Reply]:
        """Every page of `LISTS` that was requested."""
        capture = self.capture
        firsts = filter(None, (capture.first_prompts, capture.undeclared_tools))
        return [*capture.resource_pages, *capture.tool_pages, *capture.other_pages, *firsts]

    def listed(self, method: str) -> list[Json]:
        pages = (page for page in self.pages if page.method == method)
        return [item for page in pages for item in items(page.result, LISTS[method])]

    def fields_at(self, uri: str) -> dict[str, Json] | None:
        """Return the frontmatter that a direct read got, which is empty if it has none, or else `None`."""
        content = self._content_at(uri)
        if content is None:
            return None
        return frontmatter.parse(content).fields or {}

    @cached_property
    def short_texts(self) -> dict[str, str]:
        """By URI, the text of each listed resource that is one short line, such as "not found"."""
        found = {}
        for trace in self.at(TracePlace.RESOURCE):
            content = self._content_at(trace.where)
            if content is not None and len(content) <= _SHORT_TEXT and not self._rows_of_index(trace.where):
                text = content.decode(errors="replace").strip()
                if "\n" not in text and not text.startswith("#"):
                    found[trace.where] = text
        return found

    @property
    def has_skill_text(self) -> bool:
        """Whether the URI of some skill returned a document, with or without frontmatter."""
        reads = (self._content_at(uri) or b"" for uri in self.capture.direct_reads if name_in(uri))
        return any(re.search(rb"(?m)^#+ ", content) for content in reads)

    @cached_property
    def _in_categories(self) -> dict[str, str]:
        """By URI, the name of each listed skill whose folder is a category, as in `skill://billing/refunds`."""
        listed = {string(item, "uri") or "": item for item in self.listed("resources/list")}
        parts = {uri: uri.removesuffix(".md").rpartition("/") for uri in listed}
        folders = Counter(folder for folder, _, _ in parts.values())
        stems = Counter(stem for _, _, stem in parts.values())
        found = {}
        for uri, (folder, _, stem) in parts.items():
            above, name = folder.rpartition("/")[2], plain_name(stem)
            if above != name_in(uri) or plain_name(above) in self._known or name in _NO_NAMES or "." in stem:
                continue
            if any(own in listed for own in (folder, f"{folder}/{uris.SKILL_FILE}", f"{folder}/skill.md")):
                continue  # a supporting file
            is_named_so = name == plain_name(string(listed[uri], "name") or "")
            if name in self._known or (is_named_so and folders[folder] > 1 and stems[stem] == 1):
                found[uri] = stem
        return found

    def _name_at(self, uri: str) -> str:
        return self._in_categories.get(uri) or name_in(uri)

    def _content_at(self, uri: str) -> bytes | None:
        read = self.capture.direct_reads.get(uri)
        return self.capture.blobs.get(read.digest) if read else None

    def _in_other_views(self) -> Iterator[SkillTrace]:
        for view in self.capture.looks if self.wanted else ():
            for entry in (entry for page in view.pages for entry in items(page.result, "skills")):
                uri = string(entry, "uri") or ""
                yield SkillTrace(TracePlace.OTHER_CLIENT, uri, name_in(uri), f"as {describe(view)}")

    def _in_answers(self) -> Iterator[SkillTrace]:
        for uri, reply in self.capture.direct_gets.items():
            if uris.canonical(string(reply.result, "skill", "uri") or "") == uris.canonical(uri):
                yield SkillTrace(TracePlace.GET, uri, name_in(uri))
        for uri in self.capture.direct_reads:
            # A server may answer any URI with "not found" as text, so only frontmatter counts.
            if name := string(self.fields_at(uri), "name"):
                detail = "" if name == self._name_at(uri) else f"whose frontmatter has the name {name}"
                yield SkillTrace(TracePlace.READ, uri, self._name_at(uri) or name, detail)
            for row in self._rows_of_index(uri):
                address = string(row, "url") or string(row, "uri") or ""
                name = row if isinstance(row, str) else string(row, "name") or name_in(address)
                yield SkillTrace(TracePlace.INDEX, uri, name)
        for archive in self.capture.draft.archives if self.capture.draft else ():
            for name in filter(None, (archive.name, *archive.skills.values())):
                yield SkillTrace(TracePlace.INDEX, archive.read.uri, name, "an archive")

    def _rows_of_index(self, uri: str) -> list[Json]:
        try:
            document = strict_json.load_file(self._content_at(uri) or b"")
        except ValueError:
            return []
        return document if isinstance(document, list) and not name_in(uri) else items(document, "skills")

    def _in_resources(self) -> Iterator[SkillTrace]:
        roots = {uris.canonical(skill.entry.root or "") for skill in self.capture.skills}
        for place, key, method in (
            (TracePlace.RESOURCE, "uri", "resources/list"),
            (TracePlace.TEMPLATE, "uriTemplate", "resources/templates/list"),
        ):
            found = {string(item, key) or "": item for item in self.listed(method)}
            own_roots = {uris.skill_root(uris.canonical(uri)) for uri in found if uri.endswith("/SKILL.md")}
            for uri, item in found.items():
                above = uris.ancestors(uri)
                if not roots.isdisjoint(above):
                    continue
                if not uri.endswith("/SKILL.md") and not own_roots.isdisjoint(above):
                    continue  # a supporting file
                if _SKILL_PATH.search(uri) or _ABOUT_SKILLS.search(string(item, "name") or ""):
                    yield SkillTrace(place, uri, self._name_at(uri))
                elif name := self._known_name_in(uri, string(item, "mimeType")):
                    yield SkillTrace(place, uri, name)

    def _known_name_in(self, uri: str, mime_type: str | None) -> str:
        names = self._known if mime_type == "text/markdown" or uri.endswith(".md") else self._wanted
        stems = (_EXTENSION.sub("", segment) for segment in uris.segments(uri)) if names else ()
        return next((stem for stem in stems if plain_name(stem) in names), "")

    def _in_manifests(self) -> Iterator[SkillTrace]:
        for skill in self.capture.skills if self.wanted else ():
            for row in skill.entry.rows:
                if name := self._known_name_in(skill.entry.path_of(row.uri), None):
                    yield SkillTrace(TracePlace.MANIFEST, row.uri, name, f"a file of {skill.label}")

    def _in_tools(self, known: set[str]) -> Iterator[SkillTrace]:
        for tool in self.listed("tools/list"):
            title = string(tool, "name") or ""
            description = string(tool, "description") or ""
            is_loader = _may_load_skills(tool)
            names = [name for group in _choices(member(tool, "inputSchema"), is_loader) for name in group]
            if is_loader and not names:
                named = map("".join, _NAMED_IN_TEXT.findall(description))
                names = [name for name in named if member(tool, "inputSchema", "properties", name) is None]
            # `skills_tool_local` may be any tool, so a name counts only if something else has it too.
            name = self._own_name(title, known)
            if name == plain_name(title) and not is_loader and items(tool, "inputSchema", "required"):
                name = ""  # it needs input, so it is the tool that the skill is about
            if name in known or (name and name in self._known):
                names.append(name)
            if names or is_loader or name:
                yield from (SkillTrace(TracePlace.TOOL, title, name) for name in names or [""])

    def _in_prompts(self, known: set[str]) -> Iterator[SkillTrace]:
        for prompt in self.listed("prompts/list"):
            title = string(prompt, "name") or ""
            name = self._own_name(title, known)
            description = string(prompt, "description") or ""
            if name or _SKILL_WORD.search(plain_name(title)) or _ABOUT_SKILLS.search(description):
                yield SkillTrace(TracePlace.PROMPT, title, name)

    @staticmethod
    def _own_name(title: str, names: set[str]) -> str:
        """Return the skill that a tool or prompt stands for, as `refunds` for `skill_refunds`."""
        words = plain_name(title)
        rest = re.sub(r"^skills?-", "", words)
        if words in names:
            return words
        if rest != words and not _FETCHES.match(rest):
            return rest
        return ""

    def _in_handshake(self) -> Iterator[SkillTrace]:
        handshake = self.capture.handshake
        for path, values in _lists_of_skills(handshake.reply.result if handshake else None, ""):
            names = [each if isinstance(each, str) else string(each, "name") or "" for each in values]
            where = f"the non-standard field {path}" + ("" if names else ", which is empty")
            yield from (SkillTrace(TracePlace.HANDSHAKE, where, name) for name in names or [""])

    def _in_instructions(self) -> Iterator[SkillTrace]:
        handshake = self.capture.handshake
        if handshake and _SKILL_WORD.search(handshake.instructions.lower()):
            for word in dict.fromkeys(re.findall(r"\w+(?:-\w+)+|(?<=`)\w+(?=`)", handshake.instructions)):
                if plain_name(word) in self._known - self._wanted:
                    yield SkillTrace(TracePlace.INSTRUCTIONS, word, word)
        for uri in _URI_IN_TEXT.findall(handshake.instructions if handshake else ""):
            if _SKILL_PATH.search(uri) and (name := self._name_at(uri.rstrip(".:"))):
                yield SkillTrace(TracePlace.INSTRUCTIONS, uri.rstrip(".:"), name)

    def _in_folder(self) -> Iterator[SkillTrace]:
        capture = self.capture
        for skill in capture.source.skills if capture.source else ():
            path = folder_path(skill) + uris.SKILL_FILE
            for name in dict.fromkeys(filter(None, (name_in(skill.key), skill.entry.name))):
                yield SkillTrace(TracePlace.SOURCE, path, name)
        folder = capture if capture.origin.kind is Kind.FOLDER else capture.source
        for item in folder.left_out if folder else ():
            if item.hides_skills or item.path.lower().endswith("skill.md"):
                yield SkillTrace(TracePlace.SKIPPED, item.path, name_in(item.path), item.reason)
            elif name := self._known_name_in(item.path.rpartition("/")[2], None):
                yield SkillTrace(TracePlace.SKIPPED, item.path, name, item.reason)
