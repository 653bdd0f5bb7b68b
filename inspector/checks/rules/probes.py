"""Checks how the server answers requests for things that do not exist."""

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
from inspector.model.settings.target import Era
from inspector.model.values import items, string

_PAGINATION = f"{BASE_SPEC}/server/utilities/pagination#error-handling"

WRONG_ERROR_CODE = Rule(
    "wrong-error-code",
    Severity.ERROR,
    "Unknown URI does not return error -32602",
    "Hosts use this code to distinguish a removed skill from a broken server.",
    "Return error -32602, not another code or an empty result.",
    f"{SKILLS_SPEC}#error-handling",
)
INVENTED_URI_ANSWERED = Rule(
    "invented-uri-answered",
    Severity.NOTE,
    "Server returns a result for a made-up URI",
    "This is correct if skills are generated on demand. Otherwise, the server matches URIs too loosely.",
    "Return error -32602 unless you mean to serve it.",
    f"{SKILLS_SPEC}#error-handling",
)
BAD_CURSOR_ACCEPTED = Rule(
    "bad-cursor-accepted",
    Severity.WARNING,
    "Invalid cursor does not return error -32602",
    "A host whose cursor has expired gets the first page again, and may loop forever.",
    "Return error -32602 for a cursor that you did not issue.",
    _PAGINATION,
)
CURSOR_IGNORED = Rule(
    "cursor-ignored",
    Severity.NOTE,
    "skills/list does not reject an invalid cursor (it has only one page)",
    "The server issues no cursors, so no host will send one. This matters once the listing has more pages.",
    "Return error -32602 for any cursor.",
    _PAGINATION,
)

_REQUESTED = {
    Probe.UNKNOWN_SKILL: "an unknown skill",
    Probe.UNKNOWN_FILE: "an unknown file",
    Probe.UNKNOWN_DIRECTORY: "an unknown directory",
    Probe.FILE_AS_DIRECTORY: "a file",
}


def _serves(probe: Probe, reply: Reply) -> bool:
    """Return whether the result is a valid answer for exactly the made-up URI."""
    uri = reply.params["uri"]
    result = reply.result
    if probe is Probe.UNKNOWN_SKILL:
        return bool(string(result, "skill", "uri") == uri)
    if probe is Probe.UNKNOWN_FILE:
        own = (item for item in items(result, "contents") if string(item, "uri") == uri)
        return any("text" in item or "blob" in item for item in own) or is_input_required(reply)
    return probe is Probe.UNKNOWN_DIRECTORY and bool(items(result, "resources"))


def _outcome(reply: Reply) -> str:
    return str(reply.failure or "a result instead of an error.")


def check_probes(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    is_legacy = capture.handshake is not None and capture.handshake.era is Era.LEGACY
    for probe, reply in capture.probes.items():
        code = reply.error_code
        if code == INVALID_PARAMS or (reply.failure and not reply.failure.answered):
            continue
        if is_input_required(reply) and probe is not Probe.UNKNOWN_FILE:
            continue  # another rule reports it, and it does not show the server's real answer
        if probe is Probe.BAD_CURSOR:
            rule = BAD_CURSOR_ACCEPTED if len(capture.pages) > 1 else CURSOR_IGNORED
            yield rule.finding(f"skills/list with a made-up cursor returned {_outcome(reply)}", reply=reply)
            continue
        is_missing = any(other.error_code == METHOD_NOT_FOUND for other in catalog.replies[reply.method])
        if (code == METHOD_NOT_FOUND and is_missing) or (is_legacy and code == LEGACY_RESOURCE_NOT_FOUND):
            continue
        if _serves(probe, reply):
            yield INVENTED_URI_ANSWERED.finding(
                f"{reply.method} returned a result for {reply.params['uri']}.", reply=reply
            )
        else:
            yield WRONG_ERROR_CODE.finding(
                f"{reply.method} for {_REQUESTED[probe]} returned {_outcome(reply)}", reply=reply
            )
