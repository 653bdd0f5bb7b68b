"""Servers from a seed: each bend, in each era, in surroundings that the seed picks."""

from dataclasses import dataclass
from random import Random

from tests.readers.bends import exchanges, fields, frontmatter, names
from tests.readers.server import BentServer

FAMILIES = {"fields": fields, "names": names, "frontmatter": frontmatter, "exchanges": exchanges}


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


def cases(seed, families=FAMILIES):
    """A bend that applies to both eras gets the one that the seed picks; the next seed gets the other."""
    for family, module in families.items():
        for bend in module.bends(Random(f"{seed} {family}")):
            modern = bend.modern
            if modern is None:
                modern = (Random(bend.name).randrange(2) + seed) % 2 == 0
            yield Case(seed, family, (bend,), modern)


def sample(all_cases, count, seed):
    """As many from each family, without the heavy ones."""
    by_family = {}
    for case in all_cases:
        if not case.is_heavy:
            by_family.setdefault(case.family, []).append(case)
    share = count // len(by_family)
    return [case for own in by_family.values() for case in Random(seed).sample(own, min(share, len(own)))]
