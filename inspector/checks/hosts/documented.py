"""Hosts that are known only from their docs. Their schemas require only the essential fields."""

from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import Assumption, HostLimits
from inspector.checks.schema import ANYTHING, ENTRY, HANDSHAKE_METHOD, Array, Object
from inspector.model.results.result import Extent
from inspector.model.settings.target import Era

_ENTRY = ENTRY.allowing(_meta=ANYTHING)
_RESULTS = {
    era: {
        handshake: Object(),
        "skills/list": Object({"skills": Array(ANYTHING)}),
        "resources/read": Object({"contents": Array(ANYTHING)}),
    }
    for era, handshake in HANDSHAKE_METHOD.items()
}

CLAUDE_CODE = Host(
    name="claude-code",
    title="Claude Code",
    version="2.1.358",
    source="the program's own messages, and its MCP docs as quoted by two third parties",
    date="2026-12",
    is_tested=False,
    unconfirmed=(Assumption.DECLARATION, Assumption.CHECKS),
    only_on_request=False,
    client_name="claude-code",
    declares_extension=False,
    era=Era.MODERN,
    results=_RESULTS,
    entry_schema=_ENTRY,
    yaml_parser=None,
    refused_responses=(),
    limits=HostLimits(startup_seconds=3, skills=100, listing_bytes=512 * 1024),
    loads_dynamic_skills=True,
    needs_distinct_names=False,
    needs_one_item_per_read=False,
    invalid_entry_loses=Extent.SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=False,
)

OPENAI = Host(
    name="openai",
    title="OpenAI plugins",
    version="",
    source="its plugin docs; the importer was reported withdrawn in 2026-11",
    date="2026-08",
    is_tested=False,
    unconfirmed=tuple(Assumption),
    only_on_request=True,
    client_name="openai-mcp",
    declares_extension=False,
    era=Era.AUTO,
    results=_RESULTS,
    entry_schema=_ENTRY,
    yaml_parser=None,
    refused_responses=(),
    limits=HostLimits(
        skills=5, pages=10, files=100, skill_file_bytes=256 * 1024, file_bytes=2**20, skill_bytes=5 * 2**20
    ),
    loads_dynamic_skills=True,
    needs_distinct_names=True,
    needs_one_item_per_read=True,
    invalid_entry_loses=Extent.SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=True,
)
