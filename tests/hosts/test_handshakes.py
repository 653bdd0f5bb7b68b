"""Unusual handshakes: our verdicts against the real clients."""

from functools import partial

import pytest

from tests.hosts.cases import Case
from tests.hosts.mutations import Mutation
from tests.hosts.mutations.connections import declares, discovery_refused
from tests.hosts.mutations.fields import put
from tests.hosts.processes import RealHosts, are_installed
from tests.hosts.trial import run_trial
from tests.servers.scripted import LEGACY, MODERN, Raw, RpcError
from tests.support import needs, rules


@pytest.fixture(scope="module")
def hosts():
    """The hosts that fall back to the legacy era."""
    needs(are_installed(), "A host")
    with RealHosts(["typescript-sdk", "python-sdk", "fast-agent"]) as hosts:
        yield hosts


def unsupported(*supported):
    return RpcError(-32022, "Unsupported", {"supported": supported, "requested": MODERN})


def refuse_each_client_once(server):
    seen = set()

    def answer(params):
        client = params["_meta"]["io.modelcontextprotocol/clientInfo"]["name"]
        if client in seen:
            return None
        seen.add(client)
        return unsupported(MODERN)

    server.answer("server/discover", answer)


def trial_of(hosts, mutation, *, modern):
    return run_trial(Case(0, "connections", (Mutation("discover", mutation),), modern), hosts.load_from)


@pytest.mark.parametrize(
    ("mutation", "modern", "expected"),
    [
        (partial(discovery_refused, refusal={}), False, ["legacy-era-only"]),
        (refuse_each_client_once, True, []),
    ],
    ids=["empty-result", "refused-once"],
)
def test_a_server_that_every_host_loads_passes(hosts, mutation, modern, expected):
    trial = trial_of(hosts, mutation, modern=modern)
    assert (trial.has_loss, trial.misjudged) == (False, []), str(trial)
    assert (trial.result.verdict, rules(trial.result)) == ("passed", expected)


@pytest.mark.parametrize(
    "refusal", [Raw(b'{"jsonrpc":"2.0","id":{id},"result":null}'), unsupported(MODERN, LEGACY)]
)
def test_a_server_that_the_typescript_sdk_rejects_does_not_pass(hosts, refusal):
    trial = trial_of(hosts, partial(discovery_refused, refusal=refusal), modern=True)
    assert not trial.really_loaded("typescript-sdk") and trial.result.verdict != "passed", str(trial)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("serverInfo", "icons"), [{"src": "https://example.com/a.png", "sizes": "48x48"}]),
        (("serverInfo", "icons"), [{"src": "https://example.com/a.png", "mimeType": None}]),
        (("capabilities", "tasks"), {"list": True}),
    ],
)
def test_hosts_validate_nested_fields_of_the_handshake(hosts, path, value):
    trial = trial_of(hosts, lambda server: server.edit_handshake(partial(put, path, value)), modern=False)
    assert (trial.has_loss, trial.misjudged) == (True, []), str(trial)


def test_a_host_that_falls_back_gets_what_older_clients_are_offered(hosts):
    def hide_from_modern_clients(result, params):
        if "io.modelcontextprotocol/clientCapabilities" in params.get("_meta", {}) and not declares(params):
            result["skills"].clear()

    def mutate(server):
        server.edit("server/discover", lambda result, _: result.update(instructions=7))
        server.edit("skills/list", hide_from_modern_clients)

    trial = trial_of(hosts, mutate, modern=True)
    assert trial.really_loaded("typescript-sdk") and not trial.misjudged, str(trial)
