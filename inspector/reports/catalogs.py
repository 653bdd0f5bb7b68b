"""What a host tells its model about the skills, as reports and the window show it."""

from inspector.model.results.model_catalog import ModelCatalog, Visibility
from inspector.model.text import count
from inspector.reports.types import CatalogRow, HostRow, VerificationDocument

LABELS = {
    Visibility.DESCRIBED: "Described",
    Visibility.NAMED_ONLY: "Name only",
    Visibility.OMITTED: "Left out",
    Visibility.OPTED_OUT: "User only",
}
_NEARLY_FULL = 0.8


def catalog_row(catalog: ModelCatalog) -> CatalogRow:
    def uris_of(visibility: Visibility) -> list[str]:
        return [item.uri for item in catalog.having(visibility)]

    return {
        "described": uris_of(Visibility.DESCRIBED),
        "named_only": uris_of(Visibility.NAMED_ONLY),
        "omitted": uris_of(Visibility.OMITTED),
        "opted_out": uris_of(Visibility.OPTED_OUT),
        "summary": catalog.summary,
        "budget": catalog.budget,
        "built_in": catalog.built_in,
        "needed": catalog.needed,
        "to_cut": catalog.to_cut,
        "description_limit": catalog.description_limit,
        "sizes": {item.uri: item.size for item in catalog.items},
        "assumptions": list(catalog.assumptions),
    }


def size_of(catalog: CatalogRow, uris: list[str]) -> int:
    return sum(catalog["sizes"][uri] for uri in uris)


def usage(catalog: CatalogRow) -> str:
    """Say how full the budget is, and what to cut."""
    text = f"These skills and the host's own need {count(catalog['needed'], 'character')}"
    if not catalog["to_cut"]:
        return f"{text}, out of a budget of {catalog['budget']:,}."
    text += f", which is {catalog['to_cut']:,} over the budget."
    if limit := catalog["description_limit"]:
        return f"{text} All would fit with descriptions of at most {count(limit, 'character')}."
    return f"{text} Shorter descriptions alone would not be enough."


def tight_budgets(document: VerificationDocument) -> list[str]:
    """Return a line for each host with a tight budget, unless a finding already says that it is exceeded."""
    is_reported = any(problem["rule"] == "catalog-over-budget" for problem in document["problems"])
    hosts = [
        host
        for host in document["hosts"]
        if host["catalog"] and not (is_reported and host["catalog"]["to_cut"])
    ]
    return [line for host in hosts for line in _line_if_tight(host)]


def _line_if_tight(host: HostRow) -> list[str]:
    """Return one line about a host's catalog, if it leaves little or no room for the user's other skills."""
    catalog = host["catalog"]
    if catalog is None or catalog["needed"] < _NEARLY_FULL * catalog["budget"]:
        return []
    # A catalog that is just over its budget must not show as 100%.
    percent = max(100 * catalog["needed"] // catalog["budget"], 101 if catalog["to_cut"] else 0)
    return [
        f"{host['title']} {catalog['summary']}. They need {percent:,}% of a budget"
        " that the user's other skills share."
    ]
