"""Servers from a seed: each bend, in each era, in surroundings that the seed picks."""

from dataclasses import dataclass
from random import Random

from tests.readers.bends import (
    catalogs,
    composed,
    connections,
    exchanges,
    fields,
    frontmatter,
    names,
    serialisers,
)
from tests.readers.server import BentServer

# In the order in which two bends are applied, so that the first does not undo the second.
FAMILIES = {
    "names": names,
    "frontmatter": frontmatter,
    "composed": composed,
    "catalogs": catalogs,
    "exchanges": exchanges,
    "serialisers": serialisers,
    "fields": fields,
    "connections": connections,
}
PAIRS = 200


@dataclass(frozen=True)
class Case:
    seed: int
    family: str
    bends: tuple
    modern: bool

    @property
    def name(self):
        era = "modern" if self.modern else "legacy"
        return f"{self.seed} {self.family} {era}: {' AND '.join(bend.name for bend in self.bends)}"

    @property
    def conforms(self):
        return all(bend.conforms for bend in self.bends)

    @property
    def is_heavy(self):
        return any(bend.is_heavy for bend in self.bends)

    @property
    def patience(self):
        """In seconds. A reader drops some malformed replies unseen, and then waits."""
        if self.is_heavy:
            return 60
        return 5

    def server(self):
        server = BentServer(Random(self.name), modern=self.modern)
        for bend in self.bends:
            bend.apply(server)
        return server


def cases(seed):
    single = list(single_bends(seed))
    return [*single, *pairs(single, seed)]


def pairs(single, seed):
    """Two bends from two families, each family as likely as another."""
    random = Random(f"{seed} pairs")
    by_family = light_by_family(single)
    for _ in range(PAIRS):
        families = sorted(random.sample(list(FAMILIES), 2), key=list(FAMILIES).index)
        first = random.choice(by_family[families[0]])
        fitting = [case for case in by_family[families[1]] if case.bends[0].modern in (None, first.modern)]
        yield Case(seed, "pairs", first.bends + random.choice(fitting).bends, first.modern)


def single_bends(seed):
    """A bend that applies to both eras gets the one that the seed picks; the next seed gets the other."""
    for family, module in FAMILIES.items():
        for bend in module.bends(Random(f"{seed} {family}")):
            modern = bend.modern
            if modern is None:
                modern = (Random(bend.name).randrange(2) + seed) % 2 == 0
            yield Case(seed, family, (bend,), modern)


def light_by_family(all_cases):
    by_family = {}
    for case in all_cases:
        if not case.is_heavy:
            by_family.setdefault(case.family, []).append(case)
    return by_family


def sample(all_cases, count, seed):
    """As many from each family, without the heavy ones."""
    by_family = light_by_family(all_cases)
    share = count // len(by_family)
    return [case for own in by_family.values() for case in Random(seed).sample(own, min(share, len(own)))]
