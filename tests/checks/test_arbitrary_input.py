"""No JSON value in any place of a result, and no bytes in a SKILL.md, can crash a check or a report."""

import asyncio
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.checks.cache import JudgeCache
from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.inspection.run.server_pass import ServerPass
from inspector.model.evidence.capture import MODERN_REVISION, Capture, Handshake, Kind, Origin
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.results.result import Policy
from inspector.model.settings.target import Era, ServerTarget, Transport
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.document import verification
from inspector.reports.formats.markdown import bug_report
from inspector.sources.server import ServerSource
from inspector.store.blobs import TemporaryBlobs
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.servers.scripted import RpcError, ScriptedServer, skill_md

awkward = st.sampled_from(
    [
        "",
        "dynamic",
        "skill://",
        "skill://a/SKILL.md",
        "skill://a/..",
        "/",
        "://",
        "\ud800",
        "\0",
        "%ff",
        "inode/directory",
    ]
)
texts = awkward | st.text(st.characters(), max_size=12)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(10**400)
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["uri", "name", "size", "skills"]) | texts, inner, max_size=3)
    ),
    max_leaves=6,
)
METHODS = [
    "server/discover",
    "skills/list",
    "skills/get",
    "resources/read",
    "resources/list",
    "resources/directory/read",
    "tools/list",
]


def places(value, path=()):
    yield path
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    value[path[0]] = replaced(value[path[0]], path[1:], new)
    return value


class DirectLink:
    """Skips the transport, which other tests cover, so that hundreds of servers take seconds."""

    def __init__(self, server, damage):
        self._server, self._damage = server, damage
        self.target = ServerTarget("direct")
        self.transport = Transport.STDIO
        self.failure = None
        self.strays = ()
        self.handshake = Handshake(Era.MODERN, MODERN_REVISION, self._reply("server/discover", {}))

    def _reply(self, method, params):
        if not all(value.isprintable() for value in params.values()):
            return Reply(method, params, failure=Failure(FailureKind.MALFORMED, "Unsendable."))
        result = self._server._conforming(
            method, {**params, "_meta": {"io.modelcontextprotocol/protocolVersion": ""}}
        )
        if isinstance(result, RpcError):
            return Reply(method, params, failure=Failure(FailureKind.ERROR, result.message, result.code))
        return Reply(method, params, json.loads(json.dumps(self._damage(method, result))))

    async def request(self, method, params):
        return self._reply(method, params)

    def first_stderr(self):
        return ""

    def last_stderr(self):
        return ""


def inspected(content=None, damage=lambda method, result: result):
    server = ScriptedServer(
        {"a/SKILL.md": skill_md("a", "`get_it` [x](b/c.md)", extra="metadata: {k: v}\n"), "a/b/c.md": b"\xff"}
    )
    server.tools, server.instructions = ["get_its"], "skill://a/SKILL.md"
    if content is not None:
        server.served["a/SKILL.md"] = content
    blobs = TemporaryBlobs()
    source = ServerSource(DirectLink(server, damage), blobs)
    run = ServerPass(
        Capture(Origin(Kind.SERVER, "a", "a"), blobs), source, None, JudgeCache(), makes_previews=True
    )
    asyncio.run(run.gather((), None, None))
    return judge(run.capture(), Policy(hosts=("openai",)))


HEALTHY = inspected()


def survives_everything(result):
    for document in (verification(result), comparison_document(compare(HEALTHY, result))):
        rendered = {name: format.render(document).encode() for name, format in FORMATS.items()}
        assert ElementTree.fromstring(rendered["junit"]).tag == "testsuites"
        assert json.loads(rendered["json"])["verdict"] == document["verdict"]
    for finding in result.findings:
        assert bug_report(result, finding).encode()
    with tempfile.TemporaryDirectory() as folder:
        save_snapshot(result.capture, path := Path(folder, "a.skillsnap"))
        reopened = judge(replace(open_snapshot(path), reopened_from=None), result.policy)
    assert verification(reopened) == verification(result)


@settings(max_examples=300)
@given(st.sets(st.sampled_from(METHODS), min_size=1, max_size=2), st.integers(0, 200), json_values)
def test_any_json_in_any_place(methods, choice, value):
    def damage(method, result):
        spots = list(places(result))
        return replaced(result, spots[choice % len(spots)], value) if method in methods else result

    survives_everything(inspected(damage=damage))


yaml_pieces = st.sampled_from(
    [
        *"-:[]{}&*!|>#?'\"\n\n\r\t ,%@",
        "name",
        "description: ",
        "a",
        "1",
        "---",
        "<<: ",
        "2026-13-45",
        "0x",
        ".inf",
        "\ufeff",
        "\x85",
        "\\ud800",
        "é",
    ]
)


@settings(max_examples=200)
@given(
    st.binary(max_size=60)
    | st.lists(yaml_pieces, max_size=14).map(
        lambda parts: f"---\nname: a\nx: {''.join(parts)}\n---\n".encode()
    )
)
def test_any_bytes_in_a_skill_file(content):
    result = inspected(content)
    assert result.skills[0].status == "failed"
    survives_everything(result)
