"""How the server answers requests for things that it does not have."""

from collections.abc import Iterator

from inspector.checks.context import Catalog
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.checks.schema import is_input_required
from inspector.model.evidence.capture import Probe
from inspector.model.evidence.replies import (
    INVALID_PARAMS,
    LEGACY_RESOURCE_NOT_FOUND,
    METHOD_NOT_FOUND,
    Reply,
)
from inspector.model.results.findings import Finding, Severity
from inspector.model.target import Era
from inspector.model.values import items, string

_PAGINATION = f"{BASE_SPEC}/server/utilities/pagination#error-handling"

WRONG_ERROR_CODE = Rule(
    "wrong-error-code",
    Severity.ERROR,
    "An unknown URI does not give error -32602",
    "Hosts tell a skill that is gone from a server that is broken by this code.",
    "Answer with error -32602, not with another code or an empty result.",
    f"{SKILLS_SPEC}#error-handling",
)
INVENTED_URI_ANSWERED = Rule(
    "invented-uri-answered",
    Severity.NOTE,
    "The server answers for a URI that was made up",
    "That is right for a catalog that is generated on demand, and otherwise a lookup that is too loose.",
    "Answer with error -32602 unless you mean to serve it.",
    f"{SKILLS_SPEC}#error-handling",
)
BAD_CURSOR_ACCEPTED = Rule(
    "bad-cursor-accepted",
    Severity.WARNING,
    "An invalid cursor does not give error -32602",
    "A host whose cursor has expired gets the first page again, and may go round for ever.",
    "Answer with error -32602 for a cursor that you did not issue.",
    _PAGINATION,
)
CURSOR_IGNORED = Rule(
    "cursor-ignored",
    Severity.NOTE,
    "A server with one page does not refuse a cursor",
    "It issues none, so no host will send one. That changes once the listing has pages.",
    "Answer with error -32602 for any cursor.",
    _PAGINATION,
)

_ASKED = {
    Probe.UNKNOWN_SKILL: "an unknown skill",
    Probe.UNKNOWN_FILE: "an unknown file",
    Probe.UNKNOWN_DIRECTORY: "an unknown directory",
    Probe.FILE_AS_DIRECTORY: "a file",
}


def _serves(probe: Probe, reply: Reply) -> bool:
    """Whether the result is a valid answer for the very URI that was made up."""
    uri = reply.params["uri"]
    result = reply.result
    if probe is Probe.UNKNOWN_SKILL:
        return bool(string(result, "skill", "uri") == uri)
    if probe is Probe.UNKNOWN_FILE:
        own = (item for item in items(result, "contents") if string(item, "uri") == uri)
        return any("text" in item or "blob" in item for item in own) or is_input_required(reply)
    return probe is Probe.UNKNOWN_DIRECTORY and bool(items(result, "resources"))


def _outcome(reply: Reply) -> str:
    return str(reply.failure or "a result in place of an error.")


def _probes(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    is_legacy = capture.handshake is not None and capture.handshake.era is Era.LEGACY
    for probe, reply in capture.probes.items():
        code = reply.error_code
        if code == INVALID_PARAMS or (reply.failure and not reply.failure.answered):
            continue
        if is_input_required(reply) and probe is not Probe.UNKNOWN_FILE:
            continue  # it has a rule of its own, and does not show what the server would answer
        if probe is Probe.BAD_CURSOR:
            rule = CURSOR_IGNORED
            if len(capture.pages) > 1:
                rule = BAD_CURSOR_ACCEPTED
            yield rule.finding(f"skills/list with a made-up cursor gave {_outcome(reply)}", reply=reply)
            continue
        is_missing = any(other.error_code == METHOD_NOT_FOUND for other in catalog.replies[reply.method])
        if (code == METHOD_NOT_FOUND and is_missing) or (is_legacy and code == LEGACY_RESOURCE_NOT_FOUND):
            continue
        if _serves(probe, reply):
            yield INVENTED_URI_ANSWERED.finding(
                f"{reply.method} answered for {reply.params['uri']}.", reply=reply
            )
        else:
            yield WRONG_ERROR_CODE.finding(
                f"{reply.method} for {_ASKED[probe]} gave {_outcome(reply)}", reply=reply
            )


SKILL_CHECKS = ()
SERVER_CHECKS = (_probes,)
