"""The Copilot runtime, which is reported to load skills for GitHub Copilot in VS Code."""

from collections.abc import Iterator

from inspector.checks import schema
from inspector.checks.hosts import fixes
from inspector.checks.hosts.budgets.known import COPILOT_CATALOG, COPILOT_CONTEXT
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import HostLimits
from inspector.checks.hosts.refusals import HostRefusal, refusal_from
from inspector.model.evidence.capture import Capture, Handshake
from inspector.model.results.result import Extent
from inspector.model.settings.target import Era
from inspector.model.values import member


class Copilot(Host):
    def check_declaration(self, handshake: Handshake) -> None:
        super().check_declaration(handshake)
        if member(handshake.capabilities, "resources") is None:
            raise HostRefusal("it needs the `resources` capability", fixes.DECLARATION)

    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        for page in filter(None, (*capture.tool_pages, capture.undeclared_tools)):
            if refusal := refusal_from(self.check_reply, page, capture.handshake, "tools/list"):
                reason = f"it requests tools from every server, and drops this one because {refusal.reason}"
                yield HostRefusal(reason, fixes.NO_TOOLS if page is capture.undeclared_tools else refusal.fix)
        yield from super().listing_refusals(capture)


COPILOT = Copilot(
    name="copilot",
    title="Copilot runtime",
    version="1.0.112",
    source="the runtime in @github/copilot-sdk 1.0.34; VS Code itself was not run",
    date="2027-01",
    is_tested=True,
    unconfirmed=(),
    only_on_request=False,
    client_name="sdk",
    declares_extension=True,
    era=Era.MODERN,
    results=schema.RESULTS,
    entry_schema=schema.ENTRY,
    yaml_parser=None,
    refused_responses=(),
    limits=HostLimits(
        startup_seconds=10,
        files=512,
        skill_bytes=16 * 2**20,
        catalog=COPILOT_CATALOG,
        context=COPILOT_CONTEXT,
    ),
    loads_dynamic_skills=False,
    needs_distinct_names=False,
    needs_one_item_per_read=True,
    invalid_entry_loses=Extent.SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=False,
)
