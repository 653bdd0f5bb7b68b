"""Which hosts and versions ask for skills, how each is recognised, and the switches on its side.

The timeline uses this table, and `packaging/client_table.py` writes it into the manual.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from inspector.checks.hosts import HOSTS
from inspector.checks.hosts.host import Host
from inspector.model.evidence.capture import DRAFT_INDEX
from inspector.model.evidence.recording import HostConnection
from inspector.model.frozen import frozen
from inspector.model.values import member


@frozen
class Habit:
    """Something in a host's requests that sets it apart from others with the same name."""

    description: str
    is_shown: Callable[[HostConnection], bool]


@frozen(kw_only=True)
class KnownClient:
    title: str
    names: tuple[str, ...]  # its `clientInfo.name`
    version: str  # the version that these facts are about
    date: str
    was_run: bool  # otherwise the facts are second-hand
    asks_for_skills: bool
    asks_from: str = ""  # a later version that is reported to ask
    switches: str = ""  # sentences on what must be set on the host's side
    habit: Habit | None = None
    can_be_renamed: bool = False  # the program that embeds it may send another name
    profile: Host | None = None  # how it loads skills

    def matches(self, connection: HostConnection) -> bool:
        return self.habit is None or self.habit.is_shown(connection)

    def is_known_not_to_ask(self, version: str | None) -> bool:
        return not self.asks_for_skills and version == self.version

    def is_reported_to_ask(self, version: str | None) -> bool:
        if self.asks_from:
            return _numbers(version or "") >= _numbers(self.asks_from)
        return self.asks_for_skills


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)[:3]]


def _is_copilot_runtime(connection: HostConnection) -> bool:
    has_sampling = member(connection.capabilities, "sampling") is not None
    return has_sampling and (connection.sends_progress_tokens or connection.client_version == "")


def _reads_only_index(connection: HostConnection) -> bool:
    return not connection.asked_for_skills and any(each.uri == DRAFT_INDEX for each in connection.requests)


def _from_profile(host: Host) -> KnownClient:
    return KnownClient(
        title=host.title,
        names=(host.client_name,),
        version=host.version,
        date=host.date,
        was_run=host.is_tested,
        asks_for_skills=True,
        profile=host,
    )


def _never_asks(title: str, name: str, version: str) -> KnownClient:
    return KnownClient(
        title=title, names=(name,), version=version, date="2027-01", was_run=True, asks_for_skills=False
    )


_COPILOT = replace(
    _from_profile(HOSTS["copilot"]),
    habit=Habit("`sampling`, and progress tokens or an empty version", _is_copilot_runtime),
    can_be_renamed=True,
    switches="Set `MCP_SKILLS=true` for the runtime, or the switch of the program that embeds it.",
)
_LIBRARY = "The program must turn on the library's skills extension, and call it."

CLIENTS = (
    replace(
        _from_profile(HOSTS["claude-code"]),
        switches="It is reported not to load skills with `claude -p`, with a custom `ANTHROPIC_BASE_URL`,"
        " or if `disableDirectMcpSkills` is on, as it is by default on Team plans.",
    ),
    KnownClient(
        title="Claude's connectors",
        names=("claude-ai",),
        version="",
        date="2027-01",
        was_run=False,
        asks_for_skills=True,
        switches="Skills are reported to be in beta, and on by default only for personal plans.",
    ),
    replace(
        _COPILOT,
        title="Copilot in VS Code",
        names=("vscode-agent-host",),
        version="1.147",
        was_run=False,
        can_be_renamed=False,
        switches="It is reported to need the Copilot harness, and the setting"
        " `chat.agentHost.mcpSkills.enabled`, which is on by default from 1.147.",
    ),
    _COPILOT,
    replace(
        _never_asks("Copilot CLI", "copilot-cli", "1.0.102"), asks_from="1.0.115", profile=HOSTS["copilot"]
    ),
    _never_asks("Codex", "codex-mcp-client", "0.177.4"),
    _never_asks("Gemini CLI", "gemini-cli-mcp-client", "0.72.0"),
    _never_asks("OpenCode", "opencode", "1.19.5"),
    _from_profile(HOSTS["fast-agent"]),
    replace(_from_profile(HOSTS["fastmcp"]), switches=_LIBRARY),
    replace(
        _from_profile(HOSTS["agent-framework"]),
        asks_for_skills=False,
        habit=Habit(f"a read of `{DRAFT_INDEX}` and no `skills/list`", _reads_only_index),
        switches=f"It follows a draft of the extension, and finds skills only in `{DRAFT_INDEX}`.",
    ),
    replace(_from_profile(HOSTS["python-sdk"]), switches=_LIBRARY),
    replace(_from_profile(HOSTS["typescript-sdk"]), switches=_LIBRARY),
    replace(
        _from_profile(HOSTS["openai"]), switches="Its importer is reported to have been withdrawn in 2026-11."
    ),
)


def recognise(connection: HostConnection) -> KnownClient | None:
    """Return the host with the client's name and habits, or else an embeddable one that behaves like it."""
    alike = [client for client in CLIENTS if client.matches(connection)]
    for client in alike:
        if connection.client_name in client.names:
            return client
    if connection.declares_extension:
        return next((client for client in alike if client.can_be_renamed), None)
    return None


def anonymous_hosts() -> list[Host]:
    """Return the tested hosts that an unrecognised client may be built on: those with no habit to show."""
    tested = (client for client in CLIENTS if client.was_run and client.asks_for_skills)
    return [client.profile for client in tested if client.profile and client.habit is None]
