"""What a host is offered when it connects in its own way, which may not be what we were offered."""

from collections.abc import Iterator

from inspector.checks.hosts import fixes
from inspector.checks.hosts.reader import HostFault, Reader
from inspector.model.evidence.capture import MODERN_REVISION, Capture, ClientView, Found, Handshake
from inspector.model.evidence.client_views import is_rejected, look_like, offer_in
from inspector.model.evidence.replies import MISSING_CAPABILITY, FailureKind
from inspector.model.results.result import Extent, Loss
from inspector.model.target import Era
from inspector.model.text import shorten


def connection_losses(reader: Reader, capture: Capture) -> Iterator[tuple[str | None, Loss]]:
    """Each with the key of the skill that it is about, if any."""
    host = reader.profile
    handshake = capture.handshake
    if handshake is None:
        return
    if host.era is Era.MODERN and handshake.era is Era.LEGACY and not handshake.era_was_chosen:
        fault = HostFault(f"it asks for skills only on {MODERN_REVISION}", fixes.ERA)
        yield None, reader.loss(Extent.EVERY_SKILL, fault)
        return
    loss = _opening_loss(reader, capture, handshake)
    if loss:
        yield None, loss
        return
    look = look_like(capture, host.client_name, host.era, declares_extension=host.declares_extension)
    if look and look.handshake is None and look.caller.era is Era.MODERN and host.era is Era.AUTO:
        look = _legacy_look_that_connected(capture) or look  # it tries `initialize` next
    if look:
        yield from _withheld(reader, capture, look)
    is_slow = host.startup_seconds and handshake.startup_seconds > host.startup_seconds
    if is_slow and capture.origin.transport == "stdio":
        took = f"{handshake.startup_seconds:.1f} s"
        reason = f"the server took {took} to start, and it waits only {host.startup_seconds:g} s"
        yield None, Loss(host.name, Extent.PERHAPS, reason, fixes.STARTUP)


def _legacy_look_that_connected(capture: Capture) -> ClientView | None:
    return next((look for look in capture.looks if look.caller.era is Era.LEGACY and look.handshake), None)


def _opening_loss(reader: Reader, capture: Capture, handshake: Handshake) -> Loss | None:
    fault = reader.opening_fault(handshake)
    if fault and handshake.era is Era.MODERN:
        return _after_falling_back(reader, capture, fault)
    fault = fault or reader.declaration_fault(handshake)
    if fault:
        return reader.loss(Extent.EVERY_SKILL, fault)
    return None


def _after_falling_back(reader: Reader, capture: Capture, fault: HostFault) -> Loss | None:
    """It tries the legacy era instead, so what it loses depends on what that era offers."""
    looks = [look for look in capture.looks if look.caller.era is Era.LEGACY]
    if not looks or (looks[0].failure and looks[0].failure.kind is FailureKind.THROTTLED):
        reason = f"{fault.reason}, so it needs the legacy era"
        return reader.loss(Extent.PERHAPS, HostFault(reason, fault.remedy))
    legacy = looks[0].handshake
    if legacy is None or reader.opening_fault(legacy) or reader.declaration_fault(legacy):
        return reader.loss(Extent.EVERY_SKILL, fault)
    return None


def _withheld(reader: Reader, capture: Capture, look: ClientView) -> Iterator[tuple[str | None, Loss]]:
    offer = offer_in(look)
    if offer is None:
        if is_rejected(capture, look):
            reason = f"the server does not let it connect ({shorten(str(look.failure), 100).rstrip('.')})"
            yield None, reader.loss(Extent.EVERY_SKILL, HostFault(reason, fixes.OFFER))
        return
    client = "a client that does not declare the extension, and it declares none"
    if look.caller.is_host:
        client = f"a client that connects as it does, named {look.caller.name}"
    if offer.has_none or any(page.error_code == MISSING_CAPABILITY for page in look.pages):
        yield (
            None,
            reader.loss(Extent.EVERY_SKILL, HostFault(f"no skill is offered to {client}", fixes.OFFER)),
        )
    elif offer.is_whole:
        fault = HostFault(f"the skill is not offered to {client}", fixes.OFFER)
        for skill in capture.skills:
            if skill.found is Found.LISTED and skill.entry.uri and skill.entry.uri not in offer.entries:
                yield skill.key, reader.loss(Extent.SKILL, fault)
