"""Chooses the other clients that a run connects as, for its client checks."""

from collections.abc import Sequence

from inspector.checks.hosts import HOSTS
from inspector.model.evidence.capture import Caller, Capture, Depth
from inspector.model.settings.target import OUR_CLIENT_NAME, Era, ServerTarget


def plan_client_checks(
    target: ServerTarget, era: Era, run: Capture, hosts: Sequence[str]
) -> tuple[list[Caller], list[Caller]]:
    """Return the clients to check on the run's connection, and the clients that need a new connection.

    Every run checks `hosts`. Only a full run of all skills adds the default clients.
    """
    name = target.client_name or OUR_CLIENT_NAME
    same = []
    own = []
    if target.looks_again and run.depth is Depth.FULL and not run.only:
        if era is Era.MODERN:
            same.append(Caller(name, Era.MODERN, declares_extension=False))
        if target.era is not Era.MODERN:
            # One client is both older and without the extension, so that a command starts only twice.
            own.append(Caller(name, Era.LEGACY, declares_extension=False))
        if name != OUR_CLIENT_NAME:
            own.append(Caller(OUR_CLIENT_NAME, era, declares_extension=True))
    return same, [*own, *map(caller_for_host, hosts)]


def caller_for_host(name: str) -> Caller:
    host = HOSTS[name]
    return Caller(
        host.client_name, host.era, host.declares_extension, is_host=True, reads_index=host.reads_index
    )
