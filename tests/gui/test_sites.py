"""A well-known index in the window."""

from tests.gui.test_next_steps import offered, take, verdict
from tests.hosts.site_cases import BROKEN
from tests.servers.site import INDEX, Site, published, text
from tests.support import write_tree


def test_a_plain_url_leads_to_its_index(user):
    with Site(published()) as site:
        user.open(site.url)
        assert offered(user) == ["Open the index", "Try /mcp", "Try again"]
        take(user, "Open the index")
    opened = user.space.current
    assert verdict(user) == "passed" and opened.target.url == site.url + INDEX
    user.show_target()
    assert "proposal" in user.overview and not opened.result.hosts


def test_the_path_of_an_index_shows_its_findings(user, tmp_path):
    write_tree(tmp_path, {path[1:]: content for path, content in BROKEN["CRLF added"][0].items()})
    user.open(str(tmp_path / INDEX[1:]))
    assert verdict(user) == "failed" and "the site sends CRLF" in str(user.findings())
    assert user.rows()[0][0] == tmp_path.name


def test_a_site_can_be_compared_with_a_folder(user, tmp_path):
    write_tree(tmp_path, {"alpha/SKILL.md": text(), "alpha/a.md": b"A.\n", "beta/SKILL.md": text("beta")})
    with Site(published()) as site:
        user.open(site.url + INDEX)
        user.press("compare")
        view = user.window.compare
        user.do(lambda: (view.old.setEditText(site.url + INDEX), view.new.setEditText(str(tmp_path))))
        user.click(view.go)
        user.until(lambda: ("a.md", "+3 B", "Added") in user.rows(view.tree))
    assert "only its SKILL.md" in view.detail.banner.text.text()
    assert "approval" not in view.detail.banner.text.text()
