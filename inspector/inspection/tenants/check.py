"""Finds the tenants among the targets of a run, and sends the requests that compare them."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, permutations

from inspector.checks.rules.replicas import REPLICAS_DIFFER
from inspector.inspection.queue import Stopped
from inspector.inspection.session import Session
from inspector.inspection.tenants.pair import Tenant, TenantPair
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import STOPPED, Failure
from inspector.model.evidence.tenants import OVERDUE, TenantCheck
from inspector.model.masker import Masker
from inspector.model.results.result import Result
from inspector.model.secrets.callers import caller_of, endpoint_of
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, is_site
from inspector.model.text import unique_names
from inspector.sources.cacheable import CacheableResult, CacheKey


class _Unanswered(Exception):
    """A tenant's extra requests were not all answered."""


async def check_tenants(
    sessions: Sequence[Session], results: Sequence[Result], stopping: asyncio.Event
) -> list[Result]:
    """Return each session's result, with the evidence from its check against the other tenants."""
    by_session = dict(zip(sessions, results, strict=True))
    servers: dict[Hashable, dict[Session, Result]] = defaultdict(dict)
    for session, result in by_session.items():
        if isinstance(session.target, ServerTarget) and session.target.url and not is_site(session.target):
            servers[endpoint_of(session.target), session.start_recipe][session] = result
    for runs in servers.values():
        if len(runs) > 1:
            group = _TenantGroup(runs, stopping)
            by_tenant = await group.check()
            for session, result in runs.items():
                if by_tenant[session] or result.capture.tenants:
                    checks = by_tenant[session]
                    by_session[session] = await session.add_tenant_checks(
                        result, checks, is_whole=group.is_whole
                    )
    return list(by_session.values())


class _TenantGroup:
    """The targets that share one URL."""

    def __init__(self, runs: dict[Session, Result], stopping: asyncio.Event) -> None:
        self._stopping = stopping
        captures = [result.capture for result in runs.values()]
        names = unique_names(capture.origin.name for capture in captures)
        self._sessions = dict(zip(map(Tenant, names, captures), runs, strict=True))
        # One tenant may be served another's content, and so another's secrets.
        self._secrets = Secrets.union([capture.secrets for capture in captures])
        # One tenant's samples may have missed the replica that a third tenant's found.
        self._replicas_differ = any(map(_has_differing_replicas, runs.values()))
        has_all_runs = all(capture.listed_whole and not capture.failure for capture in captures)
        self.is_whole = has_all_runs and not self._replicas_differ  # nothing kept tenants from being compared

    async def check(self) -> dict[Session, list[TenantCheck]]:
        checks = []
        pairs = []
        callers = {tenant: self._caller(tenant) for tenant in self._sessions}
        for own, other in permutations(self._sessions, 2):
            is_same = callers[own] == callers[other]
            # A tenant that failed before needs an outcome, or it would stay incomplete for good.
            if own.capture.failure or (is_same and OVERDUE not in own.capture.tenants):
                continue
            if obstacle := "both have the same credentials" if is_same else self._obstacle(own, other):
                sentence = f"Not checked against {other.name}, since {obstacle}."
                checks.append((own, TenantCheck(own.name, other.name, left_out=(sentence,))))
            else:
                pairs.append(TenantPair(own, other, self._secrets))
        try:
            await self._send_requests(pairs)
            evidence = await asyncio.to_thread(lambda: [pair.evidence() for pair in pairs])
        except _Unanswered as error:
            self.is_whole = False
            evidence = [TenantCheck(pair.own.name, pair.other.name, failure=str(error)) for pair in pairs]
        checks += zip((pair.own for pair in pairs), evidence, strict=True)
        masker = Masker(self._secrets)
        by_session: dict[Session, list[TenantCheck]] = defaultdict(list)
        for own, check in checks:
            by_session[self._sessions[own]].append(masker.masked(check))
        return by_session

    def _caller(self, tenant: Tenant) -> Hashable:
        target = self._sessions[tenant].target
        assert isinstance(target, ServerTarget)
        return caller_of(target), tenant.capture.origin.identity  # the latter tells sign-ins apart

    def _obstacle(self, own: Tenant, other: Tenant) -> str | None:
        """Return why a difference between two tenants would say nothing about their credentials."""
        if other.capture.failure:
            return "that run did not finish"
        if self._replicas_differ:
            return "the server's replicas differ"
        if _client_of(own.capture) != _client_of(other.capture):
            return "the two differ in their protocol version or client name"
        return None

    async def _send_requests(self, pairs: Sequence[TenantPair]) -> None:
        wanted = await self._plan(pairs, lambda pair: [(pair.other, pair.cross_requests())])
        for tenant, keys in wanted.items():
            tenant.results.update(await self._request(tenant, keys))
        wanted = await self._plan(
            pairs, lambda pair: [(each, pair.to_repeat()) for each in (pair.own, pair.other)]
        )
        # The tenants take turns, so that a deploy shows as a change within one of them. Each asks twice
        # in a row, so that a round-robin balancer cannot give each its own replica.
        for tenant in [*wanted, *wanted]:
            for _ in range(2):
                tenant.repeats.append(await self._request(tenant, wanted[tenant]))

    async def _plan(
        self,
        pairs: Sequence[TenantPair],
        requests_of: Callable[[TenantPair], Iterable[tuple[Tenant, list[CacheKey]]]],
    ) -> dict[Tenant, dict[CacheKey, None]]:
        """Return the requests that each tenant has to send, each once."""
        wanted: dict[Tenant, dict[CacheKey, None]] = defaultdict(dict)
        for tenant, keys in await asyncio.to_thread(list, chain.from_iterable(map(requests_of, pairs))):
            if keys:
                wanted[tenant] |= dict.fromkeys(keys)
        return wanted

    async def _request(self, tenant: Tenant, keys: Iterable[CacheKey]) -> dict[CacheKey, CacheableResult]:
        outcome: dict[CacheKey, CacheableResult] | Failure = STOPPED
        if not self._stopping.is_set():
            with contextlib.suppress(Stopped):
                outcome = await self._sessions[tenant].request_as_tenant(list(keys), self._secrets)
        if outcome is STOPPED:
            raise _Unanswered(STOPPED.message)
        if isinstance(outcome, Failure):
            # The failure's text is left out, since the other tenants' captures get this message too.
            raise _Unanswered(f"A request as {tenant.name} got no answer ({outcome.kind}).")
        return outcome


def _has_differing_replicas(result: Result) -> bool:
    return any(finding.rule == REPLICAS_DIFFER.name for finding in (*result.findings, *result.ignored))


def _client_of(capture: Capture) -> Hashable:
    return capture.handshake and capture.handshake.revision, capture.origin.client_name
