"""A reply by hand is not called sound where a run would fail it, nor faulty where it would not."""

import sys

import pytest

from inspector.inspection.manual.templates import from_exchange
from inspector.model.manual_request import ManualRequest
from inspector.model.settings.target import Era
from inspector.reports.manual_reply import summary_of
from tests.inspection.test_manual_request import READ, TOKEN, drive
from tests.relay.host import script
from tests.servers.scripted import Http, RpcError, skill_md

NOTES = "greet/notes.md"


def said(answer):
    return summary_of(answer).word, [finding.rule for finding in answer.findings]


def sent(target, request):
    return drive(target, lambda session: session.send(request))


def sent_after(target, change, request):
    async def steps(session):
        await session.verify()
        change()
        return await session.send(request)

    return drive(target, steps)


def test_a_manifest_that_has_moved_on_since_the_run_fails_the_old_bytes(greeter):
    greeter.served[NOTES] = greeter.files[NOTES]
    answer = sent_after(greeter.http(), lambda: greeter.files.update({NOTES: b"new"}), READ)
    assert said(answer) == ("Failed", ["digest-mismatch"])


def test_a_skill_that_was_removed_since_the_run_is_rightly_refused(greeter):
    assert said(sent_after(greeter.http(), greeter.files.clear, READ)) == ("Error -32602", [])


def test_a_skill_that_only_the_run_knew_of_is_asked_for_again(greeter):
    greeter.hidden = {"greet"}
    greeter.instructions = "See skill://greet/SKILL.md."
    answer = sent_after(greeter.http(), lambda: greeter.files.update({NOTES: b"new"}), READ)
    assert said(answer) == ("Verified", [])


@pytest.mark.parametrize(
    ("method", "uri"),
    [
        ("resources/read", "skill://greet/n%6Ftes.md"),
        ("skills/get", "skill://gr%65et/SKILL.md"),
        ("resources/directory/read", "skill://gr%65et"),
    ],
)
def test_a_server_may_refuse_a_spelling_that_it_did_not_list(greeter, method, uri):
    greeter.answer(method, lambda params: RpcError(-32602) if "%" in params["uri"] else None)
    assert said(sent(greeter.http(), ManualRequest(method, {"uri": uri}))) == ("Error -32602", [])


def test_other_bytes_under_another_spelling_still_fail(greeter):
    greeter.served[NOTES] = b"other"
    answer = sent(greeter.http(), ManualRequest("resources/read", {"uri": "skill://greet/n%6Ftes.md"}))
    assert said(answer) == ("Failed", ["digest-mismatch"])


def test_a_directory_that_lacks_a_listed_file_fails(greeter):
    request = ManualRequest("resources/directory/read", {"uri": "skill://greet"})
    greeter.files["greet/deep/more.md"] = b"x"
    assert said(sent(greeter.http(), request)) == ("Passed", [])
    greeter.edit(request.method, lambda result, _: result["resources"].pop(1))
    assert said(sent(greeter.http(), request)) == ("Failed", ["directory-lacks-file"])


def test_a_listing_that_no_host_would_ask_for_fails(greeter):
    del greeter.capabilities["extensions"]
    assert said(sent(greeter.http(), ManualRequest("skills/list"))) == ("Failed", ["declaration-missing"])


def test_a_page_that_leads_to_itself_fails(greeter):
    greeter.edit("skills/list", lambda result, _: result.update(nextCursor="0"))
    assert said(sent(greeter.http(), ManualRequest("skills/list", {"cursor": "0"}))) == (
        "Failed",
        ["cursor-broken"],
    )


def test_an_empty_listing_does_not_pass_though_an_empty_last_page_does(greeter):
    assert said(sent(greeter.http(), ManualRequest("skills/list", {"cursor": "1"}))) == ("Passed", [])
    greeter.files.clear()
    assert said(sent(greeter.http(), ManualRequest("skills/list"))) == ("Incomplete", ["nothing-listed"])


def test_a_probe_is_judged_as_in_the_run(serve):
    server = serve({"a/SKILL.md": skill_md("a")})
    server.answer("skills/get", lambda _: server._conforming("skills/get", {"uri": "skill://a/SKILL.md"}))

    async def steps(session):
        result = await session.verify()
        probe = next(each.reply for each in result.findings if each.rule == "wrong-error-code")
        return await session.send(ManualRequest(probe.method, probe.params))

    word, rules = said(drive(server.http(), steps))
    assert word == "Failed" and "wrong-error-code" in rules


def test_a_result_for_what_is_not_listed_is_not_called_passed(greeter):
    greeter.hidden = {"greet"}
    answer = sent(greeter.http(), ManualRequest("skills/get", {"uri": "skill://greet/SKILL.md"}))
    assert said(answer) == ("Not listed", [])


def test_the_build_runs_first_unless_the_connection_is_kept(greeter, tmp_path):
    builds = tmp_path / "builds"
    build = tuple(script(f"open({str(builds)!r}, 'a').write('x')"))

    async def steps(session):
        for keeps in (False, True, True):
            await session.send(ManualRequest("skills/list", keeps_connection=keeps))

    drive(greeter.stdio(build=build), steps)
    assert builds.read_text("utf-8") == "xx"


def test_nothing_is_sent_after_a_failed_build(greeter):
    answer = sent(greeter.stdio(build=(sys.executable, "-c", "exit('Error: no such type')")), READ)
    assert (summary_of(answer).word, greeter.requests) == ("Not sent", [])
    assert "no such type" in summary_of(answer).text


def test_a_credential_whose_name_begins_with_mcp_opens_the_connection_and_is_masked(greeter):
    greeter.on_http = lambda request, _: None if request.headers["MCP-API-Key"] == TOKEN else Http(403)
    greeter.answer("ping", lambda _: {"echo": TOKEN})
    headers = {"MCP-API-Key": TOKEN, "Mcp-Session-Id": "1868a90c4f2e4b7d9a3c5e6f708192ab"}
    answer = sent(greeter.http(), ManualRequest("ping", headers=headers))
    assert answer.request.headers == {"MCP-API-Key": "*** (1)", "Mcp-Session-Id": "*** (2)"}
    assert b'"echo": "***"' in answer.raw


def test_an_exchange_is_edited_with_its_meta_as_it_was_bent(greeter):
    meta = {"io.modelcontextprotocol/protocolVersion": "1999", "io.modelcontextprotocol/clientInfo": None}
    exchange = sent(greeter.http(), ManualRequest("skills/list", {"_meta": meta})).exchange
    again = from_exchange(exchange, Era.MODERN)
    assert (again.params, again.era) == ({"_meta": meta}, None)


def test_a_probe_of_a_missing_method_has_no_wrong_code(greeter):
    greeter.answer("resources/directory/read", lambda _: RpcError(-32601))
    probe = ManualRequest("resources/directory/read", {"uri": "skill://greet/SKILL.md"})
    assert said(sent_after(greeter.http(), lambda: None, probe)) == ("Error -32601", [])
