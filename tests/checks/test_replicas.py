"""Replicas behind a load balancer: one finding for a stale one, and none for equal ones."""

import asyncio
import contextlib
import itertools
import json
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.checks.replicas.versions import split_of
from inspector.diff.captures import compare
from inspector.inspection.run.awaited import awaited_in
from inspector.inspection.session import Session
from inspector.inspection.state import Selection
from inspector.model import limits
from inspector.model.evidence.waited import Awaited
from inspector.model.results.result import Policy, Verdict
from inspector.model.settings.target import Era, PathTarget
from inspector.reports import FORMATS
from inspector.sources.sampler import Sampler
from inspector.sources.wire import messages
from inspector.sources.wire.monitor import Monitor
from inspector.store.snapshots import save_snapshot
from tests.servers.balancer import Balancer
from tests.servers.nginx import needs_nginx, running_nginx
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import cause, finding, free_port, is_listening, rules, run_cli, wait_for, write_tree
from tests.support import verify as verify_target

SDK_SERVER = Path(__file__).parents[1] / "servers" / "sdk_server.py"
NEW = {
    "greet/SKILL.md": skill_md("greet"),
    "greet/notes.md": b"one\ntwo\n",
    "refunds/SKILL.md": skill_md("refunds", "Within 60 days.\n", "Refunds an order."),
    "refunds/policy.md": b"60 days\n",
}
OLD = NEW | {"refunds/SKILL.md": skill_md("refunds", "Within 30 days.\n"), "refunds/policy.md": b"30 days\n"}
SDK_RULES = ["cursor-ignored"]  # what one server of the SDK gets alone
ENOUGH = 40  # samples, so that no test fails by chance


def verify(balancer, era=Era.AUTO, **policy):
    return verify_target(balancer.target(samples=ENOUGH, era=era), **policy)


def skill_statuses(result):
    return {skill.label: str(skill.status) for skill in result.skills}


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    """The URLs of three servers of the official SDK: two with the new skills, and one with the old."""
    ports = [free_port() for _ in range(3)]
    processes = []
    for port, files in zip(ports, (NEW, NEW, OLD), strict=True):
        folder = write_tree(tmp_path_factory.mktemp("skills"), files)
        command = [sys.executable, SDK_SERVER, folder, "streamable-http", str(port)]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    try:
        wait_for(lambda: all(map(is_listening, ports)))
        yield [f"http://127.0.0.1:{port}/mcp" for port in ports]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def balance():
    with contextlib.ExitStack() as stack:

        def start(*replicas, **options):
            urls = [each.http().url if hasattr(each, "http") else each for each in replicas]
            return stack.enter_context(Balancer(urls, **options))

        yield start


BALANCERS = {
    "round robin": ({}, Era.AUTO),
    "random": ({"is_random": True}, Era.AUTO),
    "by connection": ({"by": "connection"}, Era.AUTO),
    "sticky sessions": ({}, Era.LEGACY),
}


@pytest.mark.parametrize("kind", BALANCERS)
def test_a_stale_replica_is_the_only_finding(sdk, balance, kind):
    options, era = BALANCERS[kind]
    balancer = balance(*sdk, names_replica=True, **options)
    result = verify(balancer, era)
    assert rules(result) == [*SDK_RULES, "replicas-differ"] and result.verdict is Verdict.FAILED
    found = finding(result, "replicas-differ")
    assert found.message.startswith("2 versions") and found.message.endswith("1 skill: refunds.")
    assert sorted(line.partition("; ")[2] for line in found.evidence.splitlines()) == [
        "x-served-by: web-0, web-1",
        "x-served-by: web-2",
    ]
    assert skill_statuses(result) == {"greet": "verified", "refunds": "unchecked"}
    assert all("skill://refunds/SKILL.md" in host.undecided for host in result.hosts)
    assert balancer.sessions == {}


@pytest.mark.parametrize("kind", BALANCERS)
def test_equal_replicas_pass(sdk, balance, kind):
    options, era = BALANCERS[kind]
    result = verify_target(balance(*sdk[:2], names_replica=True, **options).target(era=era))
    assert (rules(result), result.verdict) == (SDK_RULES, Verdict.PASSED)
    assert len(result.capture.sampling.samples) == 24


@needs_nginx
def test_behind_nginx(sdk, tmp_path):
    port = free_port()
    servers = "".join(f"server {url.split('/')[2]};" for url in sdk)
    directives = f"""upstream replicas {{ {servers} }}
        server {{ listen 127.0.0.1:{port}; location / {{
            proxy_pass http://replicas; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Host $http_host; add_header X-Upstream $upstream_addr;
            add_header X-Id $request_id;
        }} }}"""
    with running_nginx(tmp_path, port, directives):
        done = run_cli("verify", f"http://127.0.0.1:{port}/mcp", "--samples", ENOUGH, "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, [each["rule"] for each in report["findings"]]) == (
        1,
        ["replicas-differ", *SDK_RULES],
    )
    marks = [version["marks"] for version in report["server"]["samples"]["versions"]]
    assert len(marks) == 2 and {"x-upstream": [sdk[2].split("/")[2]]} in marks


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_round_robin_cannot_keep_in_step_with_the_samples(serve, balance, count):
    replicas = [*(serve(NEW) for _ in range(count - 1)), serve(OLD)]
    balancer = balance(*replicas, by="connection", keeps_alive=False)
    assert rules(verify_target(balancer.target(samples=60, concurrency=1))) == ["replicas-differ"]


@pytest.mark.parametrize("by", ["request", "connection"])
def test_a_fault_of_every_version_is_still_reported(serve, balance, by):
    link = {"refunds/more.md": b"See [the form](form.md).\n"}
    replicas = [serve(NEW | link), serve(OLD | link | {"refunds/old.md": b"[Gone](gone.md)\n"})]
    for replica in replicas:
        replica.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    result = verify(balance(*replicas, by=by))
    alone = verify_target(replicas[0].http())
    assert len(alone.findings) > 1
    others = [(each.rule, each.file) for each in result.findings if each.rule != "replicas-differ"]
    assert others == [(each.rule, each.file) for each in alone.findings]
    assert finding(result, "replicas-differ") and cause(result) == cause(alone)


@pytest.mark.parametrize("by", ["request", "connection"])
def test_replicas_that_list_the_same_but_serve_other_bytes(serve, balance, by):
    stale = serve(NEW)
    stale.served["refunds/policy.md"] = b"60 days\r\n"
    result = verify_target(balance(serve(NEW), stale, by=by, is_random=True).target(samples=100))
    assert rules(result) == ["replicas-differ"]
    assert skill_statuses(result) == {"greet": "verified", "refunds": "unchecked"}


@pytest.mark.parametrize("by", ["request", "connection"])
@pytest.mark.parametrize("lacking", [0, 1])
def test_a_replica_without_a_skill(serve, balance, by, lacking):
    replicas = [serve(NEW), serve(NEW)]
    replicas[lacking].files = {path: NEW[path] for path in NEW if path.startswith("greet")}
    result = verify(balance(*replicas, by=by))
    assert rules(result) == ["replicas-differ"]
    assert skill_statuses(result) == {"greet": "verified", "refunds": "unchecked"}


@pytest.mark.parametrize("by", ["request", "connection"])
@pytest.mark.parametrize("lacking", [0, 1])
def test_a_replica_without_the_extension(serve, balance, by, lacking):
    replicas = [serve(NEW), serve(NEW)]
    replicas[lacking].files = {}
    del replicas[lacking].capabilities["extensions"]
    for method in ("skills/list", "skills/get", "resources/directory/read"):
        replicas[lacking].answer(method, lambda _: RpcError(-32601, "Method not found"))
    result = verify(balance(*replicas, by=by))
    assert rules(result) == ["replicas-differ"]
    assert "lacks the skills extension" in finding(result, "replicas-differ").evidence
    assert skill_statuses(result) == {"greet": "unchecked", "refunds": "unchecked"}


@pytest.mark.parametrize("lacking", [0, 1])
def test_a_replica_with_only_plain_resources(serve, balance, lacking):
    replicas = [serve(NEW), serve(NEW)]
    del replicas[lacking].capabilities["extensions"]
    for method in ("skills/list", "skills/get", "resources/directory/read"):
        replicas[lacking].answer(method, lambda _: RpcError(-32601, "Method not found"))
    result = verify(balance(*replicas, by="connection"))
    assert rules(result) == ["replicas-differ"]
    assert "lacks the skills extension" in finding(result, "replicas-differ").evidence


@pytest.mark.parametrize("files", [NEW, OLD])
@pytest.mark.parametrize("older", [0, 1])
def test_a_replica_with_an_older_protocol(serve, balance, older, files):
    replicas = [serve(NEW)]
    replicas.insert(older, serve(files, modern=False))
    result = verify(balance(*replicas, by="connection"))
    assert result.capture.handshake.era is (Era.MODERN if older else Era.LEGACY)
    assert rules(result) == ["replicas-differ"]


def test_an_older_replica_without_the_extension(serve, balance):
    older = serve({}, modern=False)
    del older.capabilities["extensions"]
    older.answer("skills/list", lambda _: RpcError(-32601, "Method not found"))
    found = verify(balance(older, serve(NEW), by="connection")).findings
    assert [each.rule for each in found] == ["replicas-differ"]
    assert "protocol or capabilities" in found[0].message


def test_a_listing_that_an_older_replica_refused_is_no_fault(serve):
    server = serve(NEW)
    handshakes = itertools.count()

    def on_http(_, message):
        is_first_listing = message["method"] == "skills/list" and len(refused) < 2
        if is_first_listing or (message["method"] == "server/discover" and next(handshakes) % 3 == 2):
            refused.append(message)
            return Http.error(message, 400, -32600, "Unsupported protocol version")
        return None

    refused = []
    server.on_http = on_http
    assert rules(verify_target(server.http(looks_again=False))) == ["replicas-differ"]


def test_each_address_of_a_host_name_is_sampled(serve, monkeypatch):
    first = Balancer([serve(NEW).http().url])
    port = first.server_address[1]
    with first, contextlib.ExitStack() as stack:
        try:
            stack.enter_context(Balancer([serve(OLD).http().url], address=("127.0.0.2", port)))
        except OSError:
            pytest.skip("127.0.0.2 is not a local address")
        found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (f"127.0.0.{n}", port)) for n in (1, 2)]
        real = socket.getaddrinfo
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda host, *rest: found if host == "localhost" else real(host, *rest)
        )
        result = verify_target(replace(first.target(concurrency=1), url=f"http://localhost:{port}/mcp"))
    assert rules(result) == ["replicas-differ"]
    marks = sorted(version.marks["peer address"] for version in split_of(result.capture).versions)
    assert marks == [["127.0.0.1"], ["127.0.0.2"]]


@pytest.mark.parametrize(
    "shape", ['{"jsonrpc":"2.0","id":%(id)d,"result":%(result)s}', '{"result":%(result)s, "id": %(id)d}']
)
def test_a_large_reply_is_parsed_again_only_if_its_result_differs(shape):
    known = {}
    results = [json.dumps({"a": "x" * 100_000, "id": inner}) for inner in (1, 1, 2)]
    raws = [(shape % {"id": number, "result": each}).encode() for number, each in enumerate(results, 9)]
    first, same, other = (messages.decode(raw, known) for raw in raws)
    assert [first, same, other] == list(map(json.loads, raws)) and same["result"] is first["result"]


def test_a_replica_that_is_down_is_not_a_version(serve, balance):
    balancer = balance(serve(NEW), serve(NEW), None, is_random=True)
    result = verify(balancer)
    assert result.verdict is not Verdict.FAILED
    assert not [each.cause for each in result.findings if each.cause and each.cause.proven]
    if result.capture.sampling:  # else the run itself could not connect
        assert any("samples got no listing" in line and "502" in line for line in result.not_checked)


def fail_in_samples(server, method, answer, is_due, first=1):
    """Give `answer` to `method` when `is_due(number)`, where samples are numbered from 1 and the run is 0."""

    def on_http(_, message):
        number = len(server.asked("server/discover")) - 1
        if not (message and message["method"] == method and number >= first and is_due(number)):
            return None
        return answer(message) if callable(answer) else answer

    server.on_http = on_http
    return server.http(samples=8, concurrency=1, looks_again=False)


def internal_error(message):
    return Http.error(message, 200, -32603, "ENOENT")


def result_of(result):
    return lambda message: Http(
        200, json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode()
    )


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("inspector.inspection.run.sampling._RETRY_PAUSE", 0)


@pytest.mark.parametrize("era", [Era.AUTO, Era.LEGACY])
def test_a_replica_that_fails_every_read_fails_the_run(serve, balance, tmp_path, era):
    broken = serve(NEW)
    broken.answer("resources/read", lambda _: RpcError(-32603, "ENOENT"))
    balancer = balance(serve(NEW), serve(NEW), broken, by="connection")
    result = verify_target(balancer.target(concurrency=1, looks_again=False, era=era))
    assert set(skill_statuses(result).values()) == {"verified"}  # the run itself never reached it
    assert (rules(result), result.verdict) == (["intermittent-failure"], Verdict.FAILED)
    assert "ENOENT" in result.findings[0].message
    save_snapshot(result.capture, tmp_path / "run.skillsnap")
    assert run_cli("verify", tmp_path / "run.skillsnap").returncode == 1


@pytest.mark.parametrize(
    ("method", "answer", "rule"),
    [
        ("resources/read", internal_error, "intermittent-failure"),
        ("resources/read", Http(500), "intermittent-failure"),
        ("resources/read", result_of({"contents": []}), "intermittent-failure"),
        ("resources/read", Http(502), "no-answer"),
        ("skills/list", internal_error, "intermittent-failure"),
        ("skills/list", result_of({"skills": None}), "intermittent-failure"),
        ("skills/list", Http(500), "no-answer"),
    ],
)
def test_a_failure_that_keeps_returning_counts_as_in_the_run(serve, short_pauses, method, answer, rule):
    result = verify_target(fail_in_samples(serve(NEW), method, answer, lambda number: number % 3 == 0))
    assert rules(result) == [rule]
    assert {host.summary(result.by_key) for host in result.hosts} == {"within its limits: 2 of 2"}
    assert awaited_in(result, None) is Awaited.SERVER
    always = serve(NEW)
    target = fail_in_samples(always, method, answer, lambda _: True, first=0)
    assert result.verdict is verify_target(replace(target, samples=0)).verdict


@pytest.mark.parametrize("code", [-32603, -32602])
def test_reads_that_fail_from_some_moment_on_leave_the_run_incomplete(serve, short_pauses, code):
    def answer(message):
        return Http.error(message, 200, code, "ENOENT")

    result = verify_target(fail_in_samples(serve(NEW), "resources/read", answer, lambda number: True))
    assert (rules(result), result.verdict) == (["no-answer"], Verdict.INCOMPLETE)


@pytest.mark.parametrize("method", ["resources/read", "skills/list"])
@pytest.mark.parametrize("failing", [{3}, {8}, {3, 12}, {3, 12, 20}, range(5, 20)])
def test_a_passing_server_error_is_only_mentioned(serve, short_pauses, method, failing):
    result = verify_target(fail_in_samples(serve(NEW), method, Http(500), failing.__contains__))
    assert (rules(result), result.verdict) == ([], Verdict.PASSED)
    assert ["500" in line for line in result.not_checked] == [True]


def test_a_restart_that_removes_a_skill_is_no_broken_replica(serve, short_pauses):
    server = serve(NEW)

    def is_restarting(number):
        if number >= 10:  # from the second retry on
            server.files = {path: NEW[path] for path in NEW if path.startswith("greet/")}
        return number < 10

    result = verify_target(fail_in_samples(server, "resources/read", Http(500), is_restarting))
    assert (rules(result), result.verdict) == ([], Verdict.PASSED)
    assert any(line.startswith("1 skill changed during the run") for line in result.not_checked)


def test_a_rate_limit_on_reads_is_no_broken_replica(serve):
    refusal = Http(429, b"", {"Retry-After": "100"})
    target = fail_in_samples(serve(NEW), "resources/read", refusal, lambda number: number % 3 == 0)
    assert verify_target(target).verdict is Verdict.PASSED


def test_a_rate_limit_that_looks_like_an_outage_is_no_broken_replica(serve):
    server = serve(NEW)
    methods = [None]

    def on_http(_, message):
        """Run out of tokens at each sampled read. The request after it is refused too."""
        methods.append(message["method"])
        if len(server.asked("server/discover")) > 8 and "resources/read" in methods[-2:]:
            return Http(503)
        return None

    server.on_http = on_http
    result = verify_target(server.http(samples=8, concurrency=1, looks_again=False))
    assert result.verdict is Verdict.PASSED and any("503" in line for line in result.not_checked)


def test_a_read_that_outlasts_a_samples_short_timeout_is_no_broken_replica(serve, monkeypatch):
    real = Sampler.__init__
    monkeypatch.setattr(Sampler, "__init__", lambda *arguments: real(*arguments[:-1], 0.5))
    target = fail_in_samples(serve(NEW), "resources/read", lambda _: time.sleep(1), lambda n: n % 4 == 0)
    result = verify_target(target)
    assert result.verdict is Verdict.PASSED and any(
        "sampled reads failed" in each for each in result.not_checked
    )


def test_a_server_that_limits_concurrent_reads_is_no_broken_replica(serve, short_pauses):
    server = serve(NEW)
    pool = threading.Lock()

    def on_http(_, message):
        if message["method"] != "resources/read" or len(server.asked("server/discover")) < 2:
            return None
        if not pool.acquire(blocking=False):
            return Http.error(message, 500, -32603, "No free connection")
        time.sleep(0.03)
        pool.release()
        return None

    server.on_http = on_http
    result = verify_target(server.http(looks_again=False))
    assert result.verdict is Verdict.PASSED and any(
        "No free connection" in each for each in result.not_checked
    )


def test_verifying_a_selection_again_does_not_forget_a_broken_replica(serve, short_pauses):
    server = serve(NEW)
    failing = set(range(3, 300, 3))

    async def run():
        session = Session(
            fail_in_samples(server, "resources/read", internal_error, failing.__contains__), Policy()
        )
        verdicts = [(await session.verify()).verdict]
        for _ in range(2):
            failing.discard(len(server.asked("server/discover")))  # the run itself is lucky
            verdicts.append((await session.verify(again=Selection("skill://greet/SKILL.md"))).verdict)
            failing.clear()
        await session.close()
        return verdicts

    assert asyncio.run(run()) == ["failed", "failed", "passed"]


def many(count, stale=()):
    return {
        f"s{n:03}/SKILL.md": skill_md(f"s{n:03}", "Old\n" if n in stale else "New\n") for n in range(count)
    }


@pytest.mark.parametrize("by", ["request", "connection"])
def test_pages_from_different_replicas_do_not_multiply_the_versions(serve, balance, by):
    replicas = [serve(many(9, stale), page_size=3) for stale in ((), (), (0, 4, 8))]
    result = verify(balance(*replicas, by=by, is_random=True))
    assert rules(result) == ["replicas-differ"]
    message = finding(result, "replicas-differ").message
    assert message.startswith("2 versions") and message.endswith("3 skills: s000, s004, s008.")


def test_a_missing_skill_shifts_the_pages_but_is_the_only_difference(serve, balance):
    replicas = [serve(many(9), page_size=3), serve(many(9), page_size=3)]
    del replicas[1].files["s001/SKILL.md"]
    result = verify(balance(*replicas, is_random=True))
    assert rules(result) == ["replicas-differ"]
    assert finding(result, "replicas-differ").message.endswith("1 skill: s001.")


def test_a_long_listing_is_sampled_in_part_and_stored_once(serve, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLE_ENTRIES", 100)
    result = verify_target(serve(many(24), page_size=2).http())
    assert result.verdict is Verdict.PASSED
    assert "Samples compared only the first 10 of 12 pages." in result.not_checked
    assert any("limited to 5 connections" in line for line in result.not_checked)
    pages = {id(page.reply) for sample in result.capture.sampling.samples for page in sample.pages}
    assert pages == set(map(id, result.capture.pages[:10]))


def test_order_and_dynamic_content_are_no_difference(serve, balance):
    replicas = [serve(NEW), serve(OLD | {"refunds/SKILL.md": NEW["refunds/SKILL.md"]})]
    for replica in replicas:
        replica.dynamic.add("refunds")
    replicas[1].edit("skills/list", lambda result, _: result["skills"].reverse())
    result = verify(balance(*replicas))
    assert (rules(result), result.verdict) == (["dynamic-skill"], Verdict.PASSED)


def test_another_order_across_pages_is_no_difference(serve, balance):
    replicas = [serve(many(6), page_size=2), serve(many(6), page_size=2)]
    replicas[1]._roots = lambda: replicas[0]._roots()[::-1]
    assert "replicas-differ" not in rules(verify(balance(*replicas, is_random=True)))


def test_ignoring_the_rule_brings_back_no_symptom(serve, balance):
    result = verify(balance(serve(NEW), serve(OLD)), ignore=frozenset({"replicas-differ"}))
    assert rules(result) == [] and skill_statuses(result)["refunds"] == "unchecked"


def change_on_each_request(server):
    ticks = itertools.count()

    def on_http(request, message):
        server.files["greet/notes.md"] = b"Request %d\n" % next(ticks)

    server.on_http = on_http


def test_content_that_changes_on_every_request_has_another_cause(serve):
    server = serve(NEW)
    change_on_each_request(server)
    result = verify_target(server.http())
    assert "replicas-differ" not in rules(result) and cause(result) == ("unstable-bytes", True)


def test_such_content_does_not_hide_a_stale_replica(serve, balance):
    replicas = [serve(NEW), serve(OLD)]
    for replica in replicas:
        change_on_each_request(replica)
    message = finding(verify(balance(*replicas)), "replicas-differ").message
    assert message.startswith("2 versions") and message.endswith("1 skill: refunds.")


def deploy_at(server, method, number):
    def on_http(request, message):
        if message and message["method"] == method and len(server.asked(method)) >= number:
            server.files = dict(NEW)

    server.on_http = on_http


def test_one_deploy_during_the_reads_has_another_cause(serve):
    server = serve(OLD)
    deploy_at(server, "resources/read", 0)
    result = verify_target(server.http(looks_again=False))
    assert "digest-mismatch" in rules(result) and "replicas-differ" not in rules(result)
    assert {(each.cause.name, each.cause.proven) for each in result.findings} == {("changed-mid-run", False)}


def test_one_deploy_during_the_samples_is_only_mentioned(serve):
    server = serve(OLD)
    deploy_at(server, "skills/list", 12)
    result = verify_target(server.http())
    assert rules(result) == []
    assert any(line.startswith("1 skill changed during the run") for line in result.not_checked)


def test_server_info_tells_replicas_apart_only_if_its_source_is_known(serve, balance):
    replicas = [serve(NEW), serve(NEW), serve(OLD)]
    for replica, version in zip(replicas, "221", strict=True):
        info = {"io.modelcontextprotocol/serverInfo": {"name": "shop", "version": version}}
        replica.edit("server/discover", lambda result, _, info=info: result.update(_meta=info))
    stale = split_of(verify(balance(*replicas, by="connection")).capture).versions[1]
    assert stale.marks == {"serverInfo": ["shop 1"]}
    by_request = finding(verify(balance(*replicas, is_random=True)), "replicas-differ")
    assert by_request.evidence.endswith("The handshakes name shop 1, shop 2.")


def test_throttling_ends_the_samples_but_not_the_run(serve):
    server = serve(NEW)
    refused = []

    def on_http(request, message):
        if len(server.requests) >= 40:
            refused.append(message)
            return Http(429, b"", {"Retry-After": "100"})
        return None

    server.on_http = on_http
    result = verify_target(server.http())
    assert result.verdict is Verdict.PASSED and 0 < len(refused) <= 24
    assert "Sampling stopped early, since the server throttles requests." in result.not_checked


def test_a_disagreement_is_followed_up_after_throttling(serve, monkeypatch):
    monkeypatch.setattr("inspector.inspection.run.sampling._THROTTLED_SECONDS", 0)
    server, stale = serve(NEW), serve(OLD)
    listings, handshakes = itertools.count(), itertools.count()

    def on_http(_, message):
        method = message and message["method"]
        if method == "server/discover" and next(handshakes) == 2:
            return Http(429, b"", {"Retry-After": "1"})
        if method == "resources/read" or (method == "skills/list" and next(listings) % 3 == 1):
            return Http(200, stale.respond(message))
        return None

    server.on_http = on_http
    assert "replicas-differ" in rules(verify_target(server.http(looks_again=False)))


def test_a_diff_with_differing_replicas_is_never_the_same(serve, balance):
    result = verify(balance(serve(NEW), serve(NEW), serve(NEW | {"old/SKILL.md": skill_md("old")})))
    for other in (NEW, NEW | {"old/SKILL.md": skill_md("old")}):
        comparison = compare(result, verify_target(serve(other).http(samples=0)))
        assert not comparison.complete and "replicas" in comparison.not_compared[0]


def test_a_known_fault_that_one_replica_still_has_is_not_fixed(serve, balance, tmp_path):
    faulty = serve(OLD)
    faulty.served["refunds/policy.md"] = b"other\n"
    balancer = balance(faulty)
    arguments = ("verify", balancer.target().url, "--baseline", tmp_path / "known.json", "--update-baseline")
    run_cli(*arguments)
    balancer.replicas.append(serve(NEW).http().url)
    run_cli(*arguments)
    known = json.loads((tmp_path / "known.json").read_text())["known_findings"]
    assert {"replicas-differ"} < {each["rule"] for each in known}


def test_a_server_with_only_one_session_passes(serve):
    server = serve(NEW, modern=False)

    def on_http(request, message):
        if message and message["method"] == "initialize" and server.asked("initialize"):
            return Http.error(message, 400, -32600, "Server already initialized")
        return None

    server.on_http = on_http
    result = verify_target(server.http())
    assert (rules(result), result.verdict) == (["legacy-era-only"], Verdict.PASSED)
    assert "Sampling stopped early, since the server accepted no further connection." in result.not_checked


def test_only_a_full_run_samples_and_the_traffic_log_stays_short(serve):
    async def run(samples):
        monitor = Monitor()
        session = Session(serve(NEW).http(samples=samples), Policy(), monitor)
        first = await session.verify()
        exchanges = monitor.traffic.total
        again = await session.verify(again=Selection("skill://greet/SKILL.md"))
        await session.close()
        return first.capture.sampling, again.capture.sampling, exchanges

    sampled, again, exchanges = asyncio.run(run(24))
    assert len(sampled.samples) == 24 and again is None
    assert asyncio.run(run(0)) == (None, None, exchanges)


def test_every_report_and_a_snapshot_show_the_versions(serve, balance, tmp_path):
    url = balance(serve(NEW), serve(NEW), serve(OLD), names_replica=True).target().url
    snapshot = tmp_path / "run.snapshot"
    live = json.loads(run_cli("verify", url, "--format", "json", "--save", snapshot).stdout)
    for name in FORMATS:
        done = run_cli("verify", snapshot, "--format", name)
        assert done.returncode == 1 and "web-2" in done.stdout and "crumb" not in done.stdout, name
        assert "48 samples" in done.stdout or '"taken": 48' in done.stdout, name
    reopened = verify_target(PathTarget("snapshot", snapshot))
    assert [(each.message, each.evidence) for each in reopened.findings] == [
        (each["message"], each["evidence"]) for each in live["findings"]
    ]


def test_files_that_were_read_only_from_a_replica_without_them_are_no_fault(serve):
    files = NEW | {f"refunds/{n}.md": b"%d\n" % n for n in range(40)}
    server, lacking = serve(files), serve({path: NEW[path] for path in NEW if path.startswith("greet")})
    turns = itertools.cycle([server, lacking])

    def on_http(_, message):
        if message and message["method"] in ("skills/list", "resources/read"):
            return Http(
                200, (next(turns) if message["method"] == "skills/list" else lacking).respond(message)
            )
        return None

    server.on_http = on_http
    assert rules(verify_target(server.http(looks_again=False))) == ["replicas-differ"]
