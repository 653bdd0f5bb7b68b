"""Problems that a host meets when it connects, including skills that the server hides from that host."""

from collections.abc import Iterator

from inspector.checks.hosts import fixes
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import Assumption
from inspector.checks.hosts.refusals import HostRefusal, refusal_from
from inspector.model.evidence.capture import MODERN_REVISION, Capture, ClientView, Found
from inspector.model.evidence.client_views import is_rejected, offer_in, view_for_host
from inspector.model.evidence.replies import MISSING_CAPABILITY, FailureKind
from inspector.model.results.result import Extent, Loss
from inspector.model.settings.target import Era
from inspector.model.text import shorten


def connection_losses(host: Host, capture: Capture) -> Iterator[Loss]:
    handshake = capture.handshake
    if handshake is None:
        yield from host.index_losses(capture, None)
        return
    refusal = refusal_from(host.check_connection, handshake)
    if host.era is Era.MODERN and handshake.era is Era.LEGACY and not handshake.era_was_chosen:
        refusal = HostRefusal(f"it asks for skills only on protocol {MODERN_REVISION}", fixes.ERA)
    client = view_for_host(capture, host.client_name, host.era, declares_extension=host.declares_extension)

    # The host falls back to `initialize` if the reply to `server/discover` is unusable or an error.
    is_unusable = host.era_used(handshake) is not handshake.era
    modern = client if client and client.caller.era is Era.MODERN else None
    if is_unusable or (host.era is Era.AUTO and modern and modern.handshake is None):
        legacy = next((each for each in capture.looks if each.caller.era is Era.LEGACY), None)
        is_unknown = legacy is None or (legacy.failure and legacy.failure.kind is FailureKind.THROTTLED)
        if refusal and is_unusable and is_unknown:
            reason = f"{refusal.reason}, so it needs the older protocol"
            yield host.loss(Extent.PERHAPS, HostRefusal(reason, refusal.fix))
            return
        if legacy and legacy.handshake:
            if is_unusable and not refusal_from(host.check_connection, legacy.handshake):
                refusal = None
            if modern:
                client = legacy

    if refusal:
        yield host.loss(Extent.EVERY_SKILL, refusal)
        return
    if host.reads_index and not (client and is_rejected(capture, client)):
        yield from host.index_losses(
            capture, next((view.index for view in capture.looks if view.index), None)
        )
    elif client:
        yield from _not_offered(host, capture, client)
    timeout = host.limits.startup_seconds
    # With credentials, the time may include a sign-in. Only a tested host's limit is known to cover HTTP.
    is_timed = capture.origin.transport == "stdio" or (host.is_tested and not capture.origin.has_credentials)
    if timeout and handshake.startup_seconds > timeout and is_timed:
        took = handshake.startup_seconds
        reason = f"the server took {took:.1f} s to start, and it waits only {timeout:g} s"
        yield Loss(host.name, Extent.PERHAPS, reason, fixes.STARTUP)


def _not_offered(host: Host, capture: Capture, client: ClientView) -> Iterator[Loss]:
    """Yield a loss for the skills that the server hides from a client that connects as the host does."""
    offer = offer_in(client)
    rests_on = _why_hidden(host, capture, client)
    if offer is None:
        if is_rejected(capture, client):
            reason = f"the server does not let it connect ({shorten(str(client.failure), 100).rstrip('.')})"
            yield host.loss(Extent.EVERY_SKILL, HostRefusal(reason, fixes.OFFER, rests_on))
        return
    who = "clients that do not declare the extension, such as this host"
    if client.caller.is_host:
        who = f"a client that connects as this host does, named {client.caller.name}"
    if offer.has_none or any(page.error_code == MISSING_CAPABILITY for page in client.pages):
        yield host.loss(
            Extent.EVERY_SKILL, HostRefusal(f"no skill is offered to {who}", fixes.OFFER, rests_on)
        )
    elif offer.is_complete:
        refusal = HostRefusal(f"the skill is not offered to {who}", fixes.OFFER, rests_on)
        for skill in capture.skills:
            if skill.found is Found.LISTED and skill.entry.uri and skill.entry.uri not in offer.entries:
                yield host.loss(Extent.SKILL, refusal, skill.key)


def _why_hidden(host: Host, capture: Capture, client: ClientView) -> Assumption:
    """Return the name if a client that differs only in its name got other skills, or else the declaration."""
    if host.declares_extension:
        return Assumption.CLIENT_NAME  # the run itself declares it too
    unnamed = view_for_host(capture, "", host.era, declares_extension=host.declares_extension)
    if unnamed and _skills_offered(unnamed) != _skills_offered(client):
        return Assumption.CLIENT_NAME
    return Assumption.DECLARATION


def _skills_offered(client: ClientView) -> set[str]:
    offer = offer_in(client)
    return set(offer.entries) if offer and offer.has_skills else set()
