"""Servers on which a real host loses something: each gets its own rule, and no other."""

import pytest

from inspector.model.settings.target import PathTarget
from tests.servers.scripted import RpcError, skill_md
from tests.support import finding, rules, verify, write_tree


def respell(server, old, new):
    """The server lists, and answers to, another spelling of its URIs."""
    plain_uri = server.uri
    plain_path = server._path
    server.uri = lambda path: plain_uri(path).replace(old, new)
    server._path = lambda params: plain_path({"uri": params["uri"].replace(new, old)})


@pytest.mark.parametrize(
    ("method", "path", "rule"),
    [
        ("skills/list", ("nextCursor",), "result-malformed"),
        ("skills/list", ("skills", 0, "_meta"), "entry-malformed"),
        ("skills/list", ("ttlMs",), "cache-hints-missing"),
        ("skills/get", ("skill", "_meta"), "result-malformed"),
        ("resources/read", ("contents", 0, "mimeType"), "result-malformed"),
        ("resources/read", ("contents", 0, "text"), "file-unreadable"),
        ("resources/read", ("contents",), "file-unreadable"),
        ("resources/list", ("resources", 0, "annotations"), "result-malformed"),
        ("resources/directory/read", ("resources", 0, "size"), "result-malformed"),
        ("resources/directory/read", ("resources", 0, "name"), "directory-child-invalid"),
        ("resources/directory/read", ("cacheScope",), "directory-hints-missing"),
        ("server/discover", ("instructions",), "discovery-malformed"),
        ("server/discover", ("capabilities", "resources", "subscribe"), "discovery-malformed"),
        ("server/discover", ("capabilities", "resources"), "resources-not-declared"),
        ("tools/list", ("tools", 0, "inputSchema"), "result-malformed"),
        ("initialize", ("serverInfo", "title"), "result-malformed"),
    ],
)
def test_a_null_is_an_error_under_one_rule(greeter, method, path, rule):
    def put_null(result, _):
        for step in path[:-1]:
            result = result[step]
        result[path[-1]] = None

    greeter.modern = method != "initialize"
    greeter.tools = ["search"]
    greeter.edit(method, put_null)
    result = verify(greeter.stdio())
    assert result.verdict == "failed"
    assert {each.rule for each in result.findings if each.severity == "error"} == {rule}


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("C#.md", "%23", "#", "file-uri-invalid"),
        ("a.md?v=1", "%3Fv%3D", "?v=", "file-uri-invalid"),
        ("refs/a.md", "refs/", "refs%2F", "file-uri-invalid"),
        ("a\\b.md", "%5C", "\\", "file-uri-invalid"),
        ("a\\b.md", "%5C", "%5C", "name-not-portable"),
        ("é.md", "%C3%A9", "é", "uri-not-encoded"),
        ("100%.md", "%25", "%", "uri-not-encoded"),
        ("a.md", "//greet/", "//my team/greet/", "skill-uri-invalid"),
        ("a.md", "//greet/", "//team:billing/greet/", "skill-uri-invalid"),
        ("a.md", "//greet/", "//team:99999/greet/", "uri-refused"),
        ("a.md", "//greet/", "//gr%65et/", "uri-refused"),
        ("a.md", "//greet/a", "//gr%65et/a", "uri-refused"),
        ("a.md", "skill://", "SKILL://", "uri-refused"),
        ("a.md", "//greet/", "//Team/greet/", None),
        ("a.md", "//greet/", "//@org/greet/", "uri-refused"),
        ("a.md", "//greet/", "//me@team:80/greet/", None),
        ("[a].md", "%5Ba%5D", "[a]", None),
    ],
)
def test_the_spelling_of_a_uri(serve, name, old, new, rule):
    server = serve({"greet/SKILL.md": skill_md("greet"), f"greet/{name}": b"x"}, directory_read=False)
    respell(server, old, new)
    assert rules(verify(server.stdio())) == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("names", "rule"),
    [
        *(
            ([name], "name-not-portable")
            for name in ("a:b.md", "a.", "refs /a", "NUL.txt", "lpt9/a", "é" * 128)
        ),
        ([".skill-source.json"], "name-not-portable"),
        (["é.md", "e\u0301.md"], "paths-collide"),
        (["skill.md"], "paths-collide"),
        (["Refs", "refs/a.md"], "paths-collide"),
        (["console.md", "com10.md", "a.con", "x" * 255, "R/a", "r/b"], None),
    ],
)
def test_names_that_a_host_cannot_save(greeter, names, rule):
    greeter.files |= {f"greet/{name}": b"x" for name in names}
    result = verify(greeter.stdio())
    assert (result.verdict, rules(result)) == ("passed", [rule] if rule else [])


def test_a_skill_may_be_named_like_a_device(serve):
    assert rules(verify(serve({"con/SKILL.md": skill_md("con")}).stdio())) == ["name-not-portable"]


def test_a_folder_has_no_uris_of_its_own_to_judge(tmp_path):
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a"), "a/C# é.md": b"x"})
    assert rules(verify(PathTarget("skills", tmp_path))) == []


def test_a_uri_on_two_pages(serve):
    server = serve({"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b")}, page_size=1)
    server.edit("skills/list", lambda result, _: result.update(skills=[server.entry("a")]))
    assert "on page 1 and on page 2" in finding(verify(server.stdio()), "entry-repeated").message


def test_resources_list_is_required(greeter):
    greeter.answer("resources/list", lambda _: RpcError(-32601))
    result = verify(greeter.stdio())
    assert result.verdict == "failed" and "resources/list" in finding(result, "method-missing").message
    assert [each.rule for each in result.findings] == ["method-missing"]


@pytest.mark.parametrize(("time", "found"), [("2026-01-12", ["value-refused"]), ("2026-01-12T15:00:58Z", [])])
def test_a_time_needs_its_zone(greeter, time, found):
    annotations = {"lastModified": time}
    greeter.edit("resources/list", lambda result, _: result["resources"][0].update(annotations=annotations))
    assert rules(verify(greeter.stdio())) == found


@pytest.mark.parametrize("tools", [None, ["search"]])
@pytest.mark.parametrize(
    "text",
    [
        "If you need depth, call the `agent_run` tool of this server.",
        "Use this MCP server's **`agent_run`** tool.",
        "Call the agent_run tool provided by the Scripted MCP server.",
        "Call `mcp__scripted__agent_run`.",
    ],
)
def test_a_missing_tool_of_this_server(greeter, tools, text):
    greeter.tools = tools
    greeter.files["greet/SKILL.md"] = skill_md("greet", f"# Title\n{text}\n")
    found = finding(verify(greeter.stdio()), "tool-missing")
    assert "`agent_run`" in found.message and found.line == 6


@pytest.mark.parametrize(
    "text",
    [
        "Use the `read_file` tool, then `mcp__github__get_issue` or `mcp__scripted__*`.",
        "Call the `get_issue` tool of the GitHub MCP server, or the `run_it` tool on the MCP server.",
        "If the `agent_run` tool of this server is there, use it. Never call this server's `drop_all` tool.",
        "There are `list_repo_comments`, `set_tree_status` and `get_tree_stem`.",
    ],
)
def test_other_tools_are_not_reported(greeter, text):
    greeter.tools = ["list_repo_commits", "get_tree_status"]
    greeter.files["greet/SKILL.md"] = skill_md("greet", text)
    assert rules(verify(greeter.stdio())) == []


def test_a_near_miss_names_the_real_tool(greeter):
    greeter.tools = ["get_tree_status"]
    greeter.files["greet/SKILL.md"] = skill_md("greet", "Call the `get_tree_state` tool of this server.")
    result = verify(greeter.stdio())
    assert rules(result) == ["tool-nearly-exists"]
    assert (
        "`get_tree_state`" in result.findings[0].message and "`get_tree_status`" in result.findings[0].message
    )
