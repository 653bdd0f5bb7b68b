"""What a server offers to one client, in the run itself or in a client check."""

from collections.abc import Mapping

from inspector.model.evidence.capture import Capture, ClientView, Handshake
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.frozen import frozen
from inspector.model.settings.target import Era
from inspector.model.text import count
from inspector.model.values import Json, items, member, string


@frozen
class Offer:
    """The extension's declaration and the skill entries that one client got."""

    declaration: Json
    entries: Mapping[str, Json]  # by URI
    is_complete: bool  # false if the listing was truncated, or a page got no reply

    @classmethod
    def of(cls, handshake: Handshake | None, pages: tuple[Reply, ...]) -> "Offer":
        entries = (entry for page in pages for entry in items(page.result, "skills"))
        by_uri = {string(entry, "uri") or "": entry for entry in entries}
        is_complete = False
        if pages and pages[-1].failure:
            is_complete = pages[-1].failure.answered
        elif pages:
            is_complete = member(pages[-1].result, "nextCursor") is None
        return cls(handshake.declaration if handshake else None, by_uri, is_complete)

    @property
    def has_skills(self) -> bool:
        """Whether a host would get skills. A host lists skills only if the extension is declared."""
        return isinstance(self.declaration, dict) and bool(self.entries)

    @property
    def has_none(self) -> bool:
        """Whether a host is known to get no skills. An incomplete listing does not prove that."""
        return not isinstance(self.declaration, dict) or (self.is_complete and not self.entries)


def offer_in(view: ClientView) -> Offer | None:
    """Return what a client check got, or `None` if it could not connect."""
    return Offer.of(view.handshake, view.pages) if view.handshake else None


def view_as_host(capture: Capture, name: str, *, declares_extension: bool) -> ClientView | None:
    """Return the client check that imitated a host. Hosts that are built on one SDK may share a name."""
    for view in capture.looks:
        caller = view.caller
        if caller.is_host and caller.name == name and caller.declares_extension == declares_extension:
            return view
    return None


def view_for_host(capture: Capture, name: str, era: Era, *, declares_extension: bool) -> ClientView | None:
    """Return the client check that best shows what a host gets, or `None` to use the run itself."""
    own = view_as_host(capture, name, declares_extension=declares_extension)
    if own or capture.handshake is None:
        return own
    if era is Era.AUTO:
        era = capture.handshake.era
    if declares_extension and era is capture.handshake.era:
        return None
    similar = (
        view
        for view in capture.looks
        if view.caller.era is era and view.caller.declares_extension == declares_extension
    )
    return next((view for view in similar if not view.caller.is_host), None)


def describe(view: ClientView) -> str:
    """Describe the client, as in `an older client that does not declare the extension`."""
    caller = view.caller
    if caller.is_host or caller.declares_extension:
        return f"a client named {caller.name}"
    if caller.era is Era.LEGACY:
        return "an older client that does not declare the extension"
    return "a client that does not declare the extension"


def describe_offer(view: ClientView) -> str:
    """Describe what the client was offered, as in `12 skills, protocol 2026-07-28`."""
    offer = offer_in(view)
    if offer is None or view.handshake is None:
        return f"no connection: {str(view.failure).rstrip('.')}"
    if not isinstance(offer.declaration, dict):
        return f"extension not declared, protocol {view.handshake.revision}"
    failure = view.pages[-1].failure
    if failure and not offer.entries:
        return f"no listing: {str(failure).rstrip('.')}"
    skills = count(len(offer.entries), "skill")
    if not offer.is_complete:
        skills = f"the first {skills}"
    return f"{skills}, protocol {view.handshake.revision}"


def is_rejected(capture: Capture, view: ClientView) -> bool:
    """Return whether the server rejected this client for its identity.

    A rejection for its protocol version, or for being a second connection, does not count.
    """
    if view.failure is None or not view.failure.is_refusal or capture.handshake is None:
        return False
    if capture.handshake.era is Era.MODERN:
        return view.caller.era is not Era.LEGACY
    # A legacy server may allow only one session, so it must have accepted another client after ours.
    accepted_another = any(other.handshake for other in capture.looks)
    return accepted_another and view.caller.era is not Era.MODERN


def unanswered_failure(capture: Capture, view: ClientView) -> Failure | None:
    """Return the failure if the client check got no reply.

    It is not a failure if a server rejects an unsupported protocol version, even by exiting or by silence.
    """
    failure = view.failure or view.pages[-1].failure
    if failure is None or failure.is_refusal:
        return None
    if failure.kind is FailureKind.THROTTLED:
        return failure
    is_other_era = capture.handshake and view.caller.era not in (Era.AUTO, capture.handshake.era)
    if view.failure and is_other_era and failure.http_status is None:
        return None
    return failure
