"""Plans the requests that check one tenant against another, and turns their results into evidence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from inspector.model import limits, uris
from inspector.model.evidence.capture import Capture, Found, Skill
from inspector.model.evidence.tenants import MISSING, Access, ComparedItem, ComparedRequest, TenantCheck
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import count, some_of
from inspector.sources.cacheable import GET, LISTING, READ, CacheableResult, CacheKey, results_in


@dataclass(eq=False)
class Tenant:
    """One target's run, and the results of its extra requests."""

    name: str
    capture: Capture
    repeats: list[dict[CacheKey, CacheableResult]] = field(default_factory=list)

    @cached_property
    def results(self) -> dict[CacheKey, CacheableResult]:
        """The first result of each request, in the run or after it."""
        return results_in(self.capture)

    @cached_property
    def public(self) -> list[CacheKey]:
        """The requests of the run whose result is public."""
        return [key for key, result in results_in(self.capture).items() if result.is_public]

    @cached_property
    def offered(self) -> set[str]:
        """The canonical URI of each file that the listing or the instructions offer to this tenant."""
        skills = (skill for skill in self.capture.skills if skill.found is not Found.REQUESTED)
        return {uris.canonical(uri) for skill in skills for uri in skill.file_uris()}

    def lists(self, uri: str) -> list[bool | None]:
        """Return whether each repeated listing has this skill, or `None` for one that failed."""
        return [None if names is None else uris.canonical(uri) in names for names in self._listed_again]

    @cached_property
    def _listed_again(self) -> list[set[str] | None]:
        listings = (repeat[LISTING].content for repeat in self.repeats)
        return [None if listing is None else set(map(uris.canonical, listing)) for listing in listings]


class TenantPair:
    """Checks what `own` is served against what `other` is served.

    `other` sends `cross_requests`, then both repeat `to_repeat`, and then `evidence` is complete.
    """

    def __init__(self, own: Tenant, other: Tenant, secrets: Secrets) -> None:
        self.own = own
        self.other = other
        self._secrets = secrets
        self._left_out: list[str] = []

    def cross_requests(self) -> list[CacheKey]:
        """Return the requests for skills that are listed for `own` but not for `other`."""
        return [key for skill in self._exclusive_skills for key in self._requests_for(skill)]

    def to_repeat(self) -> list[CacheKey]:
        """Return the requests that tell a difference between tenants from a change over time."""
        # A deploy may have changed who is listed a skill.
        return [*self._suspects, LISTING] if self._accesses else self._suspects

    def evidence(self) -> TenantCheck:
        requests = tuple(self._compared_requests())
        accesses = tuple(access for access in self._accesses if self._is_still_exclusive(access))
        has_same_listing = None
        if self._has_listings:
            has_same_listing = not self.own.results[LISTING].differs_from(self.other.results[LISTING])
        return TenantCheck(
            self.own.name, self.other.name, requests, accesses, has_same_listing, tuple(self._left_out)
        )

    @property
    def _has_listings(self) -> bool:
        return all(each.capture.listed_whole and LISTING in each.results for each in (self.own, self.other))

    @cached_property
    def _exclusive_skills(self) -> list[Skill]:
        if not self._has_listings:
            self._leave_out("the listings and who can read each skill, since a listing is incomplete")
            return []
        skills = [
            skill
            for skill in self.own.capture.selected_skills()
            if skill.found is Found.LISTED and skill.entry.uri
            if uris.canonical(skill.entry.uri) not in self.other.offered
        ]
        # One tenant must never send another's credential.
        with_secret = [skill for skill in skills if self._has_secret(skill)]
        if with_secret:
            self._leave_out(f"{count(len(with_secret), 'skill')} with a credential in a URI")
            skills = [skill for skill in skills if not self._has_secret(skill)]
        if rest := [skill.key for skill in skills[limits.TENANT_SKILLS :]]:
            self._leave_out(
                f"{count(len(rest), 'skill')} over the limit of {limits.TENANT_SKILLS} ({some_of(rest, 5)})"
            )
        return skills[: limits.TENANT_SKILLS]

    def _has_secret(self, skill: Skill) -> bool:
        return any(self._secrets.mask(uri) != uri for uri in skill.file_uris())

    def _requests_for(self, skill: Skill) -> list[CacheKey]:
        """Return requests for the entry, SKILL.md and one more file, which another handler may serve."""
        files = [uri for uri in skill.file_uris() if uris.canonical(uri) not in self.other.offered]
        return [CacheKey(GET, skill.entry.uri), *(CacheKey(READ, uri) for uri in files[:2])]

    def _both(self, key: CacheKey) -> tuple[CacheableResult, CacheableResult] | None:
        if key in self.own.results and key in self.other.results:
            return self.own.results[key], self.other.results[key]
        return None

    @cached_property
    def _accesses(self) -> list[Access]:
        accesses = []
        for skill in self._exclusive_skills:
            served = [both for key in self._requests_for(skill) if (both := self._both(key))]
            served = [(own, other) for own, other in served if own.content and other.content]
            # With other content, the other tenant has a skill of its own at this URI.
            if all(own.content == other.content for own, other in served):
                accesses += [Access(skill.key, own.key.method, str(own.key.uri)) for own, _ in served]
        return accesses

    def _is_still_exclusive(self, access: Access) -> bool:
        is_unlisted = all(listed is False for listed in self.other.lists(access.skill))
        return is_unlisted and all(self.own.lists(access.skill))

    @cached_property
    def _suspects(self) -> list[CacheKey]:
        """The requests whose result is public for `own`, and was different for `other`."""
        differing = [
            key for key in self.own.public if (both := self._both(key)) and both[0].differs_from(both[1])
        ]
        dynamic = self._dynamic_requests().intersection(differing)
        if dynamic:
            self._leave_out(f"{count(len(dynamic), 'public result')} of dynamic skills")
        suspects = []
        per_method: Counter[str] = Counter()
        for key in differing:
            if key not in dynamic:
                per_method[key.method] += 1
                if per_method[key.method] <= limits.TENANT_REPEATS:
                    suspects.append(key)
        for method, number in per_method.items():
            if number > limits.TENANT_REPEATS:
                rest = count(number - limits.TENANT_REPEATS, "differing result")
                self._leave_out(f"{rest} of {method} over the limit of {limits.TENANT_REPEATS}")
        return suspects

    def _dynamic_requests(self) -> set[CacheKey]:
        keys = set()
        for skill in self.own.capture.skills:
            if skill.entry.dynamic:
                keys |= {CacheKey(READ, uri) for uri in skill.reads}
                keys |= {CacheKey(page.method, page.params["uri"]) for page in skill.directories}
        return keys

    def _compared_requests(self) -> Iterator[ComparedRequest]:
        failed = []
        for key in self._suspects:
            own = [repeat[key] for repeat in self.own.repeats]
            other = [repeat[key] for repeat in self.other.repeats]
            if any(result.content is None for result in (*own, *other)):
                failed.append(key.uri or key.method)
            elif any(result.is_public for result in own):
                yield ComparedRequest(key.method, key.uri, tuple(_compared_items(own, other)))
        if failed:
            self._leave_out(f"{some_of(failed, 5)}, which failed when requested again")

    def _leave_out(self, what: str) -> None:
        self._left_out.append(f"Not checked against {self.other.name}: {what}.")


def _compared_items(
    own: Sequence[CacheableResult], other: Sequence[CacheableResult]
) -> Iterator[ComparedItem]:
    contents = [result.content or {} for result in (*own, *other)]
    for name in dict.fromkeys(name for content in contents for name in content):
        numbers: dict[str | None, int] = {None: MISSING}
        versions = tuple(numbers.setdefault(content.get(name), len(numbers)) for content in contents)
        if len(set(versions)) > 1:
            own_versions = versions[: len(own)]
            yield ComparedItem(name if any(own_versions) else "", own_versions, versions[len(own) :])
