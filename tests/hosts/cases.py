"""Test servers generated from a seed: each mutation, in each era."""

from dataclasses import dataclass
from random import Random

from tests.hosts.mutations import (
    agents,
    catalogs,
    composed,
    connections,
    exchanges,
    fields,
    frontmatter,
    gateways,
    names,
    serialisers,
)
from tests.hosts.server import MutatedServer

# In the order in which two mutations are applied, so that the first does not undo the second.
FAMILIES = {
    "names": names,
    "frontmatter": frontmatter,
    "agents": agents,
    "composed": composed,
    "catalogs": catalogs,
    "exchanges": exchanges,
    "serialisers": serialisers,
    "gateways": gateways,
    "fields": fields,
    "connections": connections,
}
PAIRS = 200


@dataclass(frozen=True)
class Case:
    seed: int
    family: str
    mutations: tuple
    modern: bool

    @property
    def name(self):
        """The name also seeds the server, so rewording a mutation changes the published figures."""
        era = "modern" if self.modern else "legacy"
        return (
            f"{self.seed} {self.family} {era}: {' AND '.join(mutation.name for mutation in self.mutations)}"
        )

    @property
    def conforms(self):
        return all(mutation.conforms for mutation in self.mutations)

    @property
    def is_heavy(self):
        return any(mutation.is_heavy for mutation in self.mutations)

    @property
    def timeout(self):
        """Seconds to wait for a reply. A host silently drops some malformed replies, and keeps waiting."""
        if self.is_heavy:
            return 60
        return 5

    def server(self):
        server = MutatedServer(Random(self.name), modern=self.modern)
        for mutation in self.mutations:
            mutation.apply(server)
        return server


def cases(seed):
    single = list(single_mutations(seed))
    return [*single, *pairs(single, seed)]


def pairs(single, seed):
    """Yield cases with two mutations from two families. Each family is equally likely."""
    random = Random(f"{seed} pairs")
    by_family = light_by_family(single)
    for _ in range(PAIRS):
        families = sorted(random.sample(list(FAMILIES), 2), key=list(FAMILIES).index)
        first = random.choice(by_family[families[0]])
        fitting = [
            case for case in by_family[families[1]] if case.mutations[0].modern in (None, first.modern)
        ]
        yield Case(seed, "pairs", first.mutations + random.choice(fitting).mutations, first.modern)


def single_mutations(seed):
    """Yield a case for each mutation. Consecutive seeds pick opposite eras, if it applies to both."""
    for family, module in FAMILIES.items():
        for mutation in module.mutations(Random(f"{seed} {family}")):
            modern = mutation.modern
            if modern is None:
                modern = (Random(mutation.name).randrange(2) + seed) % 2 == 0
            yield Case(seed, family, (mutation,), modern)


def light_by_family(all_cases):
    by_family = {}
    for case in all_cases:
        if not case.is_heavy:
            by_family.setdefault(case.family, []).append(case)
    return by_family


def sample(all_cases, count, seed):
    """Return the same number of cases from each family, without the slow ones."""
    by_family = light_by_family(all_cases)
    share = count // len(by_family)
    return [case for own in by_family.values() for case in Random(seed).sample(own, min(share, len(own)))]
