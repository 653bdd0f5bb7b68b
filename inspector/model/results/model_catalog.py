"""What a host tells its model about a server's skills."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

from inspector.model.frozen import frozen


class Visibility(StrEnum):
    DESCRIBED = "described"
    NAMED_ONLY = "named_only"
    OMITTED = "omitted"
    OPTED_OUT = "opted_out"  # the skill asks not to be shown to the model, and takes no room


@frozen(slots=True)
class CatalogItem:
    key: str  # the skill's
    uri: str
    visibility: Visibility
    size: int  # the characters that it takes to describe the skill, with the host's markup
    description_length: int


@frozen
class ModelCatalog:
    """The list of skills that a host sends to its model, within a budget of characters."""

    items: tuple[CatalogItem, ...]  # in the host's order
    budget: int
    built_in: int  # the part of the budget that the host's own skills take
    # If the skills exceed the budget: the longest that each description may be for all to fit, if any.
    description_limit: int | None
    assumptions: tuple[str, ...]  # a sentence each

    @cached_property
    def needed(self) -> int:
        """The characters that it takes to describe every skill, including the host's own."""
        return self.built_in + sum(item.size for item in self.items)

    @property
    def to_cut(self) -> int:
        return max(0, self.needed - self.budget)

    @cached_property
    def by_key(self) -> Mapping[str, CatalogItem]:
        return {item.key: item for item in self.items}

    def having(self, visibility: Visibility) -> list[CatalogItem]:
        return [item for item in self.items if item.visibility is visibility]

    @cached_property
    def undescribed(self) -> int:
        """The number of skills that lose their description to the budget."""
        return len(self.having(Visibility.NAMED_ONLY)) + len(self.having(Visibility.OMITTED))

    @property
    def summary(self) -> str:
        described = len(self.having(Visibility.DESCRIBED))
        parts = [f"describes {described:,} of {described + self.undescribed:,} to its model"]
        if named := len(self.having(Visibility.NAMED_ONLY)):
            parts.append(f"only names {named:,}")
        if omitted := len(self.having(Visibility.OMITTED)):
            parts.append(f"leaves out {omitted:,}")
        return ", ".join(parts)
