"""Why a server that responds offers no skills."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause, first_cause
from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest, a_few_of, quote_line
from inspector.checks.causes.failures.explain import explain_failure
from inspector.checks.causes.read_stats import uris_in
from inspector.model import uris
from inspector.model.evidence.capture import EXTENSION, Capture, Handshake
from inspector.model.evidence.client_views import describe, offer_in
from inspector.model.evidence.replies import INVALID_PARAMS, METHOD_NOT_FOUND, Failure
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten
from inspector.model.values import items, member, string

_BRIDGE = re.compile(r"[\w-]{0,40}(?:proxy|gateway|bridge|mcp-remote|metamcp)[\w-]{0,40}", re.IGNORECASE)
_DECLARE = f'declare capabilities.extensions["{EXTENSION}"], and implement skills/list and skills/get'
_FIX_PACKAGE = (
    "Resolve the folder relative to the server's own file, not the working directory. Check that the build"
    " ships it: `files` in package.json, package data in a wheel, COPY and .dockerignore, git submodules."
)


@dataclass(frozen=True)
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
    def lists_nothing(self) -> bool:
        return self.capture.listed_whole and not self.capture.skills

    @cached_property
    def resources(self) -> list[str]:
        return uris_in(self.capture.resource_pages)

    @cached_property
    def skill_files(self) -> list[str]:
        return [uri for uri in self.resources if uri.endswith(f"/{uris.SKILL_FILE}")]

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

    def match_log(self, pattern: str) -> Iterator[CauseEvidence]:
        """If the server lists no skills, yield a matching line of its log or its skills/list error."""
        about_skills = [line for line in self.capture.stderr.splitlines() if "skill" in line.lower()]
        if self.listing_failure and not self.is_method_missing:
            about_skills.append(FailedRequest(self.listing_failure, self.capture).error_text)
        if not self.capture.skills and (quote := quote_line(pattern, "\n".join(about_skills))):
            yield CauseEvidence(f"The server wrote {quote}.")


CAUSES = CauseTable(FailureCause[EmptyServer])


def explain_no_skills(capture: Capture) -> Cause | None:
    if capture.handshake is None or not capture.pages:
        return None
    failure = capture.pages[-1].failure
    if failure and (cause := explain_failure(failure, capture)):
        return cause
    return first_cause(CAUSES, EmptyServer(capture, capture.handshake))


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
    "Skill files arrive as resources, but the extension is missing: a bridge may be dropping it",
    "Connect without the bridge or gateway: many, such as mcp-proxy, forward only the capabilities and"
    f" methods that they know. If there is none, {_DECLARE}.",
)
def _extension_dropped(server: EmptyServer) -> Iterator[CauseEvidence]:
    if not server.is_declared and server.listing_failure and server.skill_files:
        yield CauseEvidence(
            f"resources/list has {a_few_of(server.skill_files)}, but there is no declaration, and skills/list"
            f" is refused.{server.bridge_note}"
        )


@CAUSES.define(
    "listing-not-filled",
    "The skills are registered as resources, but not with skills/list",
    "Build skills/list from the same skills as the resources, and look for a filter that drops them.",
)
def _listing_not_filled(server: EmptyServer) -> Iterator[CauseEvidence]:
    if server.lists_nothing and server.skill_files:
        yield CauseEvidence(f"resources/list has {a_few_of(server.skill_files)}.")


@CAUSES.define(
    "plain-resources",
    "The server publishes its skills as plain resources, which hosts do not recognise as skills",
    f"Serve each at skill://NAME/SKILL.md, {_DECLARE} with its frontmatter and each file's digest and size.",
)
def _plain_resources(server: EmptyServer) -> Iterator[CauseEvidence]:
    similar = [uri for uri in server.resources if re.search(r"\bskills?(://|/)|/skill\.md$", uri.lower())]
    if similar and not server.skill_files and not server.capture.skills:
        needs = "a URI that ends in /NAME/SKILL.md, and an entry in skills/list"
        if not server.is_declared:
            needs += ". The server must also declare the extension"
        yield CauseEvidence(f"resources/list has {a_few_of(similar)}. Each needs {needs}.")


@CAUSES.define(
    "skills-rejected",
    "The server found its skills, but rejected them while loading",
    "Fix the errors in its log. Verify the skills folder itself to see each problem with its line number.",
)
def _skills_rejected(server: EmptyServer) -> Iterator[CauseEvidence]:
    pattern = r"frontmatter|yaml|(invalid|malformed) skill|skill\.md.{0,200}(invalid|malformed|must|pars)"
    return server.match_log(pattern)


@CAUSES.define("folder-missing", "The server finds no skills where it looks for them", _FIX_PACKAGE)
def _folder_missing(server: EmptyServer) -> Iterator[CauseEvidence]:
    return server.match_log(
        rf"{NO_SUCH_FILE}|(dir|directory|folder|path)\b.{{0,200}}(not found|not exist|missing|is empty)"
        r"|no skills? (were )?(found|dir|folder)|\b(loaded|found|discovered) 0 skills"
    )


@CAUSES.define(
    "loading-failed",
    "The server failed to load its skills, and continued without them",
    "Fix the errors in its log, and make it refuse to start when loading fails.",
)
def _loading_failed(server: EmptyServer) -> Iterator[CauseEvidence]:
    pattern = r"\b(failed|unable|could not|cannot) (to )?(load|set ?up|register|read|init|scan)"
    return server.match_log(pattern)


@CAUSES.define(
    "skills-as-tools",
    "The server offers its skills through tools, which hosts do not recognise as skills",
    f"Keep the tools if you like. Also serve the files as resources, {_DECLARE}.",
)
def _skills_as_tools(server: EmptyServer) -> Iterator[CauseEvidence]:
    tools = (tool for page in server.capture.tool_pages for tool in items(page.result, "tools"))
    names = [string(tool, "name") or "" for tool in tools]
    skill = r"(list|get|read|load|search|find|use|activate|fetch)[_-]?skill|skills?[_-]?(list|get|read|load)"
    similar = [name for name in names if re.search(skill, name, re.IGNORECASE)]
    if similar and server.listing_failure:
        yield CauseEvidence(f"tools/list has {a_few_of(similar)}.")


@CAUSES.define(
    "skills-not-deployed",
    "The running server does not have the skills of the source folder, or hides them from this caller",
    f"{_FIX_PACKAGE} If skills depend on the account, connect with credentials.",
)
def _skills_not_deployed(server: EmptyServer) -> Iterator[CauseEvidence]:
    source = server.capture.source
    if source and source.skills and server.lists_nothing:
        yield CauseEvidence(
            f"The source folder has {count(len(source.skills), 'skill')}, and the server lists none."
        )


@CAUSES.define(
    "gateway-passes-tools",
    "A gateway or bridge responds, and may not forward resources or extensions",
    f"Connect to the server behind it directly. If that has no skills either, {_DECLARE}.",
)
def _gateway_passes_tools(server: EmptyServer) -> Iterator[CauseEvidence]:
    if server.is_method_missing and server.bridge_note and not server.resources:
        yield CauseEvidence(f"Neither the extension nor any resource is offered.{server.bridge_note}")
