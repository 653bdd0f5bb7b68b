"""What the server offers to other clients than the one that verified it."""

from collections.abc import Iterator

from inspector.checks.context import Catalog
from inspector.checks.hosts import profiles
from inspector.checks.rule import NEGOTIATION_SPEC, SKILLS_SPEC, Rule
from inspector.model.evidence.capture import Capture, ClientView
from inspector.model.evidence.client_views import Offer, describe, is_turned_away, offer_in, silence_in
from inspector.model.evidence.replies import FailureKind
from inspector.model.results.findings import Finding, Severity
from inspector.model.target import OUR_CLIENT_NAME
from inspector.model.text import count, shorten
from inspector.model.values import Json, differences, items, member, same, show_path, show_value, string

CLIENT_MUST_DECLARE = Rule(
    "client-must-declare",
    Severity.WARNING,
    "What is offered depends on whether the client declares the extension",
    "The extension defines no declaration for clients, and most hosts make none.",
    "Declare the extension and list the skills whatever capabilities the client has.",
    NEGOTIATION_SPEC,
)
ERAS_DIFFER = Rule(
    "eras-differ",
    Severity.WARNING,
    "The legacy era is offered other skills than the modern one",
    "A host that opens with `initialize` sees only what that connection declares and lists.",
    "Answer `initialize` with the capabilities of `server/discover`, and list the same entries in both eras.",
    f"{SKILLS_SPEC}#protocol-revision",
)
CLIENT_NAMES_DIFFER = Rule(
    "client-names-differ",
    Severity.WARNING,
    "What is offered depends on the client's name",
    "A host whose name is treated otherwise gets other skills than those that were verified, or none.",
    "Look for a test of `clientInfo.name` or of the User-Agent, in the server or in a gateway before it.",
    NEGOTIATION_SPEC,
)
ENTRIES_VARY = Rule(
    "entries-vary",
    Severity.WARNING,
    "A second look was given other entries for the same skills",
    "A host that is given another entry than the one that its user approved asks for approval again.",
    "Build each entry from the files alone, with nothing from the clock, the process or the client.",
    f"{SKILLS_SPEC}#listing-skills",
)
LOOK_UNANSWERED = Rule(
    "look-unanswered",
    Severity.WARNING,
    "A second look got no answer",
    "What other clients are offered could not be compared.",
    "Verify again. If the server cannot be opened twice in a row, give --no-second-look.",
    NEGOTIATION_SPEC,
    incomplete=True,
)


def _looks(catalog: Catalog) -> Iterator[Finding]:
    """Each kind once, from the first look that shows it."""
    capture = catalog.capture
    found: dict[str, Finding] = {}
    for look in capture.looks:
        finding = _finding_of(capture, look)
        if finding:
            found.setdefault(finding.rule, finding)
    yield from found.values()


def _finding_of(capture: Capture, look: ClientView) -> Finding | None:
    own = Offer.of(capture.handshake, capture.pages)
    other = offer_in(look)
    who = describe(look)
    if own.has_skills and not look.caller.is_host and is_turned_away(capture, look):
        rule = CLIENT_NAMES_DIFFER if look.caller.declares_extension else CLIENT_MUST_DECLARE
        message = f"{_start(who)} cannot connect: {str(look.failure).rstrip('.')}."
        return rule.finding(message + _losers() if rule is CLIENT_MUST_DECLARE else message)
    silence = silence_in(capture, look)
    if silence and silence.kind is FailureKind.THROTTLED:
        return None  # the rule `throttled` reports it
    if silence:
        return LOOK_UNANSWERED.finding(f"The look as {who} broke off: {silence}", evidence=silence.evidence)
    if other is None or look.handshake is None or not (own.has_skills or other.has_skills):
        return None
    difference = _what_is_offered(own, other, look)
    if difference is None:
        return _other_entries(capture, own, other, look)

    if all(each.caller.is_host for each in capture.looks):
        return None  # the host's verdict tells of it; why it is so takes the other looks
    rule = _rule_for(capture, own, look)
    message = f"{_start(who)} {difference}."
    if rule is CLIENT_NAMES_DIFFER:
        message += f" This run's client was named {capture.origin.client_name or OUR_CLIENT_NAME}."
    elif rule is CLIENT_MUST_DECLARE and other.has_none:
        message += _losers()
    reply = look.pages[0] if same(own.declaration, other.declaration) else look.handshake.reply
    return rule.finding(message, reply=reply)


def _rule_for(capture: Capture, own: Offer, look: ClientView) -> Rule:
    """Of the ways in which the look's client differs from ours, the one that other looks do not rule out."""
    assert capture.handshake is not None and look.handshake is not None
    for earlier in capture.looks:
        offer = offer_in(earlier)
        if earlier.caller.is_host or earlier.caller.declares_extension or offer is None:
            continue
        if look.caller.declares_extension or _what_is_offered(own, offer, earlier) is None:
            continue
        if earlier.caller.era is capture.handshake.era:
            return CLIENT_MUST_DECLARE
        if earlier.caller.era is look.handshake.era:
            return ERAS_DIFFER
    return CLIENT_NAMES_DIFFER


def _what_is_offered(own: Offer, other: Offer, look: ClientView) -> str | None:
    if not own.has_skills and not other.has_skills:
        return None
    if other.declaration is None:
        return "sees no declaration, so it asks for no skills"
    failure = look.pages[-1].failure
    if failure and len(look.pages) == 1:
        return f"is refused skills/list with {str(failure).rstrip('.')}"
    if own.has_none:
        return f"is offered {count(len(other.entries), 'skill')}, where this run was offered none"
    missing = [uri for uri in own.entries if uri not in other.entries]
    if other.has_none and not other.entries:
        return f"is listed no skills, where this run was listed {len(own.entries):,}"
    if missing and other.is_whole:
        return f"is not listed {count(len(missing), 'skill')}, such as {shorten(missing[0], 200)}"
    extra = [uri for uri in other.entries if uri not in own.entries]
    if extra and own.is_whole:
        return f"is listed {count(len(extra), 'more skill')}, such as {shorten(extra[0], 200)}"
    if not same(_promises(own.declaration), _promises(other.declaration)):
        return f"is declared {show_value(other.declaration)}, not {show_value(own.declaration)}"
    return None


def _promises(declaration: Json) -> Json:
    if isinstance(declaration, dict):
        return {"directoryRead": False, **declaration}
    return declaration


def _other_entries(capture: Capture, own: Offer, other: Offer, look: ClientView) -> Finding | None:
    # Where the listing already differs from skills/get, that error says more.
    unsteady = {
        skill.entry.uri
        for skill in capture.skills
        if skill.fresh and not same(member(skill.fresh.result, "skill"), skill.entry.raw)
    }
    for uri, entry in other.entries.items():
        if uri in unsteady or uri not in own.entries or entry == own.entries[uri]:
            continue
        for field in differences(_comparable(own.entries[uri]), _comparable(entry)):
            message = (
                f"In {shorten(uri, 200)}, `{shorten(show_path(field.path), 120)}` is"
                f" {show_value(field.left, 40)} for this run and {show_value(field.right, 40)}"
                f" for {describe(look)}."
            )
            return ENTRIES_VARY.finding(message, reply=look.pages[0])
    return None


def _comparable(entry: Json) -> Json:
    """The order of rows is free, and so is `_meta`."""
    rows = {
        string(row, "uri") or "": {"digest": member(row, "digest"), "size": member(row, "size")}
        for row in items(entry, "resources")
    }
    return {"frontmatter": member(entry, "frontmatter"), "resources": rows or member(entry, "resources")}


def _losers() -> str:
    hosts = [host.title for host in profiles().values() if host.is_tested and not host.declares_extension]
    return f" These hosts make no declaration, and so get no skills: {', '.join(hosts)}."


def _start(phrase: str) -> str:
    return phrase[0].upper() + phrase[1:]


SKILL_CHECKS = ()
SERVER_CHECKS = (_looks,)
