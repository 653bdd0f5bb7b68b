"""Checks that callers with different credentials get only what is meant for them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from inspector.checks.context import Catalog
from inspector.checks.rule import BASE_SPEC, SKILLS_SPEC, Rule
from inspector.model.evidence.capture import Capture, Found
from inspector.model.evidence.tenants import (
    MISSING,
    OVERDUE,
    Access,
    ComparedItem,
    ComparedRequest,
    TenantCheck,
)
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.results.matching import matches_skill, unmatched_globs
from inspector.model.text import count, first_lines, some_of
from inspector.model.values import string

_CACHING = f"{BASE_SPEC}/server/utilities/caching"
_MOST_LINES = 10

CACHE_SCOPE_LEAK = Rule(
    "cache-scope-leak",
    Severity.ERROR,
    "Result differs between tenants, but is marked public",
    "A shared cache or gateway may serve a public result to any caller, whatever their credentials.",
    'Return `cacheScope: "private"` with every result that depends on the caller, also to an anonymous one.',
    f"{_CACHING}#cache-scope-field",
    verdict_only=True,
    spans_targets=True,
)
READABLE_BY_OTHERS = Rule(
    "readable-by-others",
    Severity.WARNING,
    "Skill is hidden from a tenant who can still read it",
    "A filtered listing does not protect a skill. Anyone who knows or guesses its URI can request it.",
    "Apply the listing's filter to skills/get and resources/read too. Answer as for an unknown URI.",
    f"{_CACHING}#security-considerations",
    spans_targets=True,
)
TENANTS_NOT_COMPARED = Rule(
    "tenants-not-compared",
    Severity.WARNING,
    "The check between tenants did not finish",
    "A result may leak between them, or one may be able to read the other's skills.",
    "Verify them together again. If the server is slow, raise the timeout.",
    f"{_CACHING}#security-considerations",
    incomplete=True,
    verdict_only=True,
    spans_targets=True,
)
PUBLIC_LISTING = Rule(
    "public-listing",
    Severity.NOTE,
    "Listing is marked public, but was requested with credentials",
    "A shared cache or gateway may serve it to any caller, which is safe only if anyone may see it.",
    'If the listing depends on the caller, return `cacheScope: "private"`. To find out, verify the server'
    " with two sets of credentials in one run.",
    f"{_CACHING}#security-considerations",
)
SKILL_MISSING = Rule(
    "skill-missing",
    Severity.ERROR,
    "Server lacks a skill that the project expects",
    "The server's `skills` in the project file says which skills this caller should get.",
    "List the skill for this caller, or remove it from `skills` in the project file.",
    f"{SKILLS_SPEC}#listing-skills",
    verdict_only=True,
)
SKILL_UNEXPECTED = Rule(
    "skill-unexpected",
    Severity.ERROR,
    "Server has a skill that the project does not expect",
    "It may be meant for another tenant. A filter may be missing, or a cache may have shared a listing.",
    "Hide the skill from this caller, or add it to `skills` in the project file.",
    f"{SKILLS_SPEC}#listing-skills",
    verdict_only=True,
)


def check_cache_scope(catalog: Catalog) -> Iterator[Finding]:
    leaks: dict[str, list[tuple[TenantCheck, ComparedRequest]]] = defaultdict(list)
    for check in catalog.capture.tenants:
        unsteady = _unsteady_methods(check)
        for request in check.requests:
            if request.method not in unsteady and any(map(_depends_on_caller, request.items)):
                leaks[request.method].append((check, request))
    for method, found in leaks.items():
        others = list(dict.fromkeys(check.other_name for check, _ in found))
        lines = [line for check, request in found for line in _differences(check, request)]
        lines = first_lines(lines, _MOST_LINES)
        names = _joined([found[0][0].own_name, *others])
        replies = (each for each in catalog.replies[method] if each.params.get("uri") == found[0][1].uri)
        yield CACHE_SCOPE_LEAK.finding(
            f'{method} differs between {names}, but says `cacheScope: "public"`.',
            evidence="\n".join(lines),
            reply=next(replies, None),
            about=method,
            parts=[Part(None, f"{method} {other}") for other in others],
        )


def _depends_on_caller(item: ComparedItem) -> bool:
    """Return whether only one tenant ever got the item, or each always got its own version."""
    own = set(item.own)
    other = set(item.other)
    return own.isdisjoint(other) and ({MISSING} in (own, other) or len(own) == len(other) == 1)


def _unsteady_methods(check: TenantCheck) -> set[str]:
    """Return the methods whose results kept changing, so that a difference may be chance."""
    if _suggests_replicas(check):
        return {request.method for request in check.requests}
    return {request.method for request in check.requests if any(map(_is_unsteady, request.items))}


def _suggests_replicas(check: TenantCheck) -> bool:
    """Return whether a tenant got an earlier version again after another, which no deploy explains."""
    items = (item for request in check.requests for item in request.items)
    sequences = (versions for item in items for versions in (item.own, item.other))
    return any(len(list(groupby(versions))) > len(set(versions)) for versions in sequences)


def _is_unsteady(item: ComparedItem) -> bool:
    """Return whether the item came and went, or both tenants got one of its several versions."""
    comes_and_goes = any(MISSING in versions and any(versions) for versions in (item.own, item.other))
    return comes_and_goes or not set(item.own).isdisjoint(item.other)


def _differences(check: TenantCheck, request: ComparedRequest) -> Iterator[str]:
    items = list(filter(_depends_on_caller, request.items))
    for item in items:
        if item.name and MISSING in item.other:
            yield f"{check.other_name} does not get {item.name}"
        elif item.name:
            yield f"{check.other_name} gets another version of {item.name}"
    if more := sum(not item.name for item in items):
        yield f"{check.other_name} gets {count(more, 'item')} that {check.own_name} does not"


def check_access(catalog: Catalog) -> Iterator[Finding]:
    by_skill: dict[str, list[tuple[str, Access]]] = defaultdict(list)
    for check in catalog.capture.tenants:
        if _suggests_replicas(check):
            continue
        for access in check.accesses:
            by_skill[access.skill].append((check.other_name, access))
    for skill in catalog.capture.selected_skills():
        if found := by_skill.get(skill.key):
            others = list(dict.fromkeys(name for name, _ in found))
            methods = _joined(list({access.method for _, access in found}))
            yield READABLE_BY_OTHERS.finding(
                f"The skill is not listed for {_joined(others)}, who can still get it with {methods}.",
                skill=skill,
                evidence="\n".join(f"As {name}: {access.method} {access.uri}" for name, access in found),
                parts=[Part(None, other) for other in others],
            )


def check_finished(catalog: Catalog) -> Iterator[Finding]:
    failed = [check for check in catalog.capture.tenants if check.failure and check != OVERDUE]
    if OVERDUE in catalog.capture.tenants and not (failed or catalog.capture.failure):
        finding = TENANTS_NOT_COMPARED.finding(
            "This server failed its last check against other tenants, and this run did not repeat it.",
            fix="Verify the tenants together again, with Verify All.",
        )
        yield replace(finding, title="The failed check between tenants was not repeated")
    if failed:
        names = _joined([failed[0].own_name, *(check.other_name for check in failed)])
        yield TENANTS_NOT_COMPARED.finding(
            f"{names} were not checked against each other. {failed[0].failure}"
        )


def check_public_listing(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    was_compared = any(check.has_same_listing is not None for check in capture.tenants)
    if capture.origin.has_credentials and _has_public_listing(capture) and not was_compared:
        message = 'skills/list was requested with credentials, and says `cacheScope: "public"`.'
        yield PUBLIC_LISTING.finding(message, reply=capture.pages[0])


def check_expected_skills(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.expected_skills is None:
        return
    for skill in capture.selected_skills():
        if skill.found is not Found.REQUESTED and not matches_skill(capture.expected_skills, skill):
            message = "The skill is not among this server's `skills` in the project file."
            yield SKILL_UNEXPECTED.finding(message, skill=skill)
    for pattern in unmatched_globs(capture):
        message = (
            f"No listed skill matches `{pattern}`, which is among this server's `skills` in the project file."
        )
        yield SKILL_MISSING.finding(message, about=pattern)


def not_checked(capture: Capture) -> Iterator[str]:
    """Yield a sentence for each thing that the checks against other tenants could not decide."""
    for check in capture.tenants:
        yield from check.left_out
        if unsteady := sorted(_unsteady_methods(check)):
            if check.accesses and _suggests_replicas(check):
                unsteady.append("who can read each skill")
            yield f"Not checked against {check.other_name}, since results kept changing: {some_of(unsteady)}."
    same = [check.other_name for check in capture.tenants if check.has_same_listing]
    if same and _has_public_listing(capture):
        yield (
            f"The public listing is the same for {_joined(same)}. A cache in front of the server would cause"
            " that too. To rule it out, set each server's `skills` in the project file, or bypass the cache."
        )


def was_looked_for(rule: str, about: str, capture: Capture) -> bool:
    """Return whether a run would have found an earlier finding of these rules, if it were still there."""
    if rule in (SKILL_MISSING.name, SKILL_UNEXPECTED.name):
        return capture.expected_skills is not None
    if rule not in (CACHE_SCOPE_LEAK.name, READABLE_BY_OTHERS.name):
        return True
    other = about.partition(" ")[2] if rule == CACHE_SCOPE_LEAK.name else about
    return any(
        check.other_name == other and not (check.failure or check.left_out or _unsteady_methods(check))
        for check in capture.tenants
    )


def _has_public_listing(capture: Capture) -> bool:
    return any(string(page.result, "cacheScope") == "public" for page in capture.pages)


def _joined(names: Sequence[str]) -> str:
    """Join names in sorted order, so that each tenant's finding has the same message."""
    *first, last = sorted(names)
    return f"{', '.join(first)} and {last}" if first else last
