"""Unusual answers to server/discover: our verdicts against the real clients."""

from functools import partial

import pytest

from tests.readers.bends import Bend
from tests.readers.bends.connections import discovery_refused
from tests.readers.cases import Case
from tests.readers.processes import Readers, are_installed
from tests.readers.trial import run_trial
from tests.servers.scripted import LEGACY, MODERN, Raw, RpcError
from tests.support import needs, rules


@pytest.fixture(scope="module")
def readers():
    needs(are_installed(), "A reader")
    with Readers() as readers:
        yield readers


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


def trial_of(readers, bend, *, modern):
    return run_trial(Case(0, "connections", (Bend("discover", bend),), modern), readers.load_from)


@pytest.mark.parametrize(
    ("bend", "modern", "expected"),
    [
        (partial(discovery_refused, refusal={}), False, ["legacy-era-only"]),
        (refuse_each_client_once, True, []),
    ],
    ids=["empty-result", "refused-once"],
)
def test_what_every_client_loads_passes(readers, bend, modern, expected):
    trial = trial_of(readers, bend, modern=modern)
    assert (trial.has_loss, trial.misjudged) == (False, []), str(trial)
    assert (trial.result.verdict, rules(trial.result)) == ("passed", expected)


@pytest.mark.parametrize(
    "refusal", [Raw(b'{"jsonrpc":"2.0","id":{id},"result":null}'), unsupported(MODERN, LEGACY)]
)
def test_what_the_typescript_sdk_gives_up_on_does_not_pass(readers, refusal):
    trial = trial_of(readers, partial(discovery_refused, refusal=refusal), modern=True)
    assert not trial.really_loaded("typescript-sdk") and trial.result.verdict != "passed", str(trial)
