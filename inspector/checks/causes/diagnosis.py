"""What the tables of causes for a failure are made of: suspects, each with a test of the evidence."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from inspector.model.results.findings import Cause
from inspector.model.text import shorten, some_of

Evidence = TypeVar("Evidence")

_NAMED = 3


@dataclass(frozen=True)
class Sign:
    """What speaks for a suspect. It is `proven` only if the evidence leaves no other ordinary story."""

    proof: str
    proven: bool = False
    first_step: str = ""  # goes before the suspect's fix, with this server's own values in it


@dataclass(frozen=True)
class Suspect(Generic[Evidence]):
    name: str
    summary: str
    fix: str
    test: Callable[[Evidence], Sign | None]


def first_cause(suspects: Iterable[Suspect[Evidence]], evidence: Evidence) -> Cause | None:
    for suspect in suspects:
        sign = suspect.test(evidence)
        if sign:
            fix = f"{sign.first_step} {suspect.fix}".lstrip()
            return Cause(suspect.name, suspect.summary, sign.proven, fix, sign.proof)
    return None


def line_with(pattern: str, text: str, apart_from: Sequence[str] = ()) -> str | None:
    """The last line that matches, in any case: in quotes, and cut short. A traceback ends with its error."""
    for line in reversed(text.splitlines()):
        searched = line
        for name in apart_from:
            searched = searched.replace(name, "")
        if re.search(pattern, searched, re.IGNORECASE):
            words = shorten(line.strip().lstrip("| "), 200)
            return f'"{words}"'
    return None


def a_few_of(names: Sequence[str]) -> str:
    """Short enough for a cause's proof."""
    return some_of([shorten(name, 120) for name in names], _NAMED)
