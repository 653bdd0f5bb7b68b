"""Checks how a server declares the skills extension, and recognises its earlier drafts."""

from collections.abc import Iterator

from inspector.checks.causes.failures.no_skills import explain_no_skills
from inspector.checks.causes.inventory.advice import fastmcp_step, is_fastmcp_proxy
from inspector.checks.causes.inventory.traces import Inventory
from inspector.checks.context import Catalog
from inspector.checks.rule import NEGOTIATION_SPEC, SKILLS_SPEC, Rule
from inspector.checks.schema import DECLARATION
from inspector.model.evidence.capture import EXTENSION, MODERN_REVISION, Capture, DraftShape, Handshake
from inspector.model.evidence.replies import METHOD_NOT_FOUND
from inspector.model.results.findings import Finding, Severity
from inspector.model.settings.target import Era
from inspector.model.text import count
from inspector.model.values import Json, member, show_value

_DECLARE = f'Set capabilities.extensions["{EXTENSION}"] to {{}}, or to {{"directoryRead": true}}.'
_NO_SKILLS = "Current hosts will see no skills."

DECLARATION_MISSING = Rule(
    "declaration-missing",
    Severity.ERROR,
    "Server lists skills but does not declare the skills extension",
    "Hosts call skills/list only if the server's capabilities declare the extension.",
    _DECLARE,
    NEGOTIATION_SPEC,
)
DECLARATION_MALFORMED = Rule(
    "declaration-malformed",
    Severity.ERROR,
    "Skills extension declaration is malformed",
    "It must be an object, with an optional boolean `directoryRead`."
    " Hosts ignore any other value or reject the server, and never see a nested setting.",
    _DECLARE,
    NEGOTIATION_SPEC,
)
DRAFT_SERVER = Rule(
    "draft-server",
    Severity.ERROR,
    "Server implements an outdated draft of the skills extension",
    "Current hosts look only for the final declaration, methods and entries, so they see no skills.",
    "Declare the extension, and implement skills/list and skills/get with the digest and size of each file.",
    NEGOTIATION_SPEC,
)
RESOURCES_NOT_DECLARED = Rule(
    "resources-not-declared",
    Severity.ERROR,
    "Server does not declare the `resources` capability",
    "Skill files are read with resources/read, which clients refuse to send without it.",
    "Add `resources: {}` to the capabilities.",
    NEGOTIATION_SPEC,
)
METHOD_MISSING = Rule(
    "method-missing",
    Severity.ERROR,
    "Server does not implement a required method",
    "The extension requires skills/list, skills/get and the resource methods. `directoryRead` adds one more.",
    "Implement the method. Only directory reads are optional: to skip them, leave out `directoryRead`.",
    NEGOTIATION_SPEC,
)
LEGACY_ERA_ONLY = Rule(
    "legacy-era-only",
    Severity.WARNING,
    "Server supports only an older protocol version",
    f"The extension is specified for protocol {MODERN_REVISION}, and some hosts, such as the Copilot"
    " runtime and FastMCP, load skills only with that version.",
    f"Update the server's SDK to one that supports protocol {MODERN_REVISION}.",
    f"{SKILLS_SPEC}#protocol-revision",
)

_DRAFT_NAMES = {
    DraftShape.INDEX: "the draft that published skill://index.json",
    DraftShape.FASTMCP: "FastMCP 3's draft, with a _manifest resource in each skill",
}
# The official conformance suite fails a declaration that has any of these keys.
_WRAPPER_KEYS = ("config", "id", "specVersion", "stability")
_REQUIRED = ("skills/list", "skills/get", "resources/list", "resources/read", "resources/directory/read")


def _misplaced_declaration(handshake: Handshake) -> str | None:
    """Return the capability path at which a draft server declares skills, if there is one."""
    places = (
        ("experimental", EXTENSION),
        ("experimental", "skills"),
        ("extensions", "skills"),
        (EXTENSION,),
        ("skills",),
    )
    return next((".".join(at) for at in places if member(handshake.capabilities, *at) is not None), None)


def offers_skills(capture: Capture) -> bool:
    """Return whether the server offers skills in any form, including a draft or a wrong declaration."""
    capture = capture.without_loose_skills()
    handshake = capture.handshake
    if handshake and (handshake.declaration is not None or _misplaced_declaration(handshake)):
        return True
    return bool(capture.draft) or any(member(page.result, "skills") is not None for page in capture.pages)


def check_declaration(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    handshake = capture.handshake
    if handshake is None or not offers_skills(capture):
        return
    reply = handshake.reply
    declared = handshake.declaration

    if capture.draft:
        message = f"The server follows {_DRAFT_NAMES[capture.draft.shape]}. {_NO_SKILLS}"
        inventory = Inventory(capture)
        cause = explain_no_skills(capture) if is_fastmcp_proxy(inventory) else None
        if cause:
            message = f"The skills arrive only as resources, as in a draft. {_NO_SKILLS}"
        fix = fastmcp_step(inventory)
        if isinstance(declared, dict):
            fix = "Implement skills/list and skills/get, with the digest and size of each file."
        yield DRAFT_SERVER.finding(message, cause=cause, fix=fix, reply=capture.draft.reads[0].reply)
        return
    if not isinstance(handshake.capabilities, dict):
        return  # the result is reported as malformed
    place = _misplaced_declaration(handshake)
    if declared is None and place:
        message = f"The server follows a draft that declared skills under capabilities.{place}. {_NO_SKILLS}"
        yield DRAFT_SERVER.finding(message, fix=_DECLARE, reply=reply)
    elif declared is None:
        yield DECLARATION_MISSING.finding(
            f"skills/list works, but the extension is not declared. {_NO_SKILLS}",
            cause=explain_no_skills(capture),
            reply=reply,
        )
    elif not isinstance(declared, dict):
        value = show_value(declared)
        message = f"The declaration is {value}, as in an early draft, and not an object. {_NO_SKILLS}"
        yield DECLARATION_MALFORMED.finding(message, reply=reply)
    else:
        for fault in DECLARATION.faults(declared):
            yield DECLARATION_MALFORMED.finding(f"In the declaration, {fault}.", reply=reply)
        wrappers = [key for key in declared if key in _WRAPPER_KEYS or _hides_setting(declared, key)]
        if wrappers:
            message = (
                f"The declaration has the wrapper key {show_value(wrappers[0])}."
                " Settings such as `directoryRead` belong directly under the extension's name."
            )
            yield DECLARATION_MALFORMED.finding(message, reply=reply, about="wrapper")

    if not isinstance(member(handshake.capabilities, "resources"), dict):
        yield RESOURCES_NOT_DECLARED.finding("The capabilities have no `resources` object.", reply=reply)
    if handshake.era is Era.LEGACY and not handshake.era_was_chosen:
        message = f"The connection fell back to protocol {handshake.revision}."
        if any(not each.failure for each in handshake.refused):
            message += f" server/discover does not list {MODERN_REVISION} in `supportedVersions`."
        yield LEGACY_ERA_ONLY.finding(message, reply=reply)


def _hides_setting(declared: dict[str, Json], key: str) -> bool:
    return "directoryRead" not in declared and member(declared, key, "directoryRead") is not None


def check_draft_without_sizes(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    rows = sum(len(skill.entry.rows) for skill in capture.skills)
    has_size = any("size" in row.raw for skill in capture.skills for row in skill.entry.rows)
    if rows and not has_size and not capture.draft:
        message = f"No file has a size ({rows:,} listed), as in an early draft. {_NO_SKILLS}"
        yield DRAFT_SERVER.finding(message, fix="Add `size`, the number of bytes, to each file.", count=rows)


def check_required_methods(catalog: Catalog) -> Iterator[Finding]:
    if catalog.capture.draft or not offers_skills(catalog.capture):
        return
    for method in _REQUIRED:
        missing = [reply for reply in catalog.replies[method] if reply.error_code == METHOD_NOT_FOUND]
        if missing:
            message = f"{method} returns {missing[0].failure} ({count(len(missing), 'request')})."
            cause = explain_no_skills(catalog.capture) if method == "skills/list" else None
            yield METHOD_MISSING.finding(message, cause=cause, count=len(missing), reply=missing[0])
