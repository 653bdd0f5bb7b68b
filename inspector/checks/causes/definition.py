"""How a cause is defined: a test function, decorated with the cause's name, summary and fix."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause

Test = TypeVar("Test")
Fields = ParamSpec("Fields")
Definition = TypeVar("Definition")
Case = TypeVar("Case")


@frozen
class CauseDefinition(Generic[Test]):
    """A known cause. Each subclass says what its `test` receives and returns."""

    test: Test
    name: str
    summary: str
    fix: str
    same_content: bool = field(default=False, kw_only=True)  # see `Cause.same_content`

    def cause(self, proof: str, *, proven: bool) -> Cause:
        return Cause(self.name, self.summary, proven, self.fix, proof, same_content=self.same_content)


class CauseTable(list[Definition], Generic[Test, Fields, Definition]):
    """Causes of one kind, in the order in which they are defined and tried."""

    def __init__(self, kind: Callable[Concatenate[Test, Fields], Definition]) -> None:
        self._kind = kind

    def define(self, *args: Fields.args, **kwargs: Fields.kwargs) -> Callable[[Test], Test]:
        """Return a decorator that adds a cause to the table, with the decorated function as its test."""

        def add(test: Test) -> Test:
            self.append(self._kind(test, *args, **kwargs))
            return test

        return add


@frozen
class CauseEvidence:
    """The evidence for a cause of a failure."""

    proof: str
    proven: bool = False  # no other ordinary explanation fits
    first_step: str = ""  # advice that goes before the fix, and may name this server's own values
    fix: str = ""  # replaces the general fix, where the evidence calls for other advice


class FailureCause(CauseDefinition[Callable[[Case], Iterable[CauseEvidence]]]):
    """A cause whose test yields a `CauseEvidence` if it fits the failure, and nothing otherwise."""


def first_cause(definitions: Iterable[FailureCause[Case]], case: Case) -> Cause | None:
    """Return the first cause whose test matches."""
    for definition in definitions:
        for match in definition.test(case):
            fix = f"{match.first_step} {match.fix or definition.fix}".lstrip()
            return Cause(definition.name, definition.summary, match.proven, fix, match.proof)
    return None


def combined(parts: Sequence[Cause | CauseDefinition[Any]], proof: str, *, proven: bool = True) -> Cause:
    """Combine several causes into one. A sentence that their fixes share appears once."""
    sentences = (sentence for part in parts for sentence in re.split(r"(?<=\.) (?=[A-Z])", part.fix))
    name = "+".join(part.name for part in parts)
    summary = ". ".join(part.summary for part in parts)
    fix = " ".join(dict.fromkeys(sentences))
    return Cause(name, summary, proven, fix, proof, same_content=all(part.same_content for part in parts))
