"""The window names what was left out."""

from tests.platforms import needs_links
from tests.servers.scripted import skill_md
from tests.support import write_tree

pytestmark = needs_links


def with_dangling_links(folder, number):
    for n in range(number):
        (folder / f"greet/guide-{n}.md").symlink_to("gone.md")
    return folder


def test_skill_that_was_not_compared_with_its_source_is_not_shown_as_verified(user, greeter, tmp_path):
    user.open(greeter.http())
    user.press("source")
    user.choose_path(with_dangling_links(write_tree(tmp_path / "skills", greeter.files), 1))
    user.until(lambda: any(row[0] == "greet" and row[-1] == "Incomplete" for row in user.rows()))
    user.pick("greet")
    user.until(lambda: "guide-0.md was left out" in user.banner)


def test_comparison_names_what_it_left_out_and_announces_its_cut(user, tmp_path):
    folder = with_dangling_links(write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")}), 7)
    user.open(str(folder))
    user.do(lambda: user.window.pages._show_compare(str(folder), str(folder)))
    user.until(lambda: user.window.compare.comparison)
    summary = user.window.compare.summary.text.text()
    assert all(words in summary for words in ("Incomplete", "guide-0.md was left out", "and 3 more"))
