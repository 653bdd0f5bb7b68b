"""Plans the client checks: which other clients a run connects as."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.checks.hosts import HOSTS
from inspector.model.evidence.capture import Caller, Handshake
from inspector.model.target import OUR_CLIENT_NAME, Era, ServerTarget


@dataclass(frozen=True)
class Plan:
    on_same_connection: tuple[Caller, ...] = ()
    on_own_connections: tuple[Caller, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.on_same_connection and not self.on_own_connections


def plan_looks(target: ServerTarget, handshake: Handshake, hosts: Sequence[str]) -> Plan:
    """Choose the clients. One is both legacy and undeclared, so that a command starts only twice."""
    name = target.client_name or OUR_CLIENT_NAME
    same = []
    own = []
    if target.looks_again:
        if handshake.era is Era.MODERN:
            same.append(Caller(name, Era.MODERN, declares_extension=False))
        if target.era is not Era.MODERN:
            own.append(Caller(name, Era.LEGACY, declares_extension=False))
        if name != OUR_CLIENT_NAME:
            own.append(Caller(OUR_CLIENT_NAME, handshake.era, declares_extension=True))
    return Plan(tuple(same), (*own, *map(caller_for_host, hosts)))


def caller_for_host(name: str) -> Caller:
    host = HOSTS[name]
    return Caller(host.client_name, host.era, host.declares_extension, is_host=True)
