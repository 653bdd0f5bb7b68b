"""The ways to mutate a server. Each module has `mutations(random)`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Mutation:
    name: str
    apply: Callable  # takes a `MutatedServer`
    conforms: bool = False  # according to the specs; false if they are unclear
    modern: bool | None = None  # the only era that it applies to
    is_heavy: bool = False  # it takes seconds, so it is never in a sample or a pair
