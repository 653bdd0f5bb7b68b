"""Tools in Compare and in the Changes tab."""

from tests.gui.test_compare_review import compared
from tests.servers.scripted import skill_md

FILES = {"a/SKILL.md": skill_md("a", "# Title\nCall `get_order` first.\n")}


def test_compare_leads_with_the_skill_that_names_a_renamed_tool(user, serve):
    for tools in (["get_order"], ["getOrder", "ping"]):
        server = serve(FILES)
        server.tools = tools
        user.open(server.http().url)
    view = compared(user)
    assert "1 skill still names a removed or renamed tool" in view.summary.text.text()
    assert [row[0] for row in user.rows(view.tree)[:4]] == [
        "Tools (2)",
        "get_order → getOrder",
        "a/SKILL.md:6",
        "ping",
    ]
    assert "a/SKILL.md:6: Call" in view.detail.banner.text.text()
    user.until(lambda: "getOrder" in "".join(view.detail.diff.changed_lines()))


def test_the_next_run_shows_a_tool_that_was_added(user, serve):
    server = serve(FILES)
    server.tools = ["get_order"]
    user.open(server.http().url)
    server.tools.append("ping")
    user.press("verify")
    changes = user.window.workspace.changes
    user.until(lambda: changes.tree.payload)
    assert changes.tree.payload.tool.name == "ping"
