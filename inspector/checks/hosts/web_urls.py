"""URIs as the URL Standard reads them, which both JavaScript's `URL` and pydantic follow."""


def respelled(uri: str) -> str | None:
    """The URI as such a parser writes it back, or `None` if it refuses it."""
    # Ordinary URIs never get here, and the import would slow every start.
    from pydantic_core import Url

    try:
        return str(Url(uri))
    except ValueError:
        return None
