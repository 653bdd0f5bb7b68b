"""A dataclass decorator for values that never change, at half the cost of `frozen=True`."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def frozen(cls: type[T], /) -> type[T]: ...


@overload
def frozen(
    *, eq: bool = True, repr: bool = True, slots: bool = False, kw_only: bool = False
) -> Callable[[type[T]], type[T]]: ...


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(
    cls: Any = None, /, *, eq: bool = True, repr: bool = True, slots: bool = False, kw_only: bool = False
) -> Any:
    """Like `dataclass(frozen=True)`, except that mypy forbids assignment, and nothing checks at run time.

    `dataclass` compiles six methods for each such class at every start, and its `__init__` has to get past
    its own `__setattr__` for each field. Here only `__init__` is compiled.
    """

    def decorate(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` formats the signature, which is slow
        cls = dataclass(cls, eq=False, repr=False, slots=slots, kw_only=kw_only)
        if eq:
            _compare_by_fields(cls)
        if repr:
            cls.__repr__ = _repr
        return cls

    return decorate(cls) if cls else decorate


def _compare_by_fields(cls: Any) -> None:
    key = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))

    def equals(self: object, other: object) -> Any:
        if type(other) is not type(self):
            return NotImplemented
        return key(self) == key(other)

    cls.__eq__ = equals
    cls.__hash__ = lambda self: hash(key(self))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
