"""`input_required` is an error on every method but a read, and each host is judged by what it really does."""

from functools import partial

import pytest

from inspector.model.settings.target import PathTarget
from tests.hosts.cases import Case
from tests.hosts.mutations import Mutation
from tests.hosts.mutations.connections import state_first
from tests.hosts.processes import RealHosts, are_installed
from tests.hosts.trial import run_trial
from tests.relay.host import Host
from tests.support import finding, needs, rules, statuses, verify

RULE = "input-required-not-allowed"
METHODS = ("skills/list", "skills/get", "resources/directory/read", "resources/list", "tools/list")


@pytest.mark.parametrize("method", METHODS)
def test_it_is_one_error_and_the_files_are_still_checked(greeter, method):
    greeter.tools = ["greet"]
    state_first(greeter, method)
    result = verify(greeter.stdio())
    assert (result.verdict, rules(result)) == ("failed", [RULE])
    assert finding(result, RULE).message.startswith(method)
    assert set(statuses(result).values()) == {"verified"}


@pytest.mark.parametrize("method", ["skills/list", "skills/get"])
def test_a_request_for_real_input_is_the_same_error(greeter, method):
    asking = {"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}}
    greeter.answer(method, lambda _: asking)
    result = verify(greeter.stdio())
    assert (result.verdict, rules(result)) == ("failed", [RULE])


def test_a_recording_shows_it_although_the_host_went_on(greeter, tmp_path):
    state_first(greeter, "skills/list")
    file = tmp_path / "host.skillsrec"
    with Host(greeter.stdio().command, file) as host:
        host.load()
        host.ask("skills/list", requestState="again")
    assert RULE in rules(verify(PathTarget(file.name, file)))


def with_tools(server, method):
    server.tools = ["greet"]
    state_first(server, method)


@pytest.mark.timeout(600)
def test_the_host_verdicts_match_the_real_hosts():
    needs(are_installed(), "A host")
    with RealHosts() as hosts:
        for method in ("skills/list", "skills/get", "tools/list"):
            for modern in (True, False):
                mutation = Mutation(method, partial(with_tools, method=method))
                trial = run_trial(Case(0, "connections", (mutation,), modern), hosts.load_from)
                assert trial.has_loss and not trial.misjudged, str(trial)
