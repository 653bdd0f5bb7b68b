"""Handshakes, HTTP framing, and servers that treat clients differently."""

import gzip
import json
from functools import partial

from tests.hosts.mutations import Mutation
from tests.servers.scripted import EXTENSION, MODERN, Http, RpcError

EVENTS = {"Content-Type": "text/event-stream"}
LOG = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}'


def with_member(body, key, value):
    return Http(200, json.dumps(json.loads(body) | {key: value}).encode())


def indented_event(body):
    lines = json.dumps(json.loads(body), indent=1).encode().split(b"\n")
    return Http(200, b"".join(b"data: " + line + b"\n" for line in lines) + b"\n", EVENTS)


FRAMES = {
    "an event": (lambda body: Http(200, b"event: message\ndata: " + body + b"\n\n", EVENTS), True),
    "an event with CRLF": (
        lambda body: Http(200, b": hello\r\n\r\ndata:" + body + b"\r\n\r\n", EVENTS),
        True,
    ),
    "an event of many lines": (indented_event, True),
    "an event after a log": (
        lambda body: Http(200, b"data: %s\n\ndata: %s\n\n" % (LOG, body), EVENTS),
        False,
    ),
    "a charset": (lambda body: Http(200, body, {"Content-Type": "application/json; charset=utf-8"}), True),
    "gzip": (lambda body: Http(200, gzip.compress(body), {"Content-Encoding": "gzip"}), True),
    "plain text": (lambda body: Http(200, body, {"Content-Type": "text/plain"}), False),
    "status 201": (lambda body: Http(201, body), False),
    "a BOM": (lambda body: Http(200, b"\xef\xbb\xbf" + body), False),
    "a null error": (partial(with_member, key="error", value=None), False),
    "a further member": (partial(with_member, key="took", value=3), False),
}


def reframe(server, frame, method):
    def on_http(request, message):
        if message and message.get("method") == method:
            body = server.respond(message)
            return frame(body) if isinstance(body, bytes) else body
        return None

    server.on_http = on_http


def modern_only(server, change=lambda result: None):
    server.answer(
        "initialize", lambda _: RpcError(-32022, "Unsupported", {"supported": [MODERN], "requested": "x"})
    )
    server.edit("server/discover", lambda result, _: change(result))


def discovery_refused(server, refusal):
    server.answer("server/discover", lambda _: refusal)


def revision(server, date):
    server.edit("initialize", lambda result, _: result.update(protocolVersion=date))


def with_capability(server, name, answer):
    server.capabilities[name] = {}
    if name == "tools":
        server.tools = []
    envelope = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    server.answer(f"{name}/list", lambda _: answer | envelope if isinstance(answer, dict) else answer)


def undeclared_tools(server, answer):
    server.answer("tools/list", lambda _: answer)


def declares(params):
    capabilities = params.get("_meta", {}).get("io.modelcontextprotocol/clientCapabilities", {})
    return EXTENSION in capabilities.get("extensions", {})


def listing_for_others(server, change):
    server.page_size = 100
    server.edit("skills/list", lambda result, params: declares(params) or change(result["skills"]))


def refused_to_others(server, method):
    refusal = RpcError(
        -32021, "Missing capability", {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
    )
    server.answer(method, lambda params: None if declares(params) else refusal)


def state_first(server, method="resources/read"):
    asking = {"resultType": "input_required", "requestState": "again"}
    server.answer(method, lambda params: None if "requestState" in params else asking)


def mutations(random):
    for name, (frame, conforms) in FRAMES.items():
        for method in ("skills/list", "resources/read"):
            yield Mutation(f"{method} as {name}", partial(reframe, frame=frame, method=method), conforms)
    yield Mutation("only modern", modern_only, True, modern=True)
    for key in ("instructions", "ttlMs", "supportedVersions"):
        change = partial(dict.update, **{key: None})
        yield Mutation(f"only modern, {key} null", partial(modern_only, change=change), modern=True)
    for refusal in (RpcError(-32602), RpcError(-32600), Http(400, b"Bad Request"), Http(404), Http(405)):
        yield Mutation(
            f"discover: {refusal}", partial(discovery_refused, refusal=refusal), True, modern=False
        )
    for date in ("2025-06-18", "2025-03-26", "2024-11-05"):
        yield Mutation(f"revision {date}", partial(revision, date=date), True, modern=False)
    tool = {"name": "a", "inputSchema": {"type": "object"}}
    for name, answer, conforms in (
        ("tools", {"tools": [tool]}, True),
        ("tools", {"tools": [{"name": "a"}]}, False),
        ("tools", RpcError(-32603), False),
        ("prompts", {"prompts": []}, True),
        ("prompts", RpcError(-32601), False),
    ):
        yield Mutation(f"{name}/list: {answer}", partial(with_capability, name=name, answer=answer), conforms)
    yield Mutation("tools/list is unknown", partial(undeclared_tools, answer=RpcError(-32601)), True)
    for answer in (RpcError(-32600), RpcError(-32603), Http(400), Http(404), Http(405), Http(500), {}):
        yield Mutation(f"undeclared tools/list: {answer}", partial(undeclared_tools, answer=answer))
    yield Mutation(
        "resources/list fails", lambda server: server.answer("resources/list", lambda _: RpcError(-32603))
    )
    for name, change in (("empty", list.clear), ("shorter", list.pop)):
        yield Mutation(
            f"listing {name} unless declared", partial(listing_for_others, change=change), modern=True
        )
    for method in ("skills/list", "server/discover"):
        yield Mutation(
            f"{method} refused unless declared", partial(refused_to_others, method=method), modern=True
        )
    yield Mutation("a read asks for its state first", state_first, True, modern=True)
    for method in ("skills/list", "skills/get"):
        yield Mutation(f"{method} asks for its state first", partial(state_first, method=method))
