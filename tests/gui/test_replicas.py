from tests.servers.balancer import Balancer
from tests.servers.scripted import skill_md

NEW = {"greet/SKILL.md": skill_md("greet"), "refunds/SKILL.md": skill_md("refunds", "Within 60 days.\n")}
OLD = NEW | {"refunds/SKILL.md": skill_md("refunds", "Within 30 days.\n"), "gone/SKILL.md": skill_md("gone")}


def test_the_finding_opens_the_versions_in_compare(user, serve):
    new, old = (serve(files).http().url for files in (NEW, OLD))
    with Balancer([new, new, new, old], names_replica=True) as balancer:
        user.open(balancer.target())
        for name in ("gone", "refunds"):
            user.pick(name)
            assert "replicas serve different versions" in user.banner
        user.space.step(1)
        user.click(user.space.findings.versions)
        view = user.window.compare
        user.until(lambda: view.comparison)
    assert "x-served-by: web-3" in view.old.text and view.new.text.startswith("Version 1")
    rows = {cells[0]: cells[-1] for cells in user.rows(view.tree)}
    assert (rows["gone"], rows["refunds"]) == ("Removed", "Changed") and "greet" not in rows
    assert view.comparison.complete
