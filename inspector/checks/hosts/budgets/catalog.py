"""Predicts which skills a host describes to its model, which it only names, and which it leaves out."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from inspector.checks.hosts.budgets.budget import SERVER_NAME, CatalogBudget
from inspector.model.evidence.capture import Kind, Skill
from inspector.model.results.model_catalog import CatalogItem, ModelCatalog, Visibility
from inspector.model.values import member, string


class _Offer(NamedTuple):
    """A skill that the host would like to describe."""

    key: str
    name: str
    description: str
    uri: str
    is_opted_out: bool


def model_catalog(budget: CatalogBudget, skills: Iterable[Skill], kind: Kind) -> ModelCatalog:
    offers = [_offer(skill, budget) for skill in skills]
    offers.sort(key=lambda offer: budget.order(offer.uri))
    shown = [offer for offer in offers if not offer.is_opted_out]
    sizes = [budget.size_described(offer.name, offer.description, offer.uri) for offer in shown]
    described = _how_many_fit(sizes, budget.characters - budget.built_in)
    name_sizes = (budget.size_named(offer.name) for offer in shown[described:])
    named = _how_many_fit(name_sizes, budget.name_characters)

    items = []
    for position, (offer, size) in enumerate(zip(shown, sizes, strict=True)):
        visibility = Visibility.OMITTED
        if position < described:
            visibility = Visibility.DESCRIBED
        elif position < described + named:
            visibility = Visibility.NAMED_ONLY
        items.append(CatalogItem(offer.key, offer.uri, visibility, size, len(offer.description)))
    for offer in offers:
        if offer.is_opted_out:
            items.append(CatalogItem(offer.key, offer.uri, Visibility.OPTED_OUT, 0, len(offer.description)))
    return ModelCatalog(
        items=tuple(items),
        budget=budget.characters,
        built_in=budget.built_in,
        description_limit=_description_limit(shown, budget) if described < len(shown) else None,
        assumptions=tuple(_assumptions(kind)),
    )


def _how_many_fit(sizes: Iterable[int], room: int) -> int:
    return sum(1 for _ in takewhile(lambda total: total <= room, accumulate(sizes)))


def _offer(skill: Skill, budget: CatalogBudget) -> _Offer:
    entry = skill.entry
    description = string(entry.frontmatter, "description") or ""
    is_opted_out = member(entry.frontmatter, budget.opt_out_field) is True
    return _Offer(skill.key, entry.name or "", description, entry.uri or "", is_opted_out)


def _description_limit(offers: Sequence[_Offer], budget: CatalogBudget) -> int | None:
    """Return the greatest length to shorten the descriptions to, so that all fit."""

    def is_too_long(length: int) -> bool:
        sizes = (budget.size_described(each.name, each.description[:length], each.uri) for each in offers)
        return _how_many_fit(sizes, budget.characters - budget.built_in) < len(offers)

    longest = max(len(offer.description) for offer in offers)
    return bisect_right(range(1, longest + 1), False, key=is_too_long) or None


def _assumptions(kind: Kind) -> Iterator[str]:
    yield "The user's other skills share this budget, so leave room for them."
    yield f"The figures assume that the user names the server `{SERVER_NAME}`. A longer name takes more room."
    if kind is Kind.FOLDER:
        yield "The order follows from the skills' URIs, so a server with other URIs loses other descriptions."
