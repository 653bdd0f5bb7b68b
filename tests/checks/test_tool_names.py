"""The tools that a skill's text names, on a real server."""

import pytest

from inspector.content.tool_mentions import tools_in
from tests.servers.scripted import skill_md
from tests.support import finding, rules, verify

SHOP = ["get_order", "list_orders", "refund_order"]
SCHEMA = {
    "type": "object",
    "properties": {"order_id": {}, "options": {}, "mode": {"enum": ["get_order_lines"]}},
}


@pytest.fixture
def saying(greeter):
    def result(tools, body, *, extra="", notes="", schema=SCHEMA):
        greeter.tools = tools
        listed = [{"name": name, "inputSchema": schema} for name in tools]
        greeter.edit("tools/list", lambda result, _: result.update(tools=listed))
        greeter.files["greet/SKILL.md"] = skill_md("greet", body, extra=extra)
        greeter.files["greet/notes.md"] = notes.encode()
        return verify(greeter.http(looks_again=False))

    return result


def test_a_plain_word_is_a_tool_only_where_it_is_marked():
    text = "---\nallowed-tools:\n  - fetch\n---\nFirst search, then call get_order.\nmcp__shop__refund"
    found = tools_in(text, {"fetch", "search", "get_order", "refund", "list_orders"})
    assert [mention.name for mention in found] == ["fetch", "get_order", "refund"]


@pytest.mark.parametrize(
    ("text", "old", "tools"),
    [
        ("Use `tree_tool`.", "tree_tool", ["data_tree_tool", "data_pages_tool", "ask_ai"]),
        ("Use tree_tool.", "tree_tool", ["data_tree_tool", "ask_ai"]),
        ("Use `shop_get_order`.", "shop_get_order", ["get_order", "ping"]),
        ("Use `store_get_order`.", "store_get_order", ["shop_get_order", "ping"]),
        ("Call `search`.", "search", ["notion-search", "notion-fetch"]),
        ("Call `docs_search`.", "docs_search", ["search", "fetch"]),
        ("Use `getOrder`.", "getOrder", ["get_order"]),
        ("Use `get_order`.", "get_order", ["get-order"]),
        ("Use `get_order`.", "get_order", ["shop.get_order"]),
        ("Use `order_get`.", "order_get", ["get_order"]),
        ("Use `get_order`.", "get_order", ["get_order_v2"]),
        ("Call the `Search` tool.", "Search", ["search"]),
        ("Use mcp__scripted__get_orders.", "get_orders", ["get_order"]),
        ('```json\n{"tool": "get_orders"}\n```', "get_orders", ["get_order"]),
    ],
)
def test_a_renamed_tool(saying, text, old, tools):
    result = saying(tools, text)
    assert rules(result) == ["tool-nearly-exists"]
    assert result.findings[0].message == f"The server has no tool `{old}`, but has `{tools[0]}`."


def test_allowed_tools_and_other_files_are_read(saying):
    result = saying(SHOP, "", extra="allowed-tools: Read mcp__scripted__ship\n", notes="\nUse `list_order`.")
    assert finding(result, "tool-missing").line == 4
    renamed = finding(result, "tool-nearly-exists")
    assert (renamed.file, renamed.line) == ("skill://greet/notes.md", 2)


@pytest.mark.parametrize(
    ("tools", "text", "rule"),
    [
        (SHOP, "mcp__mine__get_order, mcp__mine__list_orders, mcp__mine__cancel_order", "tool-missing"),
        (["shop_get", "shop_list"], "Call `shop_cancel_order`.", "tool-missing"),
        (SHOP, "Call `cancel_order`.", "tool-unknown"),
        (SHOP, "| `get_order` | Reads |\n| `cancel_order` | Cancels |", "tool-unknown"),
    ],
)
def test_a_tool_that_is_gone(saying, tools, text, rule):
    result = saying(tools, text)
    assert rules(result) == [rule]
    assert "cancel_order`" in result.findings[0].message


@pytest.mark.parametrize(
    "text",
    [
        "Call `get_order`, then call `read_file`. The mode `get_order_lines` returns `order_id`.",
        "Call `mcp__other__get_orders`, or the `get_orders` tool of the Other server.",
        "Call `get_order`, which was `shop_get_order`.",
        "Use the `Read` tool, or call `WebSearch`.",
        "Do not call `cancel_order`.",
        "Call `get_order`.\nThe SDK has `getOrder`.",
        "Set `auto_refund_order: true`, or use `auto_refund_orders`.",
        "```python\ndef get_orders(shop):\n    return list_order\n```",
    ],
)
def test_other_names_are_not_reported(saying, text):
    assert rules(saying([*SHOP, "order_read", "search"], text)) == []


@pytest.mark.parametrize(
    "call",
    [
        '`get_order(mode="a, b=c", orderId=1)`',
        "get_order({\n  options: {deep: 1}, // why: not\n  orderId: 1})",
        '{"name": "get_order", "arguments": {"orderId": 1}}',
        "mcp__scripted__get_order(orderId: 1)",
    ],
)
def test_an_argument_that_the_tool_does_not_have(saying, call):
    found = finding(saying(SHOP, call), "tool-argument-unknown")
    assert found.message == "`get_order` has no argument `orderId`. It has `order_id`."
    assert rules(saying(SHOP, call.replace("orderId", "order_id"))) == []


@pytest.mark.parametrize("schema", [{"type": "object"}, SCHEMA | {"additionalProperties": True}])
def test_an_open_schema_takes_any_argument(saying, schema):
    assert rules(saying(SHOP, "`get_order(other=1)`", schema=schema)) == []
