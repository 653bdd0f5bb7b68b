from inspector.checks.tool_names import tools_named


def test_the_tools_that_a_skill_names_are_found_once():
    texts = [
        ("SKILL.md", "---\nallowed-tools:\n  - fetch\n---\nFirst search, then call get_order.\n"),
        ("references/more.md", "`get_order`\nmcp__shop__refund"),
        ("scripts/run.py", "list_orders()"),
    ]
    assert tools_named(texts, {"fetch", "search", "get_order", "refund", "list_orders"}) == [
        ("fetch", "SKILL.md", 3),
        ("get_order", "SKILL.md", 5),
        ("refund", "references/more.md", 2),
    ]
