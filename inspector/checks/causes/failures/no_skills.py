"""The table for "why no skills at all?", of a server that did answer."""

import re
from dataclasses import dataclass
from functools import cached_property

from inspector.checks.causes.diagnosis import Sign, Suspect, a_few_of, first_cause, line_with
from inspector.checks.causes.failed_request import NO_SUCH_FILE, FailedRequest
from inspector.checks.causes.failures.explain import explain_failure
from inspector.model import uris
from inspector.model.evidence.capture import EXTENSION, Capture, Handshake
from inspector.model.evidence.client_views import describe, offer_in
from inspector.model.evidence.replies import INVALID_PARAMS, METHOD_NOT_FOUND, Failure
from inspector.model.results.findings import Cause
from inspector.model.text import count, shorten
from inspector.model.values import items, member, string

_BRIDGE = re.compile(r"[\w-]{0,40}(?:proxy|gateway|bridge|mcp-remote|metamcp)[\w-]{0,40}", re.IGNORECASE)
_DECLARE = f'declare capabilities.extensions["{EXTENSION}"], and answer skills/list and skills/get'


@dataclass(frozen=True)
class Absence:
    """What a server shows in place of skills."""

    capture: Capture
    handshake: Handshake

    @property
    def is_declared(self) -> bool:
        return self.handshake.declaration is not None

    @property
    def listing_failure(self) -> Failure | None:
        return self.capture.pages[0].failure

    @property
    def lacks_method(self) -> bool:
        """The 1.x Python SDK, on which many bridges are built, calls an unknown method invalid params."""
        failure = self.listing_failure
        return failure is not None and failure.code in (METHOD_NOT_FOUND, INVALID_PARAMS)

    @property
    def lists_nothing(self) -> bool:
        return self.capture.listed_whole and not self.capture.skills

    @cached_property
    def resources(self) -> list[str]:
        listed = (item for page in self.capture.resource_pages for item in items(page.result, "resources"))
        return [string(item, "uri") or "" for item in listed]

    @cached_property
    def skill_files(self) -> list[str]:
        return [uri for uri in self.resources if uri.endswith(f"/{uris.SKILL_FILE}")]

    @cached_property
    def about_bridge(self) -> str:
        """A sentence on what shows a bridge or a gateway, or nothing."""
        name = string(self.handshake.server_info, "name") or ""
        for place, text in (("The server's name", name), ("The address", self.capture.origin.address)):
            found = _BRIDGE.findall(text[:2000])
            if found:
                return f" {place} has `{found[-1]}` in it."  # a program comes after its folders
        if self.listing_failure:
            return FailedRequest(self.listing_failure, self.capture).about_proxy
        return ""

    def log_says(self, pattern: str) -> str | None:
        about_skills = [line for line in self.capture.stderr.splitlines() if "skill" in line.lower()]
        if self.listing_failure and not self.lacks_method:
            about_skills.append(FailedRequest(self.listing_failure, self.capture).words)
        return line_with(pattern, "\n".join(about_skills))


def explain_no_skills(capture: Capture) -> Cause | None:
    if capture.handshake is None or not capture.pages:
        return None
    failure = capture.pages[-1].failure
    cause = None
    if failure:
        cause = explain_failure(failure, capture)
    return cause or first_cause(NO_SKILLS, Absence(capture, capture.handshake))


def explain_missing_method(capture: Capture, method: str) -> Cause | None:
    if method == "skills/list":
        return explain_no_skills(capture)
    return None


def _offered_to_others(absence: Absence) -> Sign | None:
    if absence.capture.skills:
        return None
    for look in absence.capture.looks:
        offer = offer_in(look)
        if offer and offer.has_skills:
            return Sign(
                f"A second look, as {describe(look)}, was offered {count(len(offer.entries), 'skill')}."
            )
    return None


def _declaration_dropped(absence: Absence) -> Sign | None:
    if absence.is_declared or not absence.capture.skills or absence.capture.pages[-1].failure:
        return None
    if member(absence.handshake.capabilities, "extensions") is not None:
        return None
    listed = count(len(absence.capture.skills), "skill")
    return Sign(
        f"skills/list gives {listed}, and the capabilities have no `extensions`.{absence.about_bridge}"
    )


def _methods_dropped(absence: Absence) -> Sign | None:
    if not absence.is_declared or not absence.lacks_method:
        return None
    refusal = shorten(str(absence.listing_failure), 200).rstrip(".")
    return Sign(f"The extension is declared, and skills/list gives {refusal}.{absence.about_bridge}")


def _extension_dropped(absence: Absence) -> Sign | None:
    if absence.is_declared or not absence.listing_failure or not absence.skill_files:
        return None
    return Sign(
        f"resources/list has {a_few_of(absence.skill_files)}, but there is no declaration, and skills/list"
        f" is refused.{absence.about_bridge}"
    )


def _listing_not_filled(absence: Absence) -> Sign | None:
    if absence.lists_nothing and absence.skill_files:
        return Sign(f"resources/list has {a_few_of(absence.skill_files)}.")
    return None


def _plain_resources(absence: Absence) -> Sign | None:
    alike = [uri for uri in absence.resources if re.search(r"\bskills?(://|/)|/skill\.md$", uri.lower())]
    if not alike or absence.skill_files or absence.capture.skills:
        return None
    lacks = "an entry in skills/list"
    if not absence.is_declared:
        lacks += ", and the server's declaration of the extension"
    return Sign(
        f"resources/list has {a_few_of(alike)}. They lack a URI that ends in /NAME/SKILL.md, {lacks}."
    )


def _sign_in_log(absence: Absence, pattern: str) -> Sign | None:
    words = absence.log_says(pattern)
    if words and not absence.capture.skills:
        return Sign(f"The server wrote {words}.")
    return None


def _skills_rejected(absence: Absence) -> Sign | None:
    return _sign_in_log(
        absence,
        r"frontmatter|yaml|(invalid|malformed) skill|skill\.md.{0,200}(invalid|malformed|must|pars)",
    )


def _folder_missing(absence: Absence) -> Sign | None:
    return _sign_in_log(
        absence,
        rf"{NO_SUCH_FILE}|(dir|directory|folder|path)\b.{{0,200}}(not found|not exist|missing|is empty)"
        r"|no skills? (were )?(found|dir|folder)|\b(loaded|found|discovered) 0 skills",
    )


def _loading_failed(absence: Absence) -> Sign | None:
    return _sign_in_log(
        absence,
        r"\b(failed|unable|could not|cannot) (to )?(load|set ?up|register|read|init|scan)",
    )


def _skills_as_tools(absence: Absence) -> Sign | None:
    tools = (tool for page in absence.capture.tool_pages for tool in items(page.result, "tools"))
    names = [string(tool, "name") or "" for tool in tools]
    pattern = (
        r"(list|get|read|load|search|find|use|activate|fetch)[_-]?skill|skills?[_-]?(list|get|read|load)"
    )
    alike = [name for name in names if re.search(pattern, name, re.IGNORECASE)]
    if alike and absence.listing_failure:
        return Sign(f"tools/list has {a_few_of(alike)}.")
    return None


def _not_deployed(absence: Absence) -> Sign | None:
    source = absence.capture.source
    if source and source.skills and absence.lists_nothing:
        return Sign(f"The source folder has {count(len(source.skills), 'skill')}, and the server lists none.")
    return None


def _gateway_passes_tools(absence: Absence) -> Sign | None:
    if absence.lacks_method and absence.about_bridge and not absence.resources:
        return Sign(f"Neither the extension nor any resource is offered.{absence.about_bridge}")
    return None


_PACKAGE_IT = (
    "Resolve the folder from the server's own file, not from the working directory. See that the build"
    " ships it: `files` in package.json, package data in a wheel, COPY and .dockerignore, git submodules."
)

NO_SKILLS: tuple[Suspect[Absence], ...] = (
    Suspect(
        "offered-to-others",
        "The server has skills, but offers them only to some clients, or only some time after its start",
        "Offer the same skills in both eras, whatever the client's name and capabilities, and finish loading"
        " them before the first answer.",
        _offered_to_others,
    ),
    Suspect(
        "declaration-dropped",
        "The skills extension is not declared, or a gateway or an older SDK drops `extensions` on the way",
        f'Set capabilities.extensions["{EXTENSION}"] to {{}}. If the server already does, connect to it'
        " without the gateway; update whichever of the gateway and the SDK loses it.",
        _declaration_dropped,
    ),
    Suspect(
        "methods-not-routed",
        "The declaration arrives, but skills/list reaches no handler",
        "Register skills/list and skills/get: declaring the extension does not add them, and `params` may"
        " be empty. If the server answers them directly, have the gateway forward methods it does not know.",
        _methods_dropped,
    ),
    Suspect(
        "extension-dropped",
        "Skill files pass as resources, but the extension does not: a bridge may be dropping it",
        "Connect without the bridge or gateway: many, such as mcp-proxy, forward only the capabilities and"
        f" methods that they know. If there is none, {_DECLARE}.",
        _extension_dropped,
    ),
    Suspect(
        "listing-not-filled",
        "The skills are registered as resources, but not with skills/list",
        "Build skills/list from the same skills as the resources, and look for a filter that drops them.",
        _listing_not_filled,
    ),
    Suspect(
        "plain-resources",
        "The server publishes its skills as plain resources, which hosts do not take for skills",
        f"Serve each at skill://NAME/SKILL.md, {_DECLARE} with its frontmatter and each file's digest"
        " and size.",
        _plain_resources,
    ),
    Suspect(
        "skills-rejected",
        "The server found its skills, and rejected them as it loaded them",
        "Mend what its log names. Verifying the skills folder itself shows each fault with its line.",
        _skills_rejected,
    ),
    Suspect(
        "folder-missing", "The server finds no skills where it looks for them", _PACKAGE_IT, _folder_missing
    ),
    Suspect(
        "loading-failed",
        "The server failed to load its skills, and went on without them",
        "Mend what its log names, and have it refuse to start when that fails.",
        _loading_failed,
    ),
    Suspect(
        "skills-as-tools",
        "The server offers its skills through tools, which hosts do not take for skills",
        f"Keep the tools if you like. Also serve the files as resources, {_DECLARE}.",
        _skills_as_tools,
    ),
    Suspect(
        "skills-not-deployed",
        "The running server does not have the skills of the source folder, or hides them from this caller",
        f"{_PACKAGE_IT} If skills depend on the account, connect with credentials.",
        _not_deployed,
    ),
    Suspect(
        "gateway-passes-tools",
        "A gateway or a bridge answers, and may pass on neither resources nor extensions",
        f"Connect to the server behind it directly. If that has no skills either, {_DECLARE}.",
        _gateway_passes_tools,
    ),
)
