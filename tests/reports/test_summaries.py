"""The headline, the host lines, and the summary that opens a report."""

from inspector.model.settings.target import PathTarget
from inspector.reports.document import describe_hosts
from inspector.reports.wording import headline, host_lines
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree


def test_the_headline_leads_with_the_problem(greeter):
    greeter.files["other/SKILL.md"] = skill_md("other")
    greeter.served["greet/notes.md"] = b"edited"
    assert headline(verify(greeter.http())) == "1 of 2 skills fails · 1 error"


def test_a_folder_is_valid_and_a_host_that_loads_nothing_is_in_the_headline(tmp_path):
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a")})
    assert headline(verify(PathTarget("skills", tmp_path))) == "1 of 1 skill valid · holds if served over MCP"
    write_tree(tmp_path, {"b/SKILL.md": f"---\nname: b\ndescription: {'x' * 1100}\n---\nText\n".encode()})
    result = verify(PathTarget("skills", tmp_path))
    assert headline(result) == "1 of 2 skills fails · 1 error · 2 hosts would load no skill"
    worst = host_lines(describe_hosts(result))[0]
    assert (worst.text, worst.loses) == ("FastMCP and TypeScript SDK load none", "all")
    assert "1,100 characters" in worst.reason


def test_hosts_that_agree_share_a_line(greeter):
    [line] = host_lines(describe_hosts(verify(greeter.http())))
    assert (line.text, line.loses) == ("All 6 hosts load 1 of 1", "nothing")
