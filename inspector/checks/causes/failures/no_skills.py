"""Why a server that responds offers no skills."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause, first_cause
from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest, a_few_of, quote_line
from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.causes.inventory import advice
from inspector.checks.causes.inventory.traces import Inventory, TracePlace
from inspector.model.evidence.capture import EXTENSION, Capture, Handshake
from inspector.model.evidence.client_views import describe, offer_in
from inspector.model.evidence.replies import INVALID_PARAMS, METHOD_NOT_FOUND, Failure
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten
from inspector.model.values import member, show_value, string

_SHIP_OR_SIGN_IN = f"{advice.SHIP} If skills depend on the account, connect with credentials."
_IF_EMPTY = f"If they return no skill, the server may not find its files. {advice.SHIP}"
_BRIDGE = re.compile(r"[\w-]{0,40}(?:proxy|gateway|bridge|mcp-remote|metamcp)[\w-]{0,40}", re.IGNORECASE)


@frozen
class EmptyServer:
    """A server that completed the handshake, but from which a host would get no skills."""

    capture: Capture
    handshake: Handshake

    @property
    def is_declared(self) -> bool:
        return self.handshake.declaration is not None

    @property
    def listing_failure(self) -> Failure | None:
        return self.capture.pages[0].failure

    @property
    def is_method_missing(self) -> bool:
        # The 1.x Python SDK, which many bridges use, reports an unknown method as invalid params.
        failure = self.listing_failure
        return failure is not None and failure.code in (METHOD_NOT_FOUND, INVALID_PARAMS)

    @property
    def offers_none(self) -> bool:
        """Whether the listing is empty or was never meant to exist, as opposed to broken."""
        return not self.capture.skills and (self.capture.listed_whole or not self.is_declared)

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.capture)

    @cached_property
    def bridge_note(self) -> str:
        """A sentence to append to a proof, with the evidence of a bridge or gateway. Empty without any."""
        name = string(self.handshake.server_info, "name") or ""
        for place, text in (("The server's name", name), ("The address", self.capture.origin.address)):
            if found := _BRIDGE.findall(text[:2000]):
                return f" {place} contains `{found[-1]}`."  # in a path, the program's name comes last
        if self.listing_failure:
            return FailedRequest(self.listing_failure, self.capture).proxy_note
        return ""

    def with_obstacles(self, proof: str) -> CauseEvidence:
        """Add what may keep the source folder out of a build, whose fix then replaces the general one."""
        obstacles = self.capture.source_notes.obstacles
        return CauseEvidence(" ".join([proof, *obstacles]), fix=" ".join(obstacles.values()))

    def match_log(self, pattern: str) -> Iterator[CauseEvidence]:
        """If the server lists no skills, yield a matching line of its log or its skills/list error."""
        if self.is_method_missing and self.inventory.at(TracePlace.READ):
            return  # whatever went wrong, some skills were loaded
        about_skills = [line for line in self.inventory.log if "skill" in line.lower()]
        if self.listing_failure and not self.is_method_missing:
            about_skills.append(FailedRequest(self.listing_failure, self.capture).error_text)
        if not self.capture.skills and (quote := quote_line(pattern, "\n".join(about_skills))):
            yield CauseEvidence(f"The server wrote {quote}.")


CAUSES = CauseTable(FailureCause[EmptyServer])


def explain_no_skills(capture: Capture) -> Cause | None:
    capture = capture.without_loose_skills()
    if capture.handshake is None or not capture.pages:
        return None
    failure = capture.pages[-1].failure
    if failure and (cause := explain_failure(failure, capture)):
        return cause
    return first_cause(CAUSES, EmptyServer(capture, capture.handshake))


def traces_found(capture: Capture) -> str:
    """Return where the search for skills looked, or "" if there was none."""
    return advice.where_we_looked(Inventory(capture)) if capture.direct_reads else ""


@CAUSES.define(
    "offered-to-others",
    "The server has skills, but offers them only to some clients, or only some time after it starts",
    "Offer the same skills in every protocol version, whatever the client's name and capabilities, and"
    " finish loading them before the first response.",
)
def _offered_to_others(server: EmptyServer) -> Iterator[CauseEvidence]:
    if server.capture.skills:
        return
    for view in server.capture.looks:
        offer = offer_in(view)
        if offer and offer.has_skills:
            yield CauseEvidence(
                f"Connecting again as {describe(view)} showed {count(len(offer.entries), 'skill')}."
            )


@CAUSES.define(
    "declaration-dropped",
    "The skills extension is not declared, or a gateway or an older SDK drops `extensions` on the way",
    f'Set capabilities.extensions["{EXTENSION}"] to {{}}. If the server already does, connect to it'
    " without the gateway, and update the gateway or the SDK, whichever drops it.",
)
def _declaration_dropped(server: EmptyServer) -> Iterator[CauseEvidence]:
    if server.is_declared or not server.capture.skills or server.capture.pages[-1].failure:
        return
    if member(server.handshake.capabilities, "extensions") is None:
        listed = f"skills/list returns {count(len(server.capture.skills), 'skill')}"
        yield CauseEvidence(f"{listed}, but the capabilities have no `extensions`.{server.bridge_note}")


@CAUSES.define(
    "methods-not-routed",
    "The extension is declared, but skills/list reaches no handler",
    "Register skills/list and skills/get: declaring the extension does not add them, and `params` may"
    " be empty. If they work on a direct connection, make the gateway forward unknown methods.",
)
def _methods_not_routed(server: EmptyServer) -> Iterator[CauseEvidence]:
    if server.is_declared and server.is_method_missing:
        error = shorten(str(server.listing_failure), 200).rstrip(".")
        yield CauseEvidence(f"skills/list returns {error}.{server.bridge_note}")


@CAUSES.define(
    "extension-dropped",
    "A bridge or gateway responds, and may be dropping the skills extension",
    "Connect to the server behind it directly: many, such as mcp-proxy, forward only the capabilities and"
    f" methods that they know. If that has no skills either, {advice.DECLARE}.",
)
def _extension_dropped(server: EmptyServer) -> Iterator[CauseEvidence]:
    if not server.is_method_missing:
        return
    inventory = server.inventory
    traces = inventory.at(*advice.OFFERED)
    found = advice.where_they_are(traces)
    if advice.is_fastmcp_proxy(inventory):
        proof = f"It looks like a FastMCP proxy, which by default forwards only the files. {found}".rstrip()
        yield CauseEvidence(proof, first_step=advice.fastmcp_step(inventory))
    elif server.bridge_note and (advice.has_skill_files(traces) or not inventory.listed("resources/list")):
        yield CauseEvidence(
            (found or "Neither the extension nor any resource is offered.") + server.bridge_note
        )


@CAUSES.define(
    "skills-rejected",
    "The server found its skills, but rejected them while loading",
    "Fix the errors in its log. Verify the skills folder itself to see each problem with its line number.",
)
def _skills_rejected(server: EmptyServer) -> Iterator[CauseEvidence]:
    pattern = r"frontmatter|yaml|(invalid|malformed) skill|skill\.md.{0,200}(invalid|malformed|must|pars)"
    return server.match_log(pattern)


@CAUSES.define("folder-missing", "The server finds no skills where it looks for them", advice.SHIP)
def _folder_missing(server: EmptyServer) -> Iterator[CauseEvidence]:
    for match in server.match_log(
        rf"{NO_SUCH_FILE}|(dir|directory|folder|path)\b.{{0,200}}(not found|not exist|missing|is empty)"
        r"|no skills? (were )?(found|dir|folder)|\b(loaded|found|discovered) 0 skills"
    ):
        yield server.with_obstacles(match.proof)


@CAUSES.define(
    "loading-failed",
    "The server failed to load its skills, and continued without them",
    "Fix the errors in its log, and make it refuse to start when loading fails.",
)
def _loading_failed(server: EmptyServer) -> Iterator[CauseEvidence]:
    pattern = r"\b(failed|unable|could not|cannot) (to )?(load|set ?up|register|read|init|scan)"
    return server.match_log(pattern)


@CAUSES.define(
    "named-for-skills",
    "The server has tools, prompts or resources that are named for skills, but no skill was seen in them",
    _IF_EMPTY,
)
def _named_for_skills(server: EmptyServer) -> Iterator[CauseEvidence]:
    inventory = server.inventory
    traces = inventory.at(*advice.OFFERED)
    texts = inventory.short_texts
    is_skill_seen = inventory.has_skill_text or any(each.name and each.where not in texts for each in traces)
    if not server.offers_none or not traces or is_skill_seen:
        return
    found = [advice.where_they_are([replace(each, name="") for each in traces])]
    for uri, text in list(texts.items())[:2]:
        found.append(f"{shorten(uri, 120)} holds only {show_value(text, 160)}.")
    found.append(advice.where_they_are(inventory.at(TracePlace.SOURCE, TracePlace.SKIPPED)))
    if tools := [each.where for each in inventory.at(TracePlace.TOOL)]:
        found.append(f"The inspector never calls a tool: call {a_few_of(tools)} from a host.")
    found.append(advice.missing_for_hosts(inventory, traces))
    fix = f"{_IF_EMPTY} {advice.next_step(inventory, traces)}"
    yield CauseEvidence(" ".join(filter(None, found)), fix=fix)


@CAUSES.define(
    "skills-elsewhere",
    "The server has skills, but not where hosts look for them",
    "Hosts find skills in skills/list, where each entry has its frontmatter and each file's digest and size.",
)
def _skills_elsewhere(server: EmptyServer) -> Iterator[CauseEvidence]:
    inventory = server.inventory
    if server.offers_none and (traces := inventory.at(*advice.OFFERED)):
        found = (advice.where_they_are(inventory.traces), advice.what_is_hidden(inventory))
        proof = " ".join(filter(None, (*found, advice.missing_for_hosts(inventory, traces))))
        yield CauseEvidence(proof, first_step=advice.next_step(inventory, traces))


@CAUSES.define(
    "skills-not-deployed",
    "The running server does not have the skills that it should, or hides them from this caller",
    _SHIP_OR_SIGN_IN,
)
def _skills_not_deployed(server: EmptyServer) -> Iterator[CauseEvidence]:
    traces = server.inventory.traces
    if server.offers_none and (traces or server.capture.source_notes.obstacles):
        found = server.with_obstacles(f"{advice.where_they_are(traces)} The server offers none.".lstrip())
        fix = found.fix or _SHIP_OR_SIGN_IN
        if not server.is_declared:
            fix += f" If the server has no code for skills yet, {advice.DECLARE}."
        yield CauseEvidence(found.proof, fix=fix)
