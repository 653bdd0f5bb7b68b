"""`frozen` classes behave as the standard library's frozen dataclasses do."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import pytest

from inspector.model.frozen import frozen


def observed(decorator, options):
    @decorator(**options)
    class Row:
        uri: str
        size: int = 0
        note: str = field(default="", compare=False)
        token: str = field(default="secret", repr=False)

    @decorator(**options)
    class OtherRow(Row):
        pass

    row = Row(uri="a")
    changed = [replace(row, **change) for change in ({}, {"size": 1}, {"note": "b"}, {"token": "c"})]
    values = [row, *changed, OtherRow(uri="a"), ("a", 0, "secret")]
    return (
        [one == other for one, other in product(values, repeat=2)],
        len(set(values)),
        [repr(value).partition(" at 0x")[0] for value in values],
        hasattr(row, "__dict__"),
    )


@pytest.mark.parametrize("options", [{}, {"eq": False}, {"repr": False}, {"slots": True}, {"kw_only": True}])
def test_equality_hash_and_repr_are_those_of_a_frozen_dataclass(options):
    assert observed(frozen, options) == observed(partial(dataclass, frozen=True), options)
