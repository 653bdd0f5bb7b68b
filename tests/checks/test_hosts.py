"""The wording of host verdicts. tests/hosts checks them against the real hosts."""

import json
from pathlib import Path

import pytest

from inspector.model.settings.target import PathTarget
from inspector.reports.document import verification
from inspector.reports.wording import headline, host_details
from tests.servers.scripted import RpcError, skill_md
from tests.support import browse, finding, rules, run_cli, verify, write_tree


def skills(count, **options):
    return {f"s{number}/SKILL.md": skill_md(f"s{number}", **options) for number in range(count)}


def rows(result):
    return {host["name"]: host for host in verification(result)["hosts"]}


def test_a_healthy_server_loads_everywhere_and_openai_is_shown_only_on_request(greeter):
    result = verify(greeter.http())
    assert {name: (row["summary"], row["basis"]) for name, row in rows(result).items()} == {
        "claude-code": ("loads 1 of 1", "expected from its docs"),
        "copilot": ("loads 1 of 1", "tested against 1.0.112"),
        "fast-agent": ("loads 1 of 1", "tested against 0.10.48"),
        "fastmcp": ("loads 1 of 1", "tested against 4.2.12"),
        "python-sdk": ("loads 1 of 1", "tested against 2.4.1"),
        "typescript-sdk": ("loads 1 of 1", "tested against 2.6.0"),
    }
    assert headline(result) == "2 of 2 files verified in 1 skill"
    assert "openai" in rows(verify(greeter.http(), hosts=("openai",)))


def test_all_or_nothing_reports_the_root_cause(serve):
    result = verify(serve(skills(6)).http(), hosts=("openai",))
    assert rows(result)["openai"]["server_refusals"] == ["it accepts at most 5 skills"]
    assert result.verdict == "failed"
    assert finding(result, "host-refuses").message.endswith(
        "would load no skill: it accepts at most 5 skills."
    )

    big = serve(skills(2) | {"s1/a.txt": b"x" * (1024 * 1024 + 1)})
    (reason,) = rows(verify(big.http(), hosts=("openai",)))["openai"]["server_refusals"]
    assert "s1" in reason and "`a.txt` is over its limit of 1.0 MiB" in reason


def test_one_bad_file_loses_a_file_in_the_sdks_and_the_skill_in_fast_agent(greeter):
    greeter.served["greet/notes.md"] = b"other"
    hosts = rows(verify(greeter.http()))
    refusal = {"skill": "skill://greet/SKILL.md", "reasons": ["`notes.md` does not match its listed digest"]}
    assert hosts["python-sdk"]["refused"] == [refusal | {"loses": "files"}]
    assert hosts["python-sdk"]["summary"] == "loads 0 of 1, and 1 without some files"
    assert hosts["fast-agent"]["refused"] == [refusal | {"loses": "skill"}]


def test_one_entry_can_lose_every_skill_even_when_the_run_leaves_it_out(serve):
    server = serve(skills(1) | {"odd/SKILL.md": skill_md("odd", extra="metadata:\n  version: 1.5\n")})
    for only in ((), ("skill://s0/SKILL.md",)):
        hosts = rows(verify(server.http(), only=only))
        assert hosts["typescript-sdk"]["server_refusals"] == [
            "it rejects the whole listing because of odd: `metadata.version` must be a string, but is 1.5"
        ]
        assert not hosts["python-sdk"]["refused"] and not hosts["python-sdk"]["server_refusals"]


def test_a_host_that_tolerates_an_error_loads_the_skill(greeter):
    greeter.answer("skills/get", lambda params: RpcError(-32603))
    result = verify(greeter.http())
    assert result.verdict == "failed"
    assert rows(result)["python-sdk"]["summary"] == "loads 1 of 1"
    assert "skills/get fails" in rows(result)["fast-agent"]["refused"][0]["reasons"][0]


def test_the_verdict_line_of_a_pass_says_what_is_lost(serve):
    server = serve(skills(2))
    server.dynamic = {"s0"}
    result = verify(server.http())
    assert (result.verdict, rules(result)) == ("passed", ["dynamic-skill"])
    assert headline(result).endswith(
        " · Copilot runtime, fast-agent, FastMCP and Python SDK would lose 1 skill"
    )
    assert rules(verify(server.http(), ignore=frozenset({"dynamic-skill"}))) == []
    legacy = verify(serve(skills(2), modern=False).http())
    assert "Claude Code, Copilot runtime and FastMCP would load no skill" in headline(legacy)


def test_a_loss_that_no_other_rule_reports_is_a_warning_with_a_fix(serve):
    server = serve(skills(14))
    server.edit_entries(lambda entry: entry["resources"][0].update(size=15 * 1024 * 1024))
    warning = finding(browse(server.http()), "host-loses")
    assert (
        warning.message
        == "fast-agent would not load the skill: it accepts at most 200.0 MiB from one server."
    )
    assert (warning.skill, warning.fix) == (
        "skill://s13/SKILL.md",
        "Serve fewer or smaller skills from one server.",
    )
    named = browse(server.http(), hosts=("fast-agent",))
    assert (named.verdict, rules(named)) == ("failed", ["file-exceeds-context", "host-refuses"])
    assert not named.skill_counts["failed"]


@pytest.mark.parametrize(
    ("files", "kept", "reason"),
    [
        (skills(101), 100, "it accepts at most 100 skills"),
        (skills(12, extra=f"x: {'a' * 50_000}\n"), 10, "it keeps only 524,288 B of a listing"),
    ],
)
def test_claude_code_keeps_the_start_of_a_long_listing(serve, files, kept, reason):
    host = rows(browse(serve(files).http()))["claude-code"]
    assert host["summary"] == f"within its limits: {kept} of {len(files)}"
    assert {tuple(row["reasons"]) for row in host["refused"]} == {(reason,)}


def test_skills_only_for_declaring_clients_reach_only_the_hosts_that_declare(greeter):
    def hide(result, params):
        if not params["_meta"]["io.modelcontextprotocol/clientCapabilities"]:
            del result["capabilities"]["extensions"]

    greeter.edit("server/discover", hide)
    result = verify(greeter.http())
    loading = [name for name, row in rows(result).items() if row["summary"] == "loads 1 of 1"]
    assert loading == ["copilot", "fastmcp", "python-sdk"]
    assert "do not declare" in rows(result)["typescript-sdk"]["summary"]
    assert rules(result) == ["client-must-declare"]


def test_broken_frontmatter_in_a_folder_loses_only_that_skill(tmp_path):
    folder = write_tree(tmp_path, skills(1) | {"odd/SKILL.md": b"No frontmatter\n"})
    for host in json.loads(run_cli("verify", folder, "--format", "json").stdout)["hosts"]:
        assert host["summary"] == ("loads 1 of 2 if served over MCP" if host["tested"] else "may lose 1 of 2")
        assert "does not begin with" in (host["refused"] + host["at_risk"])[0]["reasons"][0]


@pytest.mark.parametrize("name", ["text", "markdown", "html", "json", "junit", "sarif"])
def test_each_format_has_the_verdict_and_its_basis(name):
    report = " ".join(run_cli("verify", "demo", "--verbose", "--format", name).stdout.split())
    assert "tested against 2.6.0" in report.lower()
    assert "without some files" in report
    assert name in ("junit", "markdown") or "it does not load dynamic skills" in report


def test_prompts_that_cannot_be_listed_make_fast_agent_lose_every_skill_in_a_snapshot_too(greeter, tmp_path):
    greeter.capabilities["prompts"] = {}
    snapshot = tmp_path / "a.skillsnap"
    live = json.loads(run_cli("verify", greeter.http().url, "--save", snapshot, "--format", "json").stdout)
    assert [row["rule"] for row in live["findings"]] == ["host-loses"]
    assert live["headline"].endswith("fast-agent would load no skill")
    assert json.loads(run_cli("verify", snapshot, "--format", "json").stdout)["hosts"] == live["hosts"]


@pytest.mark.parametrize(("code", "losing"), [(-32601, ["copilot"]), (-32600, ["copilot", "fast-agent"])])
def test_some_hosts_request_tools_from_a_server_that_declares_none(greeter, code, losing):
    greeter.answer("tools/list", lambda _: RpcError(code))
    result = verify(greeter.http())
    assert [name for name, row in rows(result).items() if row["server_refusals"]] == losing
    assert rules(result) == ["host-loses"]
    assert all('answer tools/list with `{"tools": []}`' in each.fix for each in result.findings)


def test_vscode_is_another_name_for_copilot(greeter):
    greeter.answer("tools/list", lambda _: RpcError(-32601))
    run = run_cli("verify", greeter.http().url, "--host", "vscode", "--host", "copilot", "--format", "json")
    (error,) = json.loads(run.stdout)["findings"]
    assert error["rule"] == "host-refuses" and error["message"].startswith("Copilot runtime would load no")


def hide_skills_from(server, is_hidden):
    def hide(result, params):
        if "_meta" in params and is_hidden(params["_meta"]):
            result["skills"].clear()

    server.edit("skills/list", hide)


@pytest.mark.parametrize("name", ["claude-code", "openai"])
def test_a_loss_that_rests_on_an_unconfirmed_declaration_says_may(greeter, name):
    hide_skills_from(greeter, lambda meta: not meta["io.modelcontextprotocol/clientCapabilities"])
    result = verify(greeter.http(), hosts=(name,))
    row = rows(result)[name]
    assert row["server_refusals"] == [] and row["summary"] == f"may load none: {row['risks'][0]}"
    assert row["risks"][0].endswith("(it is not confirmed that it does not declare the extension)")
    assert (result.verdict, sorted(rules(result))) == ("passed", ["client-must-declare", "host-loses"])
    assert f"{row['title']} may load no skill: " in finding(result, "host-loses").message
    assert f"{row['title']} may load no skill" in headline(result)
    assert rules(verify(greeter.http())) == ["client-must-declare"]


@pytest.mark.parametrize(("name", "start"), [("claude-code", "loads none"), ("openai", "may load none")])
def test_a_loss_by_the_clients_name_is_certain_only_if_the_name_is_confirmed(greeter, name, start):
    hide_skills_from(
        greeter, lambda meta: meta["io.modelcontextprotocol/clientInfo"]["name"].startswith(name)
    )
    assert rows(verify(greeter.http(), hosts=(name,)))[name]["summary"].startswith(start)


def test_checks_that_a_host_is_only_assumed_to_make_say_may(serve):
    server = serve(skills(2))
    server.served["s0/SKILL.md"] = skill_md("s0", "Edited")
    result = verify(server.http(), hosts=("claude-code", "openai"))
    claude = rows(result)["claude-code"]
    assert (claude["summary"], claude["refused"]) == ("may lose 1 of 2", [])
    reason = "`SKILL.md` does not match its listed digest"
    assert claude["at_risk"] == [{"skill": "skill://s0/SKILL.md", "reasons": [reason]}]
    assert rows(result)["openai"]["summary"].startswith("may load none: it rejects the whole import")
    assert "host-refuses" not in rules(result)
    detail = host_details(verification(result))[-1]
    assert detail.startswith("s0, lost in Copilot") and detail.endswith(
        f"; may be lost in Claude Code: {reason}"
    )

    server.served["s1/SKILL.md"] = None
    assert rows(verify(server.http()))["claude-code"]["summary"] == "loads 0 of 2; it may load 1 more"


@pytest.mark.parametrize("host", ["copilot", "fastmcp"])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"description": "x" * 1025}, "Move the rest into the body"),
        ({"description": '" "'}, "what the skill does"),
        ({"extra": "license: 7\n"}, "`license` as one string"),
        ({"extra": f"compatibility: {'x' * 501}\n"}, "1 to 500 characters"),
        ({"extra": "allowed-tools: [1]\n"}, "`allowed-tools: Read Grep`"),
        ({"extra": "metadata: text\n"}, "as a map"),
    ],
)
def test_the_fix_is_for_the_field_that_a_host_refuses(serve, host, options, words):
    result = verify(serve(skills(1, **options)).http())
    (loss,) = (loss for loss in result.skills[0].losses if loss.host == host)
    assert words in loss.fix.text


def test_a_snapshot_with_no_tools_list_does_not_say_that_copilot_loads():
    result = verify(PathTarget("old", Path(__file__).parents[1] / "data" / "demo-v1.skillsnap"))
    assert not result.capture.tool_pages and not result.capture.undeclared_tools
    assert rows(result)["copilot"]["summary"].startswith("within its limits")
