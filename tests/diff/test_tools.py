"""Tools in a comparison of real servers."""

import json
from dataclasses import replace

import pytest

from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.model.settings.target import PathTarget
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.store.snapshots import save_snapshot
from tests.servers.scripted import RpcError, skill_md
from tests.support import browse, run_cli, verify, write_tree

FILES = {
    "a/SKILL.md": skill_md("a", "# Title\nCall `get_order`.\n"),
    "a/more.md": b"Then search for it,\nwith mcp__shop__get_order.\n",
    "b/SKILL.md": skill_md("b"),
}
LONG = "Look up one purchase by its number, and return the lines, totals, address and state of delivery"


def tool(name, description="", *parameters):
    schema = {"type": "object", "properties": {each: {"type": "string"} for each in parameters}}
    return {"name": name, "description": description, "inputSchema": schema}


@pytest.fixture
def shop(serve):
    def start(*tools, files=FILES):
        server = serve(files)
        server.tools = []
        listed = [tool(each) if isinstance(each, str) else each for each in tools]
        server.edit("tools/list", lambda result, _: result.update(tools=listed))
        return server

    return start


def between(old, new, **options):
    return compare(verify(old.http()), verify(new.http()), **options)


def changes(comparison):
    return [(each.change, each.name, each.renamed_to) for each in comparison.tools]


def test_a_removed_tool_that_a_skill_names_is_a_difference(shop, tmp_path):
    old, new = shop("get_order", "search"), shop("ping")
    done = run_cli(
        "diff", old.http().url, new.http().url, "-o", tmp_path / "diff.json", "-o", tmp_path / "diff.txt"
    )
    assert done.returncode == 1
    text = (tmp_path / "diff.txt").read_text(encoding="utf-8")
    assert "a/SKILL.md:6  The tool get_order was removed." in text
    assert "1 skill still names a removed or renamed tool" in text
    document = json.loads((tmp_path / "diff.json").read_text())
    assert document["verdict"] == "different"
    assert [
        (row["change"], row["name"], [(place["path"], place["line"]) for place in row["named_by"]])
        for row in document["tools"]
    ] == [
        ("removed", "get_order", [("SKILL.md", 6), ("more.md", 2)]),
        ("removed", "search", []),
        ("added", "ping", []),
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_the_place_and_the_tools(shop, name):
    comparison = between(shop(tool("get_order", LONG)), shop(tool("purchase", LONG), "ping"))
    report = FORMATS[name].render(comparison_document(comparison))
    assert all(word in report for word in ("more.md", "purchase", "ping"))
    assert ("<failure" in report) == (name == "junit")


def test_other_changes_of_tools_are_shown_but_are_no_difference(shop):
    comparison = between(shop("get_order", "refund"), shop(tool("get_order", "", "id"), "ping"))
    assert changes(comparison) == [
        ("removed", "refund", None),
        ("added", "ping", None),
        ("changed", "get_order", None),
    ]
    document = comparison_document(comparison)
    assert document["verdict"] == "same"
    assert document["headline"].endswith("tools: 1 added, 1 removed, 1 changed")
    assert document["tools"][2]["fields"] == ["inputSchema"]
    assert "<failure" not in FORMATS["junit"].render(document)
    assert comparison.has_news


def test_only_the_new_text_of_the_chosen_skills_counts(shop):
    updated = shop(files={"a/SKILL.md": skill_md("a")})
    assert not between(shop("get_order"), updated).names_missing_tools
    assert not between(shop("get_order"), shop(), only=("skill://b/SKILL.md",)).differs


@pytest.mark.parametrize(
    ("old", "new", "is_renamed"),
    [
        (tool("get_order", "Reads it.", "id"), tool("purchase", "Reads it.", "number"), True),
        (tool("get_order", LONG, "id"), tool("purchase", LONG + " too", "id", "verbose"), True),
        (tool("get_order", "Old."), tool("getOrders", "New."), True),
        (tool("tree_tool", "Old.", "id"), tool("data_tree_tool", "New.", "id"), True),
        (tool("get_order"), tool("purchase"), False),
        (tool("get_order", "Get an order.", "id"), tool("cancel_order", "Cancel an order.", "id"), False),
        (tool("get_order", "Get it.", *"abcdef"), tool("cancel_order", "Cancel it.", *"abcdef"), False),
        (tool("get_order", "To do."), tool("purchase", "To do."), False),
    ],
)
def test_renames(shop, old, new, is_renamed):
    kept = tool("kept", "To do.")
    expected = [("removed", old["name"], None), ("added", new["name"], None)]
    if is_renamed:
        expected = [("renamed", old["name"], new["name"])]
    assert changes(between(shop(old, kept), shop(new, kept))) == expected


def test_a_folder_has_not_removed_the_tools(shop, tmp_path):
    server = verify(shop("get_order").http())
    folder = verify(PathTarget("folder", write_tree(tmp_path, FILES)))
    for comparison in (compare(server, folder), compare(folder, server)):
        document = comparison_document(comparison)
        assert (document["verdict"], document["tools"]) == ("same", None)
        assert document["left_out"][0].endswith("has no list of tools.")
    assert not compare(folder, folder).left_out


@pytest.mark.parametrize(("name", "verdict"), [("get_order", "incomplete"), ("refund", "same")])
@pytest.mark.parametrize("first_page", [None, {"tools": [], "nextCursor": "2"}])
def test_a_failed_list_has_not_removed_the_tools(shop, first_page, name, verdict):
    new = shop()
    new.answer(
        "tools/list", lambda params: ("cursor" not in params and first_page) or RpcError(-32603, "Down")
    )
    document = comparison_document(between(shop(name), new))
    assert (document["verdict"], document["tools"]) == (verdict, None)
    assert document["not_checked"][-1].endswith("did not list all its tools.")


def test_a_snapshot_keeps_the_tools(shop, tmp_path):
    path = tmp_path / "old.skillsnap"
    save_snapshot(verify(shop("get_order").http()).capture, path)
    assert compare(verify(PathTarget("old", path)), verify(shop().http())).differs


def test_a_capture_that_never_listed_tools_has_not_removed_them(shop):
    result = verify(shop("get_order").http())
    comparison = compare(result, judge(replace(result.capture, tool_pages=()), result.policy))
    assert (comparison.differs, comparison.complete, comparison.tools) == (False, True, None)


def test_a_server_that_stops_declaring_tools_has_removed_them(shop, serve):
    assert between(shop("get_order"), serve(FILES)).differs


def test_an_unread_skill_may_name_the_tool(shop):
    comparison = compare(verify(shop("get_order").http()), browse(shop().http()))
    assert "may name a tool that is gone: a" in comparison.not_compared[-1]
