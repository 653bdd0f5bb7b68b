"""What matters to a host inside an agent: tools, subscriptions, cache hints and fields that control use."""

import json
from functools import partial

from tests.hosts.mutations import Mutation
from tests.hosts.mutations.exchanges import paged
from tests.hosts.mutations.fields import ABSENT, put
from tests.hosts.mutations.frontmatter import USUAL, written
from tests.hosts.mutations.names import rename, respell_root
from tests.servers.scripted import Http, RpcError

TOOL = {"name": "a", "inputSchema": {"type": "object"}}
# A path in the result of tools/list, its value, and whether that conforms.
TOOL_LISTS = (
    (("tools",), [], True),
    (("tools",), None, False),
    (("tools",), ABSENT, False),
    (("tools",), [TOOL, TOOL], False),
    (("tools",), [7], False),
    (("nextCursor",), None, False),
    (("nextCursor",), 7, False),
    (("_meta",), None, False),
    *(
        ((key,), value, False)
        for key in ("ttlMs", "cacheScope", "resultType")
        for value in (ABSENT, None, [])
    ),
    (("tools", 0, "name"), "a b/c", False),
    (("tools", 0, "name"), ABSENT, False),
    (("tools", 0, "description"), None, False),
    (("tools", 0, "description"), 7, False),
    (("tools", 0, "inputSchema"), {}, False),
    (("tools", 0, "inputSchema"), None, False),
    (("tools", 0, "inputSchema"), {"type": "array"}, False),
    (("tools", 0, "outputSchema"), True, False),
    (("tools", 0, "annotations"), {"readOnlyHint": "yes"}, False),
)
CONTROLS = (
    "license",
    "allowed-tools",
    "disable-model-invocation",
    "user-invocable",
    "argument-hint",
    "hooks",
)
# A value as it is written, and what YAML 1.2 reads.
SCALARS = (
    *(
        ("007", 7),
        ("-012", -12),
        ("00", 0),
        ("0", 0),
        ("01.5", 1.5),
        (".5", 0.5),
        ("5.", 5.0),
        ("1E+3", 1000),
    ),
    *(
        (text, text)
        for text in ("-0x1F", "+0o7", "0b2", "0X1F", "1_0.5", "inf", "nan", "1e999x", "tRUE", "+")
    ),
    *(("!!int '7'", 7), ("!!float 1", 1.0), ("!!null ''", None), ("! 7", "7"), ("!!seq [a]", ["a"])),
    *(("9007199254740993", 9007199254740993), ("1" + "0" * 20, 10**20), ("-0", 0), ("0.1e-2", 0.001)),
)


def edit_tools(server, change, *, is_declared):
    if is_declared:
        server.tools = ["a"]
    server.edit("tools/list", lambda result, _: change(result))


def paged_tools(server, second_page):
    server.tools = ["a"]
    server.edit("tools/list", lambda result, params: "cursor" in params or result.update(nextCursor="2"))
    server.answer("tools/list", lambda params: second_page if "cursor" in params else None)


def without_hints(server, method):
    server.edit(method, lambda result, _: [result.pop(key) for key in ("ttlMs", "cacheScope")])


def refuse(server, method, refusal):
    server.answer(method, lambda _: refusal)


def declared_tools_unknown(server):
    server.tools = []
    refuse(server, "tools/list", RpcError(-32601))


def mutations(random):
    for path, value, conforms in TOOL_LISTS:
        for is_declared in (True, False) if len(path) == 1 else (True,):
            apply = partial(edit_tools, change=partial(put, path, value), is_declared=is_declared)
            name = f"{'declared' if is_declared else 'undeclared'} tools: {path} = {value!r}"
            yield Mutation(name, apply, conforms, modern=True)
    yield Mutation("tools/list is declared but unknown", declared_tools_unknown)
    for page in (None, RpcError(-32603)):
        yield Mutation(f"a second page of tools: {page}", partial(paged_tools, second_page=page))
    for method in ("skills/list", "skills/get", "resources/read", "tools/list"):
        yield Mutation(f"{method} has no cache hints", partial(without_hints, method=method), modern=True)
    yield Mutation("skills/get is unknown", partial(refuse, method="skills/get", refusal=RpcError(-32601)))
    for refusal in (RpcError(-32603), Http(404), Http(500), {}):
        apply = partial(refuse, method="subscriptions/listen", refusal=refusal)
        yield Mutation(f"subscriptions/listen: {refusal}", apply, modern=True)
    for key in CONTROLS:
        for value in ("text", "", None, 7, ["a"], key == "user-invocable"):
            yield written(f"---\n{USUAL}{key}: {json.dumps(value)}\n---\n", {key: value}, conforms=False)
    for text, value in SCALARS:
        yield written(f"---\n{USUAL}x: {text}\n---\n", {"x": value}, conforms="!" not in text)
    for name in ("É", "日本語", "ß-1", "٣", "ª", "e\u0301", "é" * 64, "ǅ"):
        yield Mutation(f"name {name[:3]!a} of {len(name)}", partial(rename, name=name))
    for root in ("skill://a\xa0b/NAME", "skill://a/%00/NAME", "skill://a?b/NAME", "skill://a#b/NAME"):
        yield Mutation(f"root {root!a}", partial(respell_root, spelled=root))
    yield Mutation("1,001 pages", partial(paged, pages=[[0], *[[]] * 999, [1]]), True, is_heavy=True)
