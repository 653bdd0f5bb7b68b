"""Checks results against the official schema. Each kind of problem is reported once for each method."""

import re
from collections.abc import Iterator

from inspector.checks import schema
from inspector.checks.causes.wrong_shape import explain_fault, fix_for_fault
from inspector.checks.context import Catalog
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.checks.rules.declaration import offers_skills
from inspector.checks.schema import SchemaFault
from inspector.model.evidence.capture import EXTENSION
from inspector.model.evidence.replies import Reply
from inspector.model.results.findings import Finding, Severity
from inspector.model.settings.target import Era
from inspector.model.text import count
from inspector.model.values import items, member, show_value, string, whole_number

_HINTS_FIX = 'Add `ttlMs`, an integer from 0 up, and `cacheScope`, "public" or "private".'

RESULT_MALFORMED = Rule(
    "result-malformed",
    Severity.ERROR,
    "Result does not match the MCP schema",
    "Clients discard a result that fails validation, even for a null in an optional field.",
    "Send the field with the type that the schema requires.",
    f"{SKILLS_SPEC}#listing-skills",
)
DISCOVERY_MALFORMED = Rule(
    "discovery-malformed",
    Severity.ERROR,
    "server/discover returned a malformed result",
    "Clients then fall back to the older protocol, on which some hosts do not ask for skills.",
    "Answer with `supportedVersions`, an array of strings, and `capabilities`, an object. Send no null.",
    f"{BASE_SPEC}/server/discover#discoverresult",
)
RESULT_TYPE_MISSING = Rule(
    "result-type-missing",
    Severity.ERROR,
    "`resultType` is missing or invalid",
    'In protocol 2026-07-28, every result must say that it is "complete".',
    'Add `resultType: "complete"`.',
    f"{BASE_SPEC}/basic#resulttype",
)
INPUT_NOT_ALLOWED = Rule(
    "input-required-not-allowed",
    Severity.ERROR,
    "Server asks for user input in a method that does not allow it",
    "Only resources/read, prompts/get and tools/call may ask for input. Elsewhere the Python SDK fails.",
    'Answer the first request with the full result and `resultType: "complete"`.',
    f"{BASE_SPEC}/basic/patterns/mrtr#supported-requests",
)
CACHE_HINTS_MISSING = Rule(
    "cache-hints-missing",
    Severity.ERROR,
    "`ttlMs` or `cacheScope` is missing or invalid",
    "Protocol 2026-07-28 requires both, and the official clients reject a result without them.",
    _HINTS_FIX,
    f"{BASE_SPEC}/server/utilities/caching#cacheable-results",
)
DIRECTORY_HINTS_MISSING = Rule(
    "directory-hints-missing",
    Severity.ERROR,
    "resources/directory/read has no valid `ttlMs` or `cacheScope`",
    "Protocol 2026-07-28 requires both, and the TypeScript SDK rejects a result without them.",
    _HINTS_FIX,
    f"{SKILLS_SPEC}#reading-directories",
)
VALUE_REFUSED = Rule(
    "value-refused",
    Severity.WARNING,
    "Some hosts reject this number or date format",
    "Some hosts validate a field more strictly than the schema does, and discard the whole result.",
    "Write the value in its most usual form.",
    f"{BASE_SPEC}/basic#json-schema-usage",
)

_DIRECTORY_READ = "resources/directory/read"
_DECLARATION = ("capabilities", "extensions", EXTENSION)
_MOST_SHOWN = 3
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def check_results(catalog: Catalog) -> Iterator[Finding]:
    handshake = catalog.capture.handshake
    if handshake is None:
        return
    has_skills = offers_skills(catalog.capture)
    for method, shape in schema.RESULTS[handshake.era].items():
        replies = catalog.replies[method]
        if has_skills and method != "resources/read" and (asking := [*filter(schema.needed_input, replies)]):
            share = f"{len(asking):,} of {count(len(replies), 'request')}"
            message = f"{method} answered `input_required` ({share})."
            yield INPUT_NOT_ALLOWED.finding(message, count=len(asking), reply=asking[0], about=method)
        complete = [reply for reply in replies if not reply.failure and not schema.is_input_required(reply)]
        for finding in _schema_findings(method, shape, complete, handshake.era):
            if has_skills or finding.rule == DISCOVERY_MALFORMED.name:
                yield finding


def _schema_findings(method: str, shape: schema.Shape, replies: list[Reply], era: Era) -> Iterator[Finding]:
    # The faults, grouped by their rule and `about`, and then by the index of their reply.
    groups: dict[tuple[Rule, str], dict[int, list[SchemaFault]]] = {}
    for index, reply in enumerate(replies):
        for fault in shape.faults(reply.result):
            if not _has_its_own_rule(reply, fault):
                groups.setdefault(_kind_of(method, fault, era), {}).setdefault(index, []).append(fault)
    for (rule, about), by_reply in groups.items():
        first = min(by_reply)
        shown = "; ".join(map(str, by_reply[first][:_MOST_SHOWN]))
        message = f"{method}: {shown} ({len(by_reply):,} of {count(len(replies), 'result')})."
        result = replies[first].result
        faults = by_reply[first][:_MOST_SHOWN]
        causes = [explain_fault(shape, result, fault) for fault in faults]
        fixes = [cause.fix for cause in causes if cause]
        if not all(causes):
            unexplained = faults[causes.index(None)]
            fixes.append((rule is RESULT_MALFORMED and fix_for_fault(shape, result, unexplained)) or rule.fix)
        fix = " ".join(dict.fromkeys(fixes))
        yield rule.finding(
            message, cause=causes[0], fix=fix, count=len(by_reply), reply=replies[first], about=about
        )


def _kind_of(method: str, fault: SchemaFault, era: Era) -> tuple[Rule, str]:
    """Return the rule for a fault, and the `about` that separates it from the rule's other findings."""
    if era is Era.MODERN and fault.path == ("resultType",):
        return RESULT_TYPE_MISSING, ""
    if era is Era.MODERN and fault.path in (("ttlMs",), ("cacheScope",)):
        if method == _DIRECTORY_READ:
            return DIRECTORY_HINTS_MISSING, ""
        return CACHE_HINTS_MISSING, ""
    if method == "server/discover":
        return DISCOVERY_MALFORMED, ""
    names = [step for step in fault.path if isinstance(step, str)]
    return RESULT_MALFORMED, f"{method} {'.'.join(names[:2])}"


def _has_its_own_rule(reply: Reply, fault: SchemaFault) -> bool:
    path = fault.path
    if path == ("nextCursor",):
        return fault.found is not None  # another rule reports that paging stopped
    if path[:3] == _DECLARATION or path in (_DECLARATION[:2], ("capabilities", "resources")):
        return True
    if reply.method == _DIRECTORY_READ:
        return len(path) > 1 and path[2:] in ((), ("uri",), ("name",))
    if reply.method == "resources/read":
        leaves_no_bytes = path[:1] in ((), ("contents",)) and path[2:] in ((), ("uri",), ("text",))
        return leaves_no_bytes and len(items(reply.result, "contents")) <= 1
    return False


def check_get_entries(catalog: Catalog) -> Iterator[Finding]:
    """Check the `_meta` from `skills/get`, which may differ from the listing. Other rules check the rest."""
    faulty = []
    for skill in catalog.capture.skills:
        entry = member(skill.fresh and skill.fresh.result, "skill")
        if _has_bad_meta(entry) and not _has_bad_meta(skill.entry.raw):
            faulty.append((skill.fresh, entry))
    if faulty:
        reply, entry = faulty[0]
        fault = SchemaFault(("skill", "_meta"), entry["_meta"], "an object")
        message = f"skills/get: {fault} ({count(len(faulty), 'result')})."
        yield RESULT_MALFORMED.finding(
            message, count=len(faulty), reply=reply, about="skills/get skill._meta"
        )


def _has_bad_meta(entry: object) -> bool:
    return isinstance(entry, dict) and not isinstance(entry.get("_meta", {}), dict)


def check_supported_versions(catalog: Catalog) -> Iterator[Finding]:
    for reply in catalog.replies["server/discover"]:
        if member(reply.result, "supportedVersions") == []:
            yield DISCOVERY_MALFORMED.finding("`supportedVersions` is empty.", reply=reply)


def check_decimal_sizes(catalog: Catalog) -> Iterator[Finding]:
    found = []
    for skill in catalog.capture.skills:
        copies = [(skill.listed_in, skill.entry.raw)]
        if skill.fresh and member(skill.fresh.result, "skill") is not skill.entry.raw:
            copies.append((skill.fresh, member(skill.fresh.result, "skill")))
        for reply, entry in copies:
            for row in items(entry, "resources"):
                size = member(row, "size")
                if isinstance(size, float) and whole_number(size) is not None:
                    found.append((reply, size))
    if found:
        reply, size = found[0]
        yield VALUE_REFUSED.finding(
            f"A size is written as {size} ({count(len(found), 'file')}). fast-agent rejects the result.",
            fix="Write each size as an integer, with no decimal point.",
            count=len(found),
            reply=reply,
            about="size",
        )


def check_lifetimes(catalog: Catalog) -> Iterator[Finding]:
    for method, replies in catalog.replies.items():
        if method == "server/discover":
            continue  # the TypeScript SDK ignores its cache hints
        most = schema.MAX_SAFE_INTEGER
        found = [reply for reply in replies if (whole_number(member(reply.result, "ttlMs")) or 0) > most]
        if found:
            yield VALUE_REFUSED.finding(
                f"{method}: `ttlMs` is over {most:,}. The TypeScript SDK rejects the result.",
                fix="Use a shorter lifetime, such as 86400000 for a day.",
                count=len(found),
                reply=found[0],
                about=f"{method} ttlMs",
            )


def check_timestamps(catalog: Catalog) -> Iterator[Finding]:
    for method in ("resources/list", _DIRECTORY_READ):
        found = []
        for reply in catalog.replies[method]:
            for resource in items(reply.result, "resources"):
                time = string(resource, "annotations", "lastModified")
                if time is not None and not _TIMESTAMP.fullmatch(time):
                    found.append((reply, time))
        if found:
            reply, time = found[0]
            yield VALUE_REFUSED.finding(
                f"{method}: `lastModified` is {show_value(time)}. The TypeScript SDK rejects the result.",
                fix="Write a date, a time and a zone, as in `2026-01-12T15:00:58Z`.",
                count=len(found),
                reply=reply,
                about=f"{method} lastModified",
            )
