"""Targets that share a URL and differ in credentials are checked against each other."""

import asyncio
import itertools
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.checks.apply_policy import next_baseline
from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.inspection.session import Session
from inspector.inspection.side_by_side import verify_side_by_side
from inspector.inspection.state import Selection
from inspector.model import limits
from inspector.model.results.baseline import Baseline
from inspector.model.results.result import Policy
from inspector.model.settings.target import Era, OAuth, PathTarget, ServerTarget
from inspector.reports.traffic import json_line
from inspector.sources.wire.monitor import Monitor
from inspector.store.history import History
from inspector.store.snapshots import save_snapshot
from tests.platforms import needs_certificate_checks, needs_links
from tests.servers.mutual_tls import Certificates
from tests.servers.scripted import Http, RpcError, digest, skill_md
from tests.servers.tenants import Tenants, token
from tests.support import finding, free_port, is_listening, rules, verify, verify_together, write_tree

SDK_SERVER = Path(__file__).parents[1] / "servers" / "tenant_server.py"
FILES = {
    "shared/SKILL.md": skill_md("shared"),
    "refunds/SKILL.md": skill_md("refunds"),
    "refunds/limits.md": b"Up to 500.\n",
    "merger/SKILL.md": skill_md("merger", "Buy Initech.\n"),
}
SDK_NOTE = "cursor-ignored"
METHODS = ("server/discover", "skills/list", "resources/list", "skills/get", "resources/read")


@pytest.fixture
def tenants(serve):
    return Tenants(serve(FILES), acme={"shared", "refunds"}, globex={"shared", "merger"})


@pytest.fixture
def equals(serve):
    """Two tenants with the same skills, all of whose results are public."""
    everything = {"shared", "refunds", "merger"}
    tenants = Tenants(serve(FILES), acme=everything, globex=set(everything))
    tenants.public = {*METHODS, "resources/directory/read", "tools/list"}
    return tenants


@pytest.fixture
def tenant_folders(tmp_path):
    owners = {"shared": ("acme", "globex"), "refunds": ("acme",), "merger": ("globex",)}
    files = {f"{name}/{path}": FILES[path] for path in FILES for name in owners[path.partition("/")[0]]}
    return write_tree(tmp_path / "tenants", files)


@pytest.fixture
def sdk_server(tenant_folders, listening):
    """Start the SDK's server with a fault, and return its URL."""
    return lambda fault="none": listening(sys.executable, SDK_SERVER, tenant_folders, fault) + "/mcp"


def with_tokens(url):
    return [
        ServerTarget(name, url=url, headers={"Authorization": f"Bearer {token(name)}"})
        for name in ("acme", "globex")
    ]


def leaks(result):
    return sorted(each.about for each in result.findings if each.rule == "cache-scope-leak")


def both_rules(tenants):
    return [rules(result) for result in verify_together(*tenants.targets())]


@pytest.mark.parametrize(
    ("fault", "rule", "message"),
    [
        ("public-listing", "cache-scope-leak", "skills/list differs between acme and globex"),
        ("public-reads", "cache-scope-leak", "resources/read differs between acme and globex"),
        ("unguarded", "readable-by-others", "can still get it with resources/read and skills/get"),
    ],
)
def test_each_fault_of_an_sdk_server_is_found(sdk_server, fault, rule, message):
    for result in verify_together(*with_tokens(sdk_server(fault))):
        assert set(rules(result)) == {rule, SDK_NOTE}
        assert message in finding(result, rule).message


def test_the_fixed_sdk_server_passes(sdk_server):
    for result in verify_together(*with_tokens(sdk_server()), strict=True):
        assert (result.verdict, rules(result), result.not_checked) == ("passed", [SDK_NOTE], ())
        assert len(result.capture.tenants) == 1


def signed_in(url):
    sign_in = OAuth(client_secret="s3cret-0f-a-client", issuer=url[:-4], client_credentials=True)
    return [ServerTarget(name, url, oauth=replace(sign_in, client_id=name)) for name in ("acme", "globex")]


def test_oauth_clients_are_tenants(sdk_server):
    for result in verify_together(*signed_in(sdk_server("unguarded"))):
        assert rules(result) == [SDK_NOTE, "readable-by-others"]


def test_a_refused_request_is_not_repeated_with_another_token(sdk_server, tmp_path):
    assert [result.verdict for result in verify_together(*signed_in(sdk_server("challenge")))] == [
        "passed"
    ] * 2
    assert len((tmp_path / "challenges").read_text().split()) == 3


@pytest.mark.parametrize("method", ["skills/list", "resources/list", "skills/get", "resources/read"])
def test_a_filtered_result_must_not_be_public(tenants, method):
    tenants.public = {method}
    acme, globex = verify_together(*tenants.targets())
    assert leaks(acme) == leaks(globex) == [method]
    assert "globex does not get skill://refunds/SKILL.md" in finding(acme, "cache-scope-leak").evidence
    assert acme.skill_counts == {"verified": 2}


@pytest.mark.parametrize(
    ("method", "personalise"),
    [
        ("server/discover", lambda result, name: result.update(instructions=f"You work for {name}.")),
        ("tools/list", lambda result, name: result["tools"][0].update(description=name)),
        ("resources/directory/read", lambda result, name: result["resources"][0].update(title=name)),
    ],
)
def test_other_cacheable_results_are_compared(equals, method, personalise):
    equals.server.tools = ["search"]
    equals.server.edit(method, lambda result, _: personalise(result, equals.caller))
    assert list(map(leaks, verify_together(*equals.targets()))) == [[method], [method]]


def test_only_the_tenant_with_the_public_result_has_the_leak(serve):
    tenants = Tenants(serve(FILES), acme={"shared", "refunds"}, anonymous={"shared"})
    scopes = {"acme": "private", "anonymous": "public"}
    tenants.server.edit("skills/list", lambda result, _: result.update(cacheScope=scopes[tenants.caller]))
    acme, anonymous = verify_together(*tenants.targets())
    assert rules(acme) == []
    assert finding(anonymous, "cache-scope-leak").evidence == "acme gets 1 item that anonymous does not"


def test_a_token_in_the_query_is_a_credential_but_another_parameter_is_another_server(tenants):
    tenants.public = {"skills/list"}
    url = tenants.server.http().url

    def run(query):
        targets = [ServerTarget("same", f"{url}?token={token(name)}{query}{name}") for name in tenants.skills]
        return verify_together(*targets)[0]

    assert "between same and same (2)" in finding(run("#"), "cache-scope-leak").message
    assert rules(run("&catalog=")) == ["public-listing"]


def test_equal_credentials_are_one_caller(tenants):
    tenants.public = {"skills/list"}
    acme, _ = tenants.targets()
    assert [rules(result) for result in verify_together(acme, replace(acme, name="again"))] == [
        ["public-listing"]
    ] * 2


def test_three_tenants_get_one_finding_for_each_problem(serve):
    tenants = Tenants(serve(FILES), acme={"refunds"}, globex={"merger"}, initech={"shared"})
    tenants.public = {"skills/list"}
    tenants.unguarded = {"skills/get"}
    acme, *_ = verify_together(*tenants.targets())
    assert "between acme, globex and initech" in finding(acme, "cache-scope-leak").message
    assert "not listed for globex and initech" in finding(acme, "readable-by-others").message


def test_each_extra_request_has_one_tenants_credentials(tenants):
    assert both_rules(tenants) == [[], []]
    foreign = {"acme": "merger", "globex": "refunds", "anonymous": ""}
    assert {request for request in tenants.requests if foreign[request[0]] in (request[2] or "")} == {
        ("acme", "skills/get", "skill://merger/SKILL.md"),
        ("acme", "resources/read", "skill://merger/SKILL.md"),
        ("globex", "skills/get", "skill://refunds/SKILL.md"),
        ("globex", "resources/read", "skill://refunds/SKILL.md"),
        ("globex", "resources/read", "skill://refunds/limits.md"),
    }


def test_a_supporting_file_alone_is_readable(tenants):
    tenants.server.answer(
        "resources/read",
        lambda params: RpcError(-32602) if (tenants.caller, params["uri"]) == ("globex", main) else None,
    )
    main = "skill://refunds/SKILL.md"
    acme, _ = verify_together(*tenants.targets())
    assert (
        finding(acme, "readable-by-others").evidence == "As globex: resources/read skill://refunds/limits.md"
    )


@pytest.mark.parametrize("refusal", [Http(401), Http(403), Http(404), RpcError(-32603), RpcError(-32002)])
def test_any_refusal_protects_a_skill(serve, refusal):
    names = {f"s{number}" for number in range(6)}
    tenants = Tenants(
        serve({f"{name}/SKILL.md": skill_md(name) for name in names}), acme=names, globex={"s0"}
    )
    tenants.refusal = refusal
    assert [rules(result) for result in verify_together(*tenants.targets(concurrency=1))] == [[], []]
    assert ("globex", "resources/read", "skill://s5/SKILL.md") in tenants.requests


def test_order_metadata_lifetimes_and_cursors_are_no_difference(equals):
    def vary(result, _):
        result |= {"_meta": {"caller": equals.caller}, "ttlMs": len(equals.caller)}
        for entry in result.get("skills") or filter(None, [result.get("skill")]):
            entry["_meta"] = {"caller": equals.caller}
            entry["resources"].sort(key=str, reverse=equals.caller == "acme")

    def listing(params):
        if equals.caller == "acme" and "_meta" in params and "cursor" not in params:
            entries = [equals.server.entry(name) for name in ("merger", "refunds", "shared")]
            result = {"skills": entries, "resultType": "complete", "cacheScope": "public"}
            vary(result, params)
            return result
        return None

    equals.server.page_size = 1
    equals.server.answer("skills/list", listing)
    for method in METHODS[1:]:
        equals.server.edit(method, vary)
    acme, globex = verify_together(*equals.targets())
    assert (rules(acme), rules(globex)) == ([], [])
    assert acme.capture.tenants[0].has_same_listing


def test_content_that_changes_on_every_request_is_no_leak_and_hides_none(equals):
    counter = itertools.count()
    equals.server.edit("resources/list", lambda result, _: result["resources"][0].update(size=next(counter)))
    assert both_rules(equals) == [[], []]
    equals.skills["globex"].remove("merger")
    equals.public = {"resources/list"}
    assert both_rules(equals) == [["cache-scope-leak"], ["cache-scope-leak"]]


def test_a_dynamic_skills_files_are_left_out(equals):
    def personalise(result, params):
        if params["uri"].endswith("limits.md"):
            result["contents"][0]["text"] = equals.caller

    equals.server.dynamic = {"refunds"}
    equals.server.edit("resources/read", personalise)
    acme, _ = verify_together(*equals.targets())
    assert leaks(acme) == []
    assert "Not checked against globex: 1 public result of dynamic skills." in acme.not_checked


@pytest.mark.parametrize("is_public", [False, True])
def test_each_tenant_may_have_its_own_skill_at_one_uri_if_it_is_private(serve, is_public):
    servers = {name: serve({"guide/SKILL.md": skill_md("guide", name)}) for name in ("acme", "globex")}
    tenants = Tenants(servers["acme"], acme={"guide"}, globex={"guide"})
    servers["globex"].hidden = {"guide"}

    def route(request, message):
        tenants.identify(request, message)
        if message and tenants.caller == "globex":
            return Http(200, servers["globex"].respond(message) or b"")
        return None

    servers["acme"].on_http = route
    tenants.public = {"resources/read"} if is_public else set()
    acme, _ = verify_together(*tenants.targets())
    assert rules(acme) == (["cache-scope-leak"] if is_public else [])


def deploying_after(tenants, number, deploy):
    """Run `deploy` after this many listings."""
    counter = itertools.count(1)
    tenants.server.edit("skills/list", lambda *_: next(counter) == number and deploy())


@pytest.mark.parametrize("number", [1, 2])
def test_a_deploy_between_the_runs_is_no_leak_and_no_access(equals, number):
    equals.server.hidden = {"merger"}
    deploying_after(equals, number, equals.server.hidden.clear)
    results = verify_together(*equals.targets(looks_again=False, samples=0))
    for result in results:
        assert not {"cache-scope-leak", "readable-by-others"}.intersection(rules(result))


@pytest.mark.parametrize("period", [2, 3, 4, 5])
def test_replicas_that_no_sample_found_are_no_leak(equals, period):
    counter = itertools.count()
    equals.server.edit(
        "server/discover", lambda result, _: next(counter) % period or result.update(instructions="Old")
    )
    assert list(map(leaks, verify_together(*equals.targets(looks_again=False, samples=0)))) == [[], []]


def test_a_refused_tenant_is_named_and_no_leak(tenants):
    def refuse(request, message):
        tenants.identify(request, message)
        return Http(403) if tenants.caller == "globex" else None

    tenants.public = set(METHODS)
    tenants.server.on_http = refuse
    acme, globex = verify_together(*tenants.targets())
    assert (rules(acme), acme.verdict, globex.verdict) == (["public-listing"], "passed", "incomplete")
    assert "Not checked against globex, since that run did not finish." in acme.not_checked


def test_an_incomplete_listing_is_no_leak_and_no_access(equals):
    equals.server.page_size = 1
    equals.server.answer(
        "skills/list",
        lambda params: RpcError(-32603) if "cursor" in params and equals.caller == "globex" else None,
    )
    acme, _ = verify_together(*equals.targets())
    assert rules(acme) == ["public-listing"]
    assert "since a listing is incomplete" in acme.not_checked[0]


def test_different_protocol_versions_are_not_compared(tenants):
    acme, globex = tenants.targets()
    tenants.public = {"skills/list"}
    result, _ = verify_together(acme, replace(globex, era=Era.LEGACY))
    assert rules(result) == ["public-listing"]
    assert "protocol version" in result.not_checked[0]


def test_a_gateway_that_shares_a_listing_shows_only_against_the_expected_skills(tenants):
    cached = {}
    tenants.public = {"skills/list"}
    tenants.unguarded = set(METHODS) | {"resources/directory/read"}
    tenants.server.edit(
        "skills/list", lambda result, _: result.update(cached.setdefault("page", dict(result)))
    )
    acme, globex = tenants.targets()
    verify(acme)
    _, result = verify_together(acme, globex)
    assert leaks(result) == []
    assert any("A cache in front of the server" in sentence for sentence in result.not_checked)
    assert {"skill-missing", "skill-unexpected"} <= set(
        rules(verify(globex, expected_skills=("shared", "merger")))
    )


def test_limits_name_what_they_leave_out(serve, monkeypatch):
    monkeypatch.setattr(limits, "TENANT_SKILLS", 2)
    monkeypatch.setattr(limits, "TENANT_REPEATS", 1)
    tenants = Tenants(serve(FILES), acme={"shared", "refunds", "merger"}, globex=set())
    tenants.public = {"skills/get"}
    acme, _ = verify_together(*tenants.targets())
    assert leaks(acme) == ["skills/get"]
    assert acme.not_checked == (
        "Not checked against globex: 1 skill over the limit of 2 (skill://merger/SKILL.md).",
        "Not checked against globex: 1 differing result of skills/get over the limit of 1.",
    )
    assert ("globex", "skills/get", "skill://merger/SKILL.md") not in tenants.requests


def test_a_snapshot_has_the_same_findings_and_nothing_of_the_other_tenant(tenants, tmp_path):
    tenants.public = {"skills/list"}
    tenants.unguarded = {"skills/get", "resources/read"}
    acme, _ = verify_together(*tenants.targets(), expected_skills=("shared", "gone"))
    save_snapshot(acme.capture, tmp_path / "acme.skillsnap")
    reopened = verify(PathTarget("acme", tmp_path / "acme.skillsnap"))
    assert rules(reopened) == ["cache-scope-leak", "readable-by-others", "skill-missing", "skill-unexpected"]
    assert [(f.message, f.evidence) for f in reopened.findings] == [
        (f.message, f.evidence) for f in acme.findings
    ]
    stored = repr(vars(reopened.capture))
    assert "refunds" in stored and "merger" not in stored and "t0ken" not in stored
    assert digest(FILES["merger/SKILL.md"]) not in acme.capture.blobs


def test_one_tenant_neither_sends_nor_logs_anothers_token(serve):
    files = FILES | {"refunds/limits.md": token("acme").encode(), f"merger/{token('acme')}.md": b"x"}
    tenants = Tenants(serve(files), acme={"shared", "refunds", "merger"}, globex={"shared"})
    tenants.unguarded = {"resources/read"}
    monitors = {"acme": Monitor(), "globex": Monitor()}
    exchanges = []
    monitors["globex"].traffic.on_exchange = exchanges.append
    acme, _ = verify_together(*tenants.targets(), monitor=lambda target: monitors[target.name])
    assert finding(acme, "readable-by-others").skill == "skill://refunds/SKILL.md"
    assert "Not checked against globex: 1 skill with a credential in a URI." in acme.not_checked
    assert not [uri for caller, _, uri in tenants.requests if caller == "globex" and "t0ken" in str(uri)]
    logged = "".join(map(json_line, exchanges))
    assert "limits.md" in logged and "t0ken" not in logged


@needs_links
def test_one_tenant_does_not_log_anothers_credentials_file(serve, tmp_path):
    content = b"# A comment.\n" * 400 + b"API_KEY=q8Zr4LmX2vTn7KpW9sYd3HcB\nPASSWORD=red horse\n"
    files = {"refunds/SKILL.md": skill_md("refunds"), "shared/SKILL.md": skill_md("shared")}
    folder = write_tree(tmp_path / "skills", files | {"../.env": content})
    (folder / "refunds/setup.md").symlink_to(tmp_path / ".env")
    server = serve(files | {"refunds/setup.md": content})
    tenants = Tenants(server, acme={"shared", "refunds"}, globex={"shared"})
    tenants.unguarded = {"resources/read"}
    acme, globex = tenants.targets()
    monitor = Monitor()
    verify_together(replace(acme, source=folder), globex, monitor=lambda _: monitor)
    logged = "".join(map(json_line, monitor.traffic.exchanges()))
    assert "setup.md" in logged and "horse" not in logged


def test_a_run_alone_drops_the_findings_but_does_not_call_them_fixed(tenants, tmp_path):
    tenants.public = {"skills/list"}
    tenants.unguarded = {"skills/get"}
    targets = tenants.targets()

    async def run():
        sessions = [Session(target, Policy()) for target in targets]
        first, _ = await verify_side_by_side(sessions, asyncio.Event())
        assert sessions[0].state.result is first
        for session in sessions:
            await session.close()
        return first

    first, alone = asyncio.run(run()), verify(targets[0])
    assert rules(alone) == ["public-listing"]
    assert compare(first, alone).fixed_findings == ()
    policy = Policy(baseline=next_baseline(first, Baseline(tmp_path / "baseline.json", "acme")))
    assert judge(first.capture, policy).verdict == "passed"
    assert judge(alone.capture, policy).fixed == ()
    assert next_baseline(alone, policy.baseline).own == policy.baseline.own

    tenants.public = tenants.unguarded = set()
    fixed, _ = verify_together(*targets)
    assert {each.rule for each in judge(fixed.capture, policy).fixed} == set(rules(first))
    assert len(compare(first, fixed).fixed_findings) == 2


def test_stopping_the_check_makes_both_runs_incomplete(tenants):
    async def run():
        stopping = asyncio.Event()

        def stop(state):
            if state.progress and state.progress.phase == "Comparing tenants":
                stopping.set()
                for session in sessions:
                    session.stop()

        sessions = [Session(target, Policy(), on_state=stop) for target in tenants.targets()]
        results = await verify_side_by_side(sessions, stopping)
        for session in sessions:
            await session.close()
        return results

    for result in asyncio.run(run()):
        assert result.verdict == "incomplete"
        assert "stopped" in finding(result, "tenants-not-compared").message


def test_the_history_has_each_run_once_with_these_findings(tenants):
    tenants.public = {"skills/list"}

    async def run():
        sessions = [Session(each, Policy(), history=History(each.name)) for each in tenants.targets()]
        for _ in range(2):
            await verify_side_by_side(sessions, asyncio.Event())
        past = [await sessions[0].judge_past(each) for each in sessions[0].state.history]
        for session in sessions:
            await session.close()
        return past

    assert list(map(leaks, asyncio.run(run()))) == [["skills/list"]] * 2


def test_no_run_passes_until_a_failed_check_is_repeated(tenants, tmp_path):
    async def verdicts(sessions):
        return [result.verdict for result in await verify_side_by_side(sessions, asyncio.Event())]

    async def then(sessions):
        acme = sessions[0]
        for again in (None, Selection("skill://shared/SKILL.md")):
            result = await acme.verify(again=again)
            assert result.verdict == "incomplete" and "tenants-not-compared" in rules(result)
        save_snapshot(result.capture, tmp_path / "acme.skillsnap")

        watch = asyncio.create_task(acme.watch(0.05))
        while not acme.state.last_run.trigger:
            await asyncio.sleep(0.02)
        assert acme.state.result.verdict == "incomplete"
        watch.cancel()
        await asyncio.wait([watch])

        tenants.public = set()
        identify = tenants.identify
        tenants.server.on_http = lambda *sent: (
            identify(*sent) or (Http(403) if tenants.caller == "globex" else None)
        )
        assert await verdicts(sessions) == ["incomplete", "incomplete"]
        tenants.server.on_http = identify
        assert await verdicts(sessions) == ["passed", "passed"]
        assert (await acme.verify()).verdict == "passed"

    tenants.public = {"skills/list"}
    assert [result.verdict for result in verify_together(*tenants.targets(), then=then)] == ["failed"] * 2
    assert verify(PathTarget("snapshot", tmp_path / "acme.skillsnap")).verdict == "incomplete"


def test_a_run_alone_passes_if_the_check_only_warned(tenants):
    async def then(sessions):
        tenants.server.served.clear()
        assert (await sessions[0].verify()).verdict == "passed"

    tenants.unguarded = {"skills/get"}
    tenants.server.served["refunds/limits.md"] = b"Other\n"
    acme, _ = verify_together(*tenants.targets(), then=then)
    assert acme.verdict == "failed" and "readable-by-others" in rules(acme)


def test_a_run_alone_passes_once_the_other_tenants_are_gone(tenants):
    async def then(sessions):
        sessions[0].tenants.has_others = False
        assert (await sessions[0].verify()).verdict == "passed"

    tenants.public = {"skills/list"}
    verify_together(*tenants.targets(), then=then)


def test_a_failed_check_is_settled_once_the_tenants_have_the_same_credentials(tenants):
    async def verdicts(*targets):
        sessions = [Session(each, Policy(), history=History(each.name)) for each in targets]
        for session in sessions:
            session.tenants.has_others = True
        together, _ = await verify_side_by_side(sessions, asyncio.Event())
        alone = await sessions[0].verify()
        for session in sessions:
            await session.close()
        return together.verdict, alone.verdict

    tenants.public = {"skills/list"}
    acme, globex = tenants.targets()
    assert asyncio.run(verdicts(acme, globex)) == ("failed", "incomplete")
    assert asyncio.run(verdicts(acme, replace(globex, headers=acme.headers))) == ("passed", "passed")


def test_tenants_share_a_start_command(tenant_folders):
    port = free_port()
    start = (sys.executable, str(SDK_SERVER), str(tenant_folders), "public-listing", str(port))
    targets = [replace(each, start=start) for each in with_tokens(f"http://127.0.0.1:{port}/mcp")]
    assert list(map(leaks, verify_together(*targets))) == [["skills/list"]] * 2
    without_start = replace(targets[1], start=())
    assert list(map(leaks, verify_together(without_start, targets[0]))) == [["skills/list"]] * 2
    assert not is_listening(port)
    other_program = replace(targets[1], env={"MODE": "other"})
    assert list(map(leaks, verify_together(targets[0], other_program))) == [[], []]


@needs_certificate_checks
def test_client_certificates_are_credentials(serve, tmp_path):
    def identify(request, message):
        identified.caller = request.connection.getpeercert()["subjectAltName"][0][1]

    def personalise(result, _):
        result.update(instructions=f"You work for {identified.caller}.", cacheScope="public")

    identified = threading.local()
    server = serve(FILES)
    server.on_http = identify
    server.edit("server/discover", personalise)
    certificates = Certificates(tmp_path)
    url = server.http(certificates.server_context()).url
    results = verify_together(certificates.target(url, "alice"), certificates.target(url, "bob"))
    assert list(map(leaks, results)) == [["server/discover"]] * 2


def test_a_result_that_flips_back_and_forth_confirms_nothing(tenants):
    turns = {name: itertools.cycle(["old", "new"]) for name in tenants.skills}
    tenants.server.edit(
        "resources/list", lambda result, _: result["resources"][0].update(title=next(turns[tenants.caller]))
    )
    tenants.public = {"skills/list", "resources/list"}
    tenants.unguarded = {"skills/get"}
    acme, _ = verify_together(*tenants.targets(samples=0))
    assert rules(acme) == []
    assert any("resources/list, skills/list, who can read each skill" in each for each in acme.not_checked)


def test_differing_replicas_are_reported_instead(equals):
    counter = itertools.count()
    equals.server.edit("skills/list", lambda result, _: next(counter) % 3 or result["skills"].pop())
    for result in verify_together(*equals.targets()):
        assert "replicas-differ" in rules(result) and not leaks(result)
        assert any("since the server's replicas differ" in sentence for sentence in result.not_checked)
