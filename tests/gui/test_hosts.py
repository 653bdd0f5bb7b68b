"""The Hosts tab: verdicts, what each host is really offered, and the Python SDK's own answer."""

import pytest
from PySide6.QtCore import Qt

from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.server_form import ServerForm
from tests.servers.scripted import SILENCE, RpcError, skill_md

CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SECRET = "q7Z2hunter81Qq7xYw"


def table(view, role=Qt.ItemDataRole.DisplayRole):
    """By the first cell of each row, its cells under their titles."""
    model = view.model()
    titles = [model.headerData(n, Qt.Orientation.Horizontal) for n in range(model.columnCount())]
    return {
        model.index(row, 0).data(): {title: model.index(row, n).data(role) for n, title in enumerate(titles)}
        for row in range(model.rowCount())
    }


def on_hosts_tab(user, target):
    user.quit()
    user.launch(StartupOptions(target))
    user.settle()
    user.pick("scripted")
    user.tab("Hosts")
    return user.detail.hosts


def test_each_verdict_shows_its_basis(user, greeter):
    hosts = on_hosts_tab(user, greeter.http())
    assert {name: row["Basis"].split()[0] for name, row in table(hosts.verdicts).items()} == {
        "Claude Code": "Expected",
        "fast-agent": "Tested",
        "Python SDK": "Tested",
        "TypeScript SDK": "Tested",
    }
    assert "Source: " in table(hosts.verdicts, Qt.ItemDataRole.ToolTipRole)["fast-agent"]["Basis"]


def test_the_selected_hosts_losses_come_first_with_their_reasons(user, greeter):
    greeter.files["report/SKILL.md"] = skill_md("report")
    greeter.dynamic = {"report"}
    hosts = on_hosts_tab(user, greeter.http())
    assert [row["In fast-agent"] for row in table(hosts.skills).values()] == [
        "Refused: it does not load dynamic skills",
        "Loads",
    ]
    user.do(lambda: hosts.verdicts.selectRow(3))
    assert [row["In TypeScript SDK"] for row in table(hosts.skills).values()] == ["Loads", "Loads"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_connecting_as_each_host_shows_one_that_is_offered_nothing(user, greeter, transport):
    def hide(result, params):
        if params.get("_meta", {}).get(CLIENT_INFO, {}).get("name") == "fast-agent-mcp":
            result["skills"].clear()

    greeter.edit("skills/list", hide)
    hosts = on_hosts_tab(user, getattr(greeter, transport)())
    assert table(hosts.verdicts)["fast-agent"]["Verdict"] == "Loads 1 of 1"
    user.click(hosts.connect_as_hosts)
    user.settle()
    verdicts = table(hosts.verdicts)
    assert verdicts["Python SDK"]["Offered by the server"] == "1 skill, protocol 2026-07-28"
    assert verdicts["fast-agent"]["Offered by the server"] == "0 skills, protocol 2026-07-28"
    assert verdicts["fast-agent"]["Verdict"].startswith("Loads none")


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_python_sdk_gives_its_own_answer(user, greeter, transport):
    greeter.files |= {"drifting/SKILL.md": skill_md("drifting"), "locked/SKILL.md": skill_md("locked")}
    greeter.served["drifting/SKILL.md"] = skill_md("drifting", "Edited")
    greeter.answer(
        "resources/read", lambda params: RpcError(-32603, SECRET) if "locked" in params["uri"] else None
    )
    settings = {"env" if transport == "stdio" else "headers": {"X-Token": SECRET}}
    hosts = on_hosts_tab(user, getattr(greeter, transport)(**settings))
    user.click(hosts.run_sdk)
    user.settle()
    outcomes = {name: row["Actual SDK result"] for name, row in table(hosts.skills).items()}
    assert outcomes["greet"] == "Loaded" and "SKILL.md" in outcomes["drifting"]
    assert "***" in outcomes["locked"] and "loaded 1 of 3 skills" in hosts.trial.text()
    assert not greeter.asked("tools/call")

    user.press("again")
    user.settle()
    assert hosts.trial.text() == ""


def test_stop_ends_the_python_sdk(user, greeter):
    hosts = on_hosts_tab(user, greeter.stdio())
    greeter.answer("resources/read", lambda _: SILENCE)
    greeter.requests.clear()
    user.click(hosts.run_sdk)
    user.until(lambda: greeter.asked("resources/read") and user.window.commands["stop"].isEnabled())
    user.press("stop")
    user.settle()
    assert hosts.trial.text() == "" and hosts.run_sdk.isEnabled()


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
    text = user.detail.overview.toPlainText()
    assert "does not declare the extension, on protocol 2025-11-25: the same skills" in text
    assert "Skills Inspector" not in text
