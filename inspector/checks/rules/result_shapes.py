"""Each result against the table of shapes. A fault is said once for its method, under the nearest rule."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from inspector.checks import schema
from inspector.checks.context import Catalog
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.checks.rules.declaration import offers_skills
from inspector.checks.schema import SchemaFault
from inspector.model.evidence.capture import EXTENSION
from inspector.model.evidence.replies import Reply
from inspector.model.results.findings import Finding, Severity
from inspector.model.target import Era
from inspector.model.text import count
from inspector.model.values import items, member, show_value, string, whole_number

_HINTS_FIX = 'Add `ttlMs`, an integer from 0 up, and `cacheScope`, "public" or "private".'

RESULT_MALFORMED = Rule(
    "result-malformed",
    Severity.ERROR,
    "A result does not have the shape of its method",
    "Clients validate results and throw away one that does not fit, even over a null in an optional field.",
    "Give the field its type. Leave out an optional field that has no value, and never send null.",
    f"{SKILLS_SPEC}#listing-skills",
)
DISCOVERY_MALFORMED = Rule(
    "discovery-malformed",
    Severity.ERROR,
    "The result of server/discover is malformed",
    "Clients then fall back to the legacy era, on which some hosts do not ask for skills.",
    "Answer with `supportedVersions`, an array of strings, and `capabilities`, an object. Send no null.",
    f"{BASE_SPEC}/server/discover#discoverresult",
)
RESULT_TYPE_MISSING = Rule(
    "result-type-missing",
    Severity.ERROR,
    "A result lacks its resultType",
    'On 2026-07-28 every result must say that it is "complete".',
    'Add `resultType: "complete"`.',
    f"{BASE_SPEC}/basic#resulttype",
)
INPUT_NOT_ALLOWED = Rule(
    "input-required-not-allowed",
    Severity.ERROR,
    "The server answers input_required where that is not allowed",
    "Only resources/read, prompts/get and tools/call may ask for input. Elsewhere the Python SDK raises.",
    'Answer the first request with the full result and `resultType: "complete"`.',
    f"{BASE_SPEC}/basic/patterns/mrtr#supported-requests",
)
CACHE_HINTS_MISSING = Rule(
    "cache-hints-missing",
    Severity.ERROR,
    "A result lacks a valid ttlMs or cacheScope",
    "On 2026-07-28 both are required, and the official clients refuse a result without them.",
    _HINTS_FIX,
    f"{BASE_SPEC}/server/utilities/caching#cacheable-results",
)
DIRECTORY_HINTS_MISSING = Rule(
    "directory-hints-missing",
    Severity.ERROR,
    "A directory read lacks a valid ttlMs or cacheScope",
    "The schema requires both on 2026-07-28, and the TypeScript SDK refuses a result without them.",
    _HINTS_FIX,
    f"{SKILLS_SPEC}#reading-directories",
)
VALUE_REFUSED = Rule(
    "value-refused",
    Severity.WARNING,
    "A value fits the schema, but a reader refuses it",
    "Readers validate some fields more narrowly than the schema, and throw away the whole result.",
    "Write the value in its most usual form.",
    f"{BASE_SPEC}/basic#json-schema-usage",
)

_DIRECTORY_READ = "resources/directory/read"
_DECLARATION = ("capabilities", "extensions", EXTENSION)
_MOST_SHOWN = 3
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


@dataclass
class _FaultGroup:
    """The results of one method that have the same kind of fault."""

    first: Reply
    faults: list[SchemaFault]  # of the first
    size: int = 0


def _results(catalog: Catalog) -> Iterator[Finding]:
    handshake = catalog.capture.handshake
    if handshake is None:
        return
    has_skills = offers_skills(catalog.capture)
    for method, shape in schema.results(handshake.era, with_entries=False).items():
        replies = catalog.replies[method]
        asking = [reply for reply in replies if schema.needed_input(reply)]
        if asking and has_skills and method != "resources/read":
            share = f"{len(asking):,} of {count(len(replies), 'request')}"
            message = f"{method} answered `input_required` ({share})."
            yield INPUT_NOT_ALLOWED.finding(message, count=len(asking), reply=asking[0], about=method)
        for finding in _of_method(method, shape, _complete(replies), handshake.era):
            if has_skills or finding.rule == DISCOVERY_MALFORMED.name:
                yield finding


def _complete(replies: list[Reply]) -> list[Reply]:
    return [reply for reply in replies if not reply.failure and not schema.is_input_required(reply)]


def _of_method(method: str, shape: schema.Shape, replies: list[Reply], era: Era) -> Iterator[Finding]:
    groups: dict[tuple[Rule, str], _FaultGroup] = {}
    for reply in replies:
        faults = shape.faults(reply.result)
        if not faults:
            continue
        by_kind: dict[tuple[Rule, str], list[SchemaFault]] = {}
        for fault in faults:
            if not _has_its_own_rule(reply, fault):
                by_kind.setdefault(_kind_of(method, fault, era), []).append(fault)
        for kind, own in by_kind.items():
            groups.setdefault(kind, _FaultGroup(reply, own)).size += 1
    for (rule, about), group in groups.items():
        shown = "; ".join(map(str, group.faults[:_MOST_SHOWN]))
        message = f"{method}: {shown} ({group.size:,} of {count(len(replies), 'result')})."
        yield rule.finding(message, count=group.size, reply=group.first, about=about)


def _kind_of(method: str, fault: SchemaFault, era: Era) -> tuple[Rule, str]:
    """The rule, and what tells this fault from the rule's others."""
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
        return fault.found is not None  # it broke off the pages
    if path[:3] == _DECLARATION or path in (_DECLARATION[:2], ("capabilities", "resources")):
        return True
    if reply.method == _DIRECTORY_READ:
        return len(path) > 1 and path[2:] in ((), ("uri",), ("name",))
    if reply.method == "resources/read":
        leaves_no_bytes = path[:1] in ((), ("contents",)) and path[2:] in ((), ("uri",), ("text",))
        return leaves_no_bytes and len(items(reply.result, "contents")) <= 1
    return False


def _fresh_entries(catalog: Catalog) -> Iterator[Finding]:
    """What `skills/get` may vary from the listing. The rest of an entry is judged with its skill."""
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


def _no_versions(catalog: Catalog) -> Iterator[Finding]:
    for reply in catalog.replies["server/discover"]:
        if member(reply.result, "supportedVersions") == []:
            yield DISCOVERY_MALFORMED.finding("`supportedVersions` is empty.", reply=reply)


def _sizes_with_a_point(catalog: Catalog) -> Iterator[Finding]:
    found = []
    for skill in catalog.capture.skills:
        accounts = [(skill.listed_in, skill.entry.raw)]
        if skill.fresh and member(skill.fresh.result, "skill") is not skill.entry.raw:
            accounts.append((skill.fresh, member(skill.fresh.result, "skill")))
        for reply, entry in accounts:
            for row in items(entry, "resources"):
                size = member(row, "size")
                if isinstance(size, float) and whole_number(size) is not None:
                    found.append((reply, size))
    if found:
        reply, size = found[0]
        yield VALUE_REFUSED.finding(
            f"A size is written as {size} ({count(len(found), 'row')}). fast-agent refuses the result.",
            fix="Write each size as an integer, with no decimal point.",
            count=len(found),
            reply=reply,
            about="size",
        )


def _timestamps(catalog: Catalog) -> Iterator[Finding]:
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
                f"{method}: `lastModified` is {show_value(time)}. The TypeScript SDK refuses the result.",
                fix="Write a date, a time and a zone, as in `2026-01-12T15:00:58Z`.",
                count=len(found),
                reply=reply,
                about=f"{method} lastModified",
            )


SKILL_CHECKS = ()
SERVER_CHECKS = (_results, _fresh_entries, _no_versions, _sizes_with_a_point, _timestamps)
