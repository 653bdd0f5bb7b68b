"""What a server offers to one client: its declaration and its listing, from a run or from a second look."""

from collections.abc import Mapping
from dataclasses import dataclass

from inspector.model.evidence.capture import Capture, ClientView, Handshake
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.target import Era
from inspector.model.text import count
from inspector.model.values import Json, items, member, string


@dataclass(frozen=True)
class Offer:
    declaration: Json
    entries: Mapping[str, Json]  # by URI
    is_whole: bool  # as against cut short, or broken off with no answer

    @classmethod
    def of(cls, handshake: Handshake | None, pages: tuple[Reply, ...]) -> "Offer":
        entries = (entry for page in pages for entry in items(page.result, "skills"))
        by_uri = {string(entry, "uri") or "": entry for entry in entries}
        is_whole = False
        if pages and pages[-1].failure:
            is_whole = pages[-1].failure.answered
        elif pages:
            is_whole = member(pages[-1].result, "nextCursor") is None
        return cls(handshake.declaration if handshake else None, by_uri, is_whole)

    @property
    def has_skills(self) -> bool:
        """A host asks for the listing only if it has seen the declaration."""
        return isinstance(self.declaration, dict) and bool(self.entries)

    @property
    def has_none(self) -> bool:
        """As against unknown."""
        return not isinstance(self.declaration, dict) or (self.is_whole and not self.entries)


def offer_in(look: ClientView) -> Offer | None:
    """`None` if the server did not open a connection for that client."""
    return Offer.of(look.handshake, look.pages) if look.handshake else None


def look_like(capture: Capture, name: str, era: Era, *, declares_extension: bool) -> ClientView | None:
    """The look that best tells what a host is offered. `None` if the run itself tells as well as any."""
    as_itself = (look for look in capture.looks if look.caller.is_host and look.caller.name == name)
    own = next(as_itself, None)
    if own or capture.handshake is None:
        return own
    if era is Era.AUTO:
        era = capture.handshake.era
    if declares_extension and era is capture.handshake.era:
        return None
    alike = (
        look
        for look in capture.looks
        if look.caller.era is era and look.caller.declares_extension == declares_extension
    )
    return next((look for look in alike if not look.caller.is_host), None)


def describe(look: ClientView) -> str:
    """Describe the client, as in `an older client that does not declare the extension`."""
    caller = look.caller
    if caller.is_host or caller.declares_extension:
        return f"a client named {caller.name}"
    if caller.era is Era.LEGACY:
        return "an older client that does not declare the extension"
    return "a client that does not declare the extension"


def describe_offer(look: ClientView) -> str:
    """Describe what the client was offered, as in `12 skills, protocol 2026-07-28`."""
    offer = offer_in(look)
    if offer is None or look.handshake is None:
        return f"no connection: {str(look.failure).rstrip('.')}"
    if not isinstance(offer.declaration, dict):
        return f"extension not declared, protocol {look.handshake.revision}"
    failure = look.pages[-1].failure
    if failure and not offer.entries:
        return f"no listing: {str(failure).rstrip('.')}"
    skills = count(len(offer.entries), "skill")
    if not offer.is_whole:
        skills = f"the first {skills}"
    return f"{skills}, protocol {look.handshake.revision}"


def is_turned_away(capture: Capture, look: ClientView) -> bool:
    """Whether the server refused this client for who it was, and not for its era or for coming second."""
    if look.failure is None or not look.failure.is_refusal or capture.handshake is None:
        return False
    if capture.handshake.era is Era.MODERN:
        return look.caller.era is not Era.LEGACY
    # A legacy server may have room for one session only, so it must have let another client in after ours.
    is_let_in = any(other.handshake for other in capture.looks)
    return is_let_in and look.caller.era is not Era.MODERN


def silence_in(capture: Capture, look: ClientView) -> Failure | None:
    """A server that does not offer an era may refuse it, exit or keep silent, and none of that is a fault."""
    failure = look.failure or look.pages[-1].failure
    if failure is None or failure.is_refusal:
        return None
    if failure.kind is FailureKind.THROTTLED:
        return failure
    is_other_era = capture.handshake and look.caller.era not in (Era.AUTO, capture.handshake.era)
    if look.failure and is_other_era and failure.http_status is None:
        return None
    return failure
