"""What the check of one tenant against another found. It holds none of the other tenant's content."""

from inspector.model.frozen import frozen

MISSING = 0


@frozen
class ComparedItem:
    """One item of a result, such as a listed skill or a file, in each repetition of a request.

    Equal numbers stand for equal content, and `MISSING` for an item that was left out or refused.
    """

    name: str  # empty if only the other tenant got the item
    own: tuple[int, ...]
    other: tuple[int, ...]


@frozen
class ComparedRequest:
    """A request that both tenants repeated, since its result was public for this one, and differed."""

    method: str
    uri: str | None
    items: tuple[ComparedItem, ...]  # only those that were not always the same


@frozen
class Access:
    """A request for a skill that is not listed for the other tenant, and that got this tenant's content."""

    skill: str  # its key
    method: str
    uri: str


@frozen
class TenantCheck:
    """The check of a target against another with the same URL and other credentials."""

    own_name: str
    other_name: str
    requests: tuple[ComparedRequest, ...] = ()
    accesses: tuple[Access, ...] = ()
    has_same_listing: bool | None = None  # `None` if the listings were not compared
    left_out: tuple[str, ...] = ()  # a sentence for each part that was not compared
    failure: str | None = None  # why the extra requests were not all answered


# Stands in for the checks of a run that did not repeat them all, although the last ones failed.
OVERDUE = TenantCheck("", "", failure="overdue")
