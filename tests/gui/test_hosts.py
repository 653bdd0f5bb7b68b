"""The Hosts tab: the matrix, what each host is really offered, and the Python SDK's own answer."""

import pytest
from PySide6.QtCore import QPoint, Qt

from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.server_form import ServerForm
from tests.gui.conftest import click_at
from tests.servers.scripted import SILENCE, RpcError, skill_md
from tests.support import verify

CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
TRIAL = "Real SDK run"
SECRET = "q7Z2hunter81Qq7xYw"


def cells(hosts, role=Qt.ItemDataRole.DisplayRole):
    """By skill, in the order of the rows, its cells under the titles of the hosts."""
    model = hosts.matrix.model()
    titles = list(enumerate(headings(hosts), 1))
    return {
        model.index(row, 0).data(): {title: model.index(row, n).data(role) for n, title in titles}
        for row in range(model.rowCount())
    }


def headings(hosts):
    return {column.title: column.heading.text for column in hosts.matrix.columns}


def click_cell(user, skill, title):
    hosts = user.detail.hosts
    index = hosts.matrix.model().index([*cells(hosts)].index(skill), [*headings(hosts)].index(title) + 1)
    user.do(lambda: click_at(hosts.matrix, hosts.matrix.visualRect(index).center()))
    return hosts.explanation.toPlainText()


def click_heading(user, title):
    hosts = user.detail.hosts
    header = hosts.matrix.horizontalHeader()
    left = header.sectionViewportPosition([*headings(hosts)].index(title) + 1)
    user.do(lambda: click_at(header, QPoint(left + 20, 10)))
    return hosts.explanation.toPlainText()


def on_hosts_tab(user, target):
    user.quit()
    user.launch(StartupOptions(target))
    user.settle()
    user.pick("scripted")
    user.tab("Hosts")
    return user.detail.hosts


def with_dynamic_skill(server):
    server.files["report/SKILL.md"] = skill_md("report")
    server.dynamic = {"report"}
    return server.http()


def test_a_heading_leads_to_the_verdict_and_its_basis(user, greeter):
    hosts = on_hosts_tab(user, greeter.http())
    assert set(headings(hosts).values()) == {"1 of 1"} and len(headings(hosts)) == 6
    assert "no problem found" in hosts.explanation.toPlainText()
    text = click_heading(user, "fast-agent")
    assert "Loads 1 of 1" in text and "Tested against 0.10.48. Source: " in text
    assert "Expected from its docs" in click_heading(user, "Claude Code")


def test_problems_come_first_and_a_click_shows_the_reason_and_fix(user, greeter):
    hosts = on_hosts_tab(user, with_dynamic_skill(greeter))
    assert [(name, row["FastMCP"]) for name, row in cells(hosts).items()] == [
        ("report", "Refused"),
        ("greet", ""),
    ]
    assert cells(hosts, Qt.ItemDataRole.AccessibleTextRole)["greet"]["FastMCP"] == "Loaded by FastMCP"
    assert hosts.explanation.toPlainText().count("does not load dynamic skills") == 1
    text = click_cell(user, "report", "FastMCP")
    assert "Refused by FastMCP." in text and "Fix: List the skill's files with their digests." in text
    assert "Loaded by TypeScript SDK" in click_cell(user, "report", "TypeScript SDK")


def test_a_mismatch_has_the_fix_for_its_cause(user, greeter):
    greeter.files["greet/notes.md"] = b"one\r\ntwo\r\n"
    greeter.served["greet/notes.md"] = b"one\ntwo\n"
    on_hosts_tab(user, greeter.http())
    for title in ("FastMCP", "Python SDK"):
        assert "read files in binary mode" in click_cell(user, "greet", title)


def test_the_keyboard_reaches_each_reason_and_opens_the_skills_own_row(user, greeter):
    hosts = on_hosts_tab(user, with_dynamic_skill(greeter))
    user.do(hosts.matrix.setFocus)
    user.key(Qt.Key.Key_Right, times=3)
    text = hosts.explanation.toPlainText()
    assert "Refused by fast-agent." in text and "Loads 1 of 2" in text and "Tested against" in text
    user.key(Qt.Key.Key_Return)
    user.tab("Hosts")
    assert [*cells(hosts)] == ["report"] and not hosts.connect_as_hosts.isVisible()
    assert "does not load dynamic skills" in hosts.explanation.toPlainText()


def test_a_loss_of_every_skill_is_worded_once(user, greeter):
    greeter.files["other/SKILL.md"] = skill_md("other")
    greeter.edit_entries(lambda entry: entry.update(title="A"))
    hosts = on_hosts_tab(user, greeter.http())
    assert headings(hosts)["FastMCP"] == "None"
    assert [row["FastMCP"] for row in cells(hosts).values()] == ["", ""]
    for text in (click_cell(user, "other", "FastMCP"), click_heading(user, "FastMCP")):
        assert text.count("unknown key") == 1 and "Fix: Move the key" in text


def test_a_pass_is_green_only_if_no_host_loses_a_skill(user, greeter):
    user.open(greeter.http())
    assert user.detail.overview.badge.tone == "good"
    greeter.answer("tools/list", lambda _: RpcError(-32601, "Method not found"))
    user.press("again")
    user.settle()
    assert "would load no skill" in user.verdict and user.detail.overview.badge.tone == "warn"


def test_an_unconfirmed_loss_says_may(user, greeter):
    greeter.served["greet/notes.md"] = b"Edited"
    hosts = on_hosts_tab(user, greeter.http())
    assert cells(hosts)["greet"]["Claude Code"] == "May fail"
    assert hosts.explanation.toPlainText().startswith("Refused by")
    assert "Not confirmed, but may be lost" in click_cell(user, "greet", "Claude Code")


def test_a_skill_that_the_model_is_not_told_about_says_so(user, serve):
    server = serve({f"s{n:02}/SKILL.md": skill_md(f"s{n:02}", description="x" * 1000) for n in range(20)})
    hosts = on_hosts_tab(user, server.http())
    first, row = next(iter(cells(hosts).items()))
    assert (row["Copilot runtime"], row["FastMCP"]) == ("Name only", "")
    text = click_cell(user, first, "Copilot runtime")
    assert "only named to the model" in text and "Fix: Cut at least" in text


def test_eight_hosts_fit_side_by_side(user, greeter):
    hosts = on_hosts_tab(user, with_dynamic_skill(greeter))
    result = verify(greeter.http(), hosts=("openai", "agent-framework"))
    user.do(lambda: user.window.resize(1280, 720))
    user.do(lambda: hosts.show_target(user.space.current, result))
    assert len(headings(hosts)) == 8 and hosts.matrix.horizontalScrollBar().maximum() == 0


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_connecting_as_each_host_shows_one_that_is_offered_nothing(user, greeter, transport):
    def hide(result, params):
        if params.get("_meta", {}).get(CLIENT_INFO, {}).get("name") == "fast-agent-mcp":
            result["skills"].clear()

    greeter.edit("skills/list", hide)
    hosts = on_hosts_tab(user, getattr(greeter, transport)())
    assert headings(hosts)["fast-agent"] == "1 of 1"
    user.click(hosts.connect_as_hosts)
    user.settle()
    assert "offered this host: 1 skill, protocol 2026-07-28" in click_heading(user, "Python SDK")
    assert "offered this host: 0 skills, protocol 2026-07-28" in click_heading(user, "fast-agent")
    assert headings(hosts)["fast-agent"] == "None"


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_python_sdk_gives_its_own_answer(user, greeter, transport):
    greeter.files |= {"drifting/SKILL.md": skill_md("drifting"), "locked/SKILL.md": skill_md("locked")}
    greeter.served["drifting/SKILL.md"] = skill_md("drifting", "Edited")
    greeter.answer(
        "resources/read", lambda params: RpcError(-32603, SECRET) if "locked" in params["uri"] else None
    )
    settings = {"env" if transport == "stdio" else "headers": {"X-Token": SECRET}}
    hosts = on_hosts_tab(user, getattr(greeter, transport)(**settings))
    user.press("sdk")
    user.settle()
    outcomes = {name: click_cell(user, name, TRIAL) for name in cells(hosts)}
    assert "Loaded by" in outcomes["greet"] and "SKILL.md" in outcomes["drifting"]
    assert "***" in outcomes["locked"] and headings(hosts)[TRIAL] == "1 of 3"
    assert not greeter.asked("tools/call")

    user.press("again")
    user.settle()
    assert TRIAL not in headings(hosts)


def test_stop_ends_the_python_sdk(user, greeter):
    hosts = on_hosts_tab(user, greeter.stdio())
    greeter.answer("resources/read", lambda _: SILENCE)
    greeter.requests.clear()
    user.press("sdk")
    user.until(lambda: greeter.asked("resources/read") and user.window.commands["stop"].isEnabled())
    user.press("stop")
    user.settle()
    assert TRIAL not in headings(hosts) and user.window.commands["sdk"].isEnabled()


def test_the_form_sets_the_client_name_and_the_client_check(user, greeter):
    user.press("connection")
    form = user.dialog(ServerForm)
    user.type(form.address, greeter.http().url)
    user.type(form.fields["client_name"], "cursor-vscode")
    form.fields["looks_again"].setChecked(False)
    user.click(form.connect_now)
    user.settle()
    assert {headers["User-Agent"].partition("/")[0] for headers in greeter.http_headers} == {"cursor-vscode"}
    assert not greeter.asked("initialize")


def test_the_overview_says_what_the_client_check_saw(user, greeter):
    on_hosts_tab(user, greeter.stdio())
    user.tab("Overview")
    text = user.overview
    assert "Other clients\nAre offered the same skills" in text
    assert "Skills Inspector" not in text
