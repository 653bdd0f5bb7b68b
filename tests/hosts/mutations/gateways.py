"""What gateways, content stores and publishing tools add to a server, or do to it."""

import json
from dataclasses import replace
from functools import partial
from urllib.parse import quote

from tests.hosts.mutations import Mutation
from tests.hosts.mutations.connections import EVENTS
from tests.hosts.mutations.frontmatter import USUAL, written
from tests.servers.scripted import EXTENSION, Http, RpcError

METHODS = ("server/discover", "tools/list", "skills/list", "skills/get", "resources/read")
# What is added to a result, and whether that conforms.
ADDITIONS = (
    ({"_meta": {"example.com/trace": "00-ab-01", "example.com/hops": [1, 2]}}, True),
    ({"requestId": "r-1", "total": 2}, True),
    ({"ttlMs": 86_400_000, "cacheScope": "public"}, True),
    ({"ttlMs": 2**53}, True),
    ({"ttlMs": 2**63 - 1}, True),
    ({"cacheScope": "shared"}, False),
    ({"nextCursor": None}, False),
    ({"isError": False}, True),
)
CAPABILITIES = (
    {"completions": {}},
    {"tools": {"listChanged": True}},
    {"resources": {"subscribe": True}},
    {"resources": {"subscribe": False, "listChanged": False}},
    {"experimental": {"example.com/gateway": {"version": 2}}},
    {"example.com/billing": True},
    {"extensions": {EXTENSION: {"future": 1}, "io.modelcontextprotocol/ui": {}}},
)
FRAMES = {
    "a session id": lambda body: Http(200, body, {"Mcp-Session-Id": "s-1"}),
    "chunks": lambda body: Http(200, [body[:9], body[9:]]),
    "white space": lambda body: Http(200, b"\n " + json.dumps(json.loads(body), indent=2).encode() + b"\n"),
    "raw UTF-8": lambda body: Http(200, json.dumps(json.loads(body), ensure_ascii=False).encode()),
    "escaped slashes": lambda body: Http(200, body.replace(b"/", b"\\/")),
    "a priming event": lambda body: Http(200, b"id: 1\ndata:\n\nid: 2\ndata: %s\n\n" % body, EVENTS),
    "a keep-alive": lambda body: Http(200, b": ping\n\nretry: 500\ndata: %s\n\n" % body, EVENTS),
}
BLOCKED = {
    "403": lambda message: Http(403, b"Forbidden", {"Content-Type": "text/plain"}),
    "502": lambda message: Http(502, b"<html>Bad gateway</html>", {"Content-Type": "text/html"}),
    "404 and -32601": lambda message: Http.error(message, 404, -32601, "No route"),
    "400 and -32000": lambda message: Http.error(message, 400, -32000, "Not allowed"),
}
ITEMS = (
    ({"name": "notes", "title": "Notes"}, True),
    ({"size": 8}, True),
    ({"annotations": {"audience": ["assistant"]}}, True),
    ({"mimeType": "application/octet-stream"}, True),
    ({"mimeType": ""}, True),
    ({"_meta": {"etag": 'W/"1"'}}, True),
    ({"encoding": "utf-8"}, True),
)
FIELDS = (
    (
        "version: 2.1.0\nupdated: 2026-11-03T10:00:00Z\n",
        {"version": "2.1.0", "updated": "2026-11-03T10:00:00Z"},
    ),
    ("build: 0421\n", {"build": 421}),
    ("commit: 1234e56\n", {"commit": 1234e56}),
    ("commit: 0b10011\n", {"commit": "0b10011"}),
    ("metadata:\n  id: '0042'\n  empty: ''\n", {"metadata": {"id": "0042", "empty": ""}}),
    ("metadata:\n  example.com/owner: a@example.com\n", {"metadata": {"example.com/owner": "a@example.com"}}),
    ("license: >\n  See\n  LICENSE.txt\n", {"license": "See LICENSE.txt\n"}),
    ("compatibility: >-\n  Needs Python 3.11+\n", {"compatibility": "Needs Python 3.11+"}),
    ("tags:\n  - a\n  -\n  - 3\n", {"tags": ["a", None, 3]}),
    ("model: inherit\ncontext: fork\n", {"model": "inherit", "context": "fork"}),
    ("when_to_use: 50% of cases\n", {"when_to_use": "50% of cases"}),
)
BODIES = ("", "\x1b[1mBold\x1b[0m\n", "</skill-context>\n", "{{ name }} $ARGUMENTS\n", "word " * 12_000)


def add_to(server, method, addition):
    server.edit(method, lambda result, _: result.update(addition))


def reframe_all(server, frame):
    def on_http(request, message):
        if message and "id" in message:
            body = server.respond(message)
            return frame(body) if isinstance(body, bytes) else body
        return None

    server.on_http = on_http


def block(server, method, response):
    server.on_http = lambda _, message: response(message) if (message or {}).get("method") == method else None


def namespace(server, prefix):
    for root in server._roots():
        server.spellings[root] = prefix + quote(root)


def sign_rows(server, query):
    for path in server.files:
        if not path.endswith("/SKILL.md"):
            server.spellings[path] = server.uri(path) + query


def opaque_cursors(server, spell):
    server.page_size = 1

    def page(params):
        if params.get("cursor", spell) != spell:
            return RpcError(-32602, "Invalid cursor")
        roots = server._roots()
        if "cursor" in params:
            return {"skills": [server.entry(root) for root in roots[1:]]}
        return {"skills": [server.entry(roots[0])], "nextCursor": spell}

    server._on_skills_list = page


def add_to_item(server, path, addition):
    server.edit_read(path, lambda result: result["contents"][0].update(addition))


def mutations(random):
    for method in METHODS:
        for addition, conforms in ADDITIONS:
            apply = partial(add_to, method=method, addition=addition)
            yield Mutation(f"{method} with {addition}", apply, conforms, modern=True)
    for added in CAPABILITIES:
        yield Mutation(f"declares {added}", lambda server, a=added: server.capabilities.update(a), True, True)
    for name, frame in FRAMES.items():
        yield Mutation(f"every response with {name}", partial(reframe_all, frame=frame))
    for method in (*METHODS[1:], "subscriptions/listen", "resources/list", "resources/directory/read"):
        for name, response in BLOCKED.items():
            apply = partial(block, method=method, response=response)
            yield Mutation(f"{method} is blocked with {name}", apply, modern=True)
    for prefix in ("skill://tenant-42/", "gateway+skill://upstream.a/", "skill://v%402/", "urn://skills/"):
        yield Mutation(f"under {prefix}", partial(namespace, prefix=prefix), True)
    for query in ("?sig=a%2Bb&exp=1", ";v=2", "@1.0"):
        yield Mutation(f"rows end in {query}", partial(sign_rows, query=query), modern=True)
    for cursor in ("eyJvIjoxfQ==", "a b/é", "null", "x" * 5000):
        yield Mutation(
            f"the cursor {cursor[:20]!a}", partial(opaque_cursors, spell=cursor), True, modern=True
        )
    for addition, conforms in ITEMS:
        path = random.choice(["SKILL.md", "notes.md", "assets/logo.png"])
        apply = partial(add_to_item, path=path, addition=addition)
        yield Mutation(f"{path} is read with {addition}", apply, conforms, modern=True)
    for text, fields in FIELDS:
        yield replace(written(f"---\n{USUAL}{text}---\nBody\n", fields, True), modern=True)
    for body in BODIES:
        yield replace(written(f"---\n{USUAL}---\n{body}", {}, True), modern=True)
