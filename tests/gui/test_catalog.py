"""The tab that shows what a host tells its model."""

from PySide6.QtCore import Qt

from tests.servers.scripted import skill_md

TAB = "What the model sees"


def skills(number):
    return {f"s{n}/SKILL.md": skill_md(f"s{n}", description="d" * 1000) for n in range(number)}


def test_it_lists_the_skills_in_the_order_of_the_host_and_leads_to_each(user, serve):
    user.open_active(serve(skills(12)).stdio())
    user.tab(TAB)
    view = user.detail.catalog
    assert view.title.text().endswith("describes 10 of 12 to its model, only names 2")
    assert "over the budget. All would fit with descriptions of at most" in view.usage.text()
    assert "other skills share this budget" in view.note.text()
    rows = [row.split("\t") for row in view.table.row_texts()]
    assert [row[1] for row in rows] == ["Described"] * 10 + ["Name only"] * 2
    assert {row[2] for row in rows} == {"1,000"}

    before = view.bar.grab().toImage()
    user.do(lambda: view.table.choose(view.table.items[-1]))
    assert view.bar.grab().toImage() != before
    user.do(view.table.setFocus)
    user.key(Qt.Key.Key_Return)
    user.settle()
    assert user.space.place.key == f"skill://{rows[-1][0]}/SKILL.md"


def test_it_is_not_offered_if_no_host_with_a_budget_loads_the_skills(user, serve):
    user.open(serve(skills(1), modern=False).stdio())
    assert "Hosts" in user.detail.tabs.offered()
    assert TAB not in user.detail.tabs.offered()
