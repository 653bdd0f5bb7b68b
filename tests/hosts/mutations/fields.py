"""Every field of every result: absent, null, and of each other type."""

import copy
from dataclasses import dataclass
from functools import partial

from tests.hosts.mutations import Mutation
from tests.servers.scripted import EXTENSION

ABSENT = "(absent)"
VALUES = (ABSENT, None, 7, "text", True, [], {})
NEAR_NUMBERS = (-1, 1.5, "7", 7.0)
SERVER_INFO = "io.modelcontextprotocol/serverInfo"


@dataclass(frozen=True)
class Field:
    path: tuple
    legal: tuple = ()  # the values that conform
    more: tuple = ()  # to try beside `VALUES`
    modern: bool | None = None


def optional(*path, of, **options):
    return Field(path, (ABSENT, of), **options)


ENVELOPE = (
    Field(("resultType",), modern=True),
    Field(("ttlMs",), (7, 7.0), NEAR_NUMBERS, modern=True),
    Field(("cacheScope",), (), ("PUBLIC",), modern=True),
    optional("_meta", of={}),
)
# The legacy era does not define these, but servers that speak both send them.
LEGACY_HINTS = tuple(Field((key,), (ABSENT,), modern=False) for key in ("resultType", "ttlMs", "cacheScope"))
CURSOR = Field(("nextCursor",), (ABSENT,))
HANDSHAKE = (
    *ENVELOPE,
    Field(("supportedVersions",), modern=True),
    Field(("protocolVersion",), modern=False),
    Field(("serverInfo",), modern=False),
    *(Field(("serverInfo", key), ("text",), modern=False) for key in ("name", "version")),
    optional("serverInfo", "title", of="text", modern=False),
    Field(("_meta", SERVER_INFO), (ABSENT,), modern=True),
    *(Field(("_meta", SERVER_INFO, key), ("text",), modern=True) for key in ("name", "version")),
    optional("instructions", of="text"),
    Field(("capabilities",)),
    Field(("capabilities", "resources"), ({},)),
    optional("capabilities", "resources", "listChanged", of=True),
    optional("capabilities", "logging", of={}),
    optional("capabilities", "experimental", of={}),
    Field(("capabilities", "tools"), (ABSENT,)),
    Field(("capabilities", "extensions")),
    Field(("capabilities", "extensions", EXTENSION), ({},)),
    optional("capabilities", "extensions", EXTENSION, "directoryRead", of=True, more=("true",)),
)
ENTRY = (
    Field(("uri",), more=("",)),
    Field(("frontmatter",)),
    *(Field(("frontmatter", key), more=("",)) for key in ("name", "description")),
    Field(("resources",), more=("DYNAMIC",)),
    optional("_meta", of={}),
    Field(("unknown",), VALUES),
    *(Field(("resources", row)) for row in (0, 1)),
    *(Field(("resources", row, key), more=("",)) for row in (0, 1) for key in ("uri", "digest")),
    Field(("resources", 0, "size")),
    Field(("resources", 1, "size"), (8.0,), (-1, 8.5, "8", 8.0)),
)
READ = (
    *ENVELOPE,
    *LEGACY_HINTS,
    Field(("contents",)),
    Field(("contents", 0)),
    Field(("contents", 0, "uri")),
    optional("contents", 0, "mimeType", of="text"),
    optional("contents", 0, "_meta", of={}),
    Field(("contents", 0, "text")),
    Field(("contents", 0, "blob")),
)
DIRECTORY = (
    *ENVELOPE,
    CURSOR,
    Field(("resources",)),
    Field(("resources", 1)),
    Field(("resources", 1, "uri")),
    Field(("resources", 1, "name"), ("text",)),
    *(optional("resources", 1, key, of="text") for key in ("mimeType", "title", "description")),
    *(optional("resources", 1, key, of={}) for key in ("annotations", "_meta")),
    Field(("resources", 1, "size"), (ABSENT,)),
    optional("resources", 1, "icons", of=[]),
)


def put(path, value, owner):
    for step in path[:-1]:
        owner = owner[step]
    if value == ABSENT:
        del owner[path[-1]]
    else:
        owner[path[-1]] = copy.deepcopy(value)


def in_listing(server, change):
    server.edit("skills/list", lambda result, params: "cursor" in params or change(result))
    server.page_size = 100


def partial_listing(server):
    """A skill that is left out is not offered, so no host can lose it."""
    in_listing(server, partial(put, ("skills", 0), ABSENT))
    server.left_out = 1


def in_directory(server, change, *, is_dynamic):
    server.capabilities["extensions"][EXTENSION] = {"directoryRead": True}
    server.page_size = 100
    server.edit_at("resources/directory/read", "", change)
    if is_dynamic:
        server.dynamic.add(server.root)


PLACES = {
    "opening": (HANDSHAKE, lambda server, change: server.edit_handshake(change)),
    "page": ((*ENVELOPE, *LEGACY_HINTS, CURSOR, Field(("skills",)), Field(("skills", 0))), in_listing),
    "entry": (ENTRY, lambda server, change: server.edit_entry(change)),
    "get": (
        (
            *ENVELOPE,
            *LEGACY_HINTS,
            Field(("skill",)),
            Field(("skill", "_meta")),
            Field(("skill", "resources")),
        ),
        lambda server, change: server.edit_at("skills/get", "/SKILL.md", change),
    ),
    "read of SKILL.md": (READ, lambda server, change: server.edit_read("SKILL.md", change)),
    "read of a text": (READ, lambda server, change: server.edit_read("notes.md", change)),
    "read of a blob": (READ[-2:], lambda server, change: server.edit_read("assets/logo.png", change)),
    "directory": (DIRECTORY, partial(in_directory, is_dynamic=False)),
    "dynamic directory": (DIRECTORY, partial(in_directory, is_dynamic=True)),
}


def mutations(random):
    for place, (fields, install) in PLACES.items():
        for field in fields:
            for value in (*VALUES, *field.more):
                apply = partial(install, change=partial(put, field.path, value))
                if (field.path, value) == (("skills", 0), ABSENT):
                    apply = partial_listing
                yield Mutation(
                    f"{place}: {'.'.join(map(str, field.path))} = {value!r}",
                    apply,
                    conforms=repr(value) in map(repr, field.legal),
                    modern=field.modern,
                )
