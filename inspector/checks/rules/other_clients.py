"""Checks whether other kinds of client get the same skills as the client of the main run."""

from collections.abc import Iterator

from inspector.checks.context import Catalog
from inspector.checks.hosts import HOSTS
from inspector.checks.rule import NEGOTIATION_SPEC, SKILLS_SPEC, Rule
from inspector.model.evidence.capture import Capture, ClientView
from inspector.model.evidence.client_views import Offer, describe, is_rejected, offer_in, unanswered_failure
from inspector.model.evidence.entry_content import comparable_entry
from inspector.model.evidence.replies import FailureKind
from inspector.model.results.findings import Finding, Severity
from inspector.model.settings.target import OUR_CLIENT_NAME
from inspector.model.text import count, shorten
from inspector.model.values import Json, differences, member, same, show_path, show_value

CLIENT_MUST_DECLARE = Rule(
    "client-must-declare",
    Severity.WARNING,
    "Clients that do not declare the skills extension see different skills",
    "The extension defines no declaration for clients, and most hosts do not send one.",
    "Declare the extension and list the skills regardless of the client's capabilities.",
    NEGOTIATION_SPEC,
)
ERAS_DIFFER = Rule(
    "eras-differ",
    Severity.WARNING,
    "Older clients see different skills",
    "A host that connects with `initialize` sees only what the server declares and lists on that connection.",
    "Return the same capabilities from `initialize` and `server/discover`, and list the same entries for"
    " every protocol version.",
    f"{SKILLS_SPEC}#protocol-revision",
)
CLIENT_NAMES_DIFFER = Rule(
    "client-names-differ",
    Severity.WARNING,
    "Clients with another name see different skills",
    "A host with another name may get different skills from those that were verified, or none.",
    "Look for a check of `clientInfo.name` or the User-Agent, in the server or in a gateway in front of it.",
    NEGOTIATION_SPEC,
)
ENTRIES_VARY = Rule(
    "entries-vary",
    Severity.WARNING,
    "Skill's frontmatter or file list differs between clients",
    "A host asks for approval again when an entry differs from the one that the user approved.",
    "Build each entry from the files alone, with nothing from the clock, the process or the client.",
    f"{SKILLS_SPEC}#listing-skills",
)
LOOK_UNANSWERED = Rule(
    "look-unanswered",
    Severity.WARNING,
    "Could not check which skills other clients see",
    "The inspector connects again as another kind of client to compare the skills, and that did not finish.",
    "Verify again. If the server cannot accept two connections in a row, turn off the client check"
    " (--no-second-look).",
    NEGOTIATION_SPEC,
    incomplete=True,
)


def check_other_clients(catalog: Catalog) -> Iterator[Finding]:
    """Report each rule once, for the first client that shows the problem."""
    capture = catalog.capture
    found: dict[str, Finding] = {}
    has_exited = capture.failure is not None and capture.failure.exit_code is not None
    for view in capture.looks:
        if has_exited and unanswered_failure(capture, view):
            continue  # the rule `run-cut-short` reports it
        finding = _finding_of(capture, view)
        if finding:
            found.setdefault(finding.rule, finding)
    yield from found.values()


def views_to_carry(earlier: Capture, capture: Capture) -> Iterator[ClientView]:
    """Yield the earlier client checks that stand in for the pending ones, so that known findings stay.

    A check that would get a new finding is left out, since that may only be because the skills have changed.
    """
    done = {view.caller for view in capture.looks}
    for view in earlier.looks:
        is_due = view.caller in capture.pending_clients or not view.caller.is_host
        if (
            is_due
            and view.caller not in done
            and (_finding_of(earlier, view) or not _finding_of(capture, view))
        ):
            yield view


def _finding_of(capture: Capture, view: ClientView) -> Finding | None:
    own = Offer.of(capture.handshake, capture.pages)
    other = offer_in(view)
    if own.has_skills and not view.caller.is_host and is_rejected(capture, view):
        rule = CLIENT_NAMES_DIFFER if view.caller.declares_extension else CLIENT_MUST_DECLARE
        message = f"{_clients(view)} cannot connect: {str(view.failure).rstrip('.')}."
        return rule.finding(message + _affected_hosts() if rule is CLIENT_MUST_DECLARE else message)
    unanswered = unanswered_failure(capture, view)
    if unanswered and unanswered.kind is FailureKind.THROTTLED:
        return None  # the rule `throttled` reports it
    if unanswered:
        message = f"The check as {describe(view)} did not finish: {unanswered}"
        return LOOK_UNANSWERED.finding(message, evidence=unanswered.evidence)
    if other is None or view.handshake is None or not (own.has_skills or other.has_skills):
        return None
    difference = _offer_difference(own, other, view)
    if difference is None:
        return _entry_difference(capture, own, other, view)

    if all(each.caller.is_host for each in capture.looks):
        return None  # the host's verdict reports it; only the other client checks can show why
    rule = _rule_for(capture, own, view)
    message = f"{_clients(view)} {difference}."
    if rule is ERAS_DIFFER and not view.caller.is_host:
        message = f"Older clients {difference}."
        message += f" The check used protocol {view.handshake.revision} and did not declare the extension."
    elif rule is CLIENT_NAMES_DIFFER:
        message += f" This run's client was named {capture.origin.client_name or OUR_CLIENT_NAME}."
    elif rule is CLIENT_MUST_DECLARE and other.has_none:
        message += _affected_hosts()
    reply = view.pages[0] if same(own.declaration, other.declaration) else view.handshake.reply
    return rule.finding(message, reply=reply)


def _rule_for(capture: Capture, own: Offer, view: ClientView) -> Rule:
    """Choose the rule for a difference: declaration or protocol if a client check shows it, else the name."""
    assert capture.handshake is not None and view.handshake is not None
    for earlier in capture.looks:
        offer = offer_in(earlier)
        if earlier.caller.is_host or earlier.caller.declares_extension or offer is None:
            continue
        if view.caller.declares_extension or _offer_difference(own, offer, earlier) is None:
            continue
        if earlier.caller.era is capture.handshake.era:
            return CLIENT_MUST_DECLARE
        if earlier.caller.era is view.handshake.era:
            return ERAS_DIFFER
    return CLIENT_NAMES_DIFFER


def _offer_difference(own: Offer, other: Offer, view: ClientView) -> str | None:
    if not own.has_skills and not other.has_skills:
        return None
    if other.declaration is None:
        return "see no skills extension, so they request no skills"
    failure = view.pages[-1].failure
    if failure and len(view.pages) == 1:
        return f"cannot call skills/list: {str(failure).rstrip('.')}"
    if own.has_none:
        return f"see {count(len(other.entries), 'skill')}, but this run saw none"
    missing = [uri for uri in own.entries if uri not in other.entries]
    if other.has_none and not other.entries:
        return f"see no skills, but this run saw {len(own.entries):,}"
    if missing and other.is_complete:
        return f"miss {count(len(missing), 'skill')}, such as {shorten(missing[0], 200)}"
    extra = [uri for uri in other.entries if uri not in own.entries]
    if extra and own.is_complete:
        return f"see {count(len(extra), 'more skill')}, such as {shorten(extra[0], 200)}"
    if not same(_with_defaults(own.declaration), _with_defaults(other.declaration)):
        return f"see the declaration {show_value(other.declaration)}, not {show_value(own.declaration)}"
    return None


def _with_defaults(declaration: Json) -> Json:
    if isinstance(declaration, dict):
        return {"directoryRead": False, **declaration}
    return declaration


def _entry_difference(capture: Capture, own: Offer, other: Offer, view: ClientView) -> Finding | None:
    # If the listing already differs from skills/get, `get-differs` says more.
    unstable = {
        skill.entry.uri
        for skill in capture.skills
        if skill.fresh and not same(member(skill.fresh.result, "skill"), skill.entry.raw)
    }
    for uri, entry in other.entries.items():
        if uri in unstable or uri not in own.entries or entry == own.entries[uri]:
            continue
        for field in differences(comparable_entry(own.entries[uri]), comparable_entry(entry)):
            message = (
                f"In {shorten(uri, 200)}, `{shorten(show_path(field.path), 120)}` is"
                f" {show_value(field.left, 40)} for this run and {show_value(field.right, 40)}"
                f" for {describe(view)}."
            )
            return ENTRIES_VARY.finding(message, reply=view.pages[0])
    return None


def _affected_hosts() -> str:
    tested = (host for host in HOSTS.values() if host.is_tested and not host.only_on_request)
    hosts = [host.title for host in tested if not host.declares_extension]
    return f" These hosts do not declare it, so they get no skills: {', '.join(hosts)}."


def _clients(view: ClientView) -> str:
    if view.caller.is_host or view.caller.declares_extension:
        return f"Clients named {view.caller.name}"
    return "Clients that do not declare the extension"
