"""The ways to bend a server. Each module has `bends(random)`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Bend:
    name: str
    apply: Callable  # takes a `BentServer`
    conforms: bool = False  # by the specs' own words; left false where they are unclear
    modern: bool | None = None  # the only era that it applies to
    is_heavy: bool = False  # it takes seconds, so it is never in a sample or a pair
