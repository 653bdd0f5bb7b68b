"""Follows pagination cursors to the last page, or to a limit."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from inspector.model import limits
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.values import Json, items, member, show_value
from inspector.sources.wire.client import Client


async def follow_pages(
    client: Client,
    method: str,
    params: Mapping[str, Json],
    key: str,
    on_page: Callable[[Reply], None],
    max_items: int = limits.ENTRIES,
) -> Failure | None:
    """Pass each page, even a failed one, to `on_page`. Return a failure for a bad cursor or a limit.

    A page with too many items is passed on as a failure, so that no work is spent on its items.
    """
    seen: set[str] = set()
    total = empty_pages = 0
    page_params = params
    while True:
        page = await client.request(method, page_params)
        found = len(items(page.result, key))
        total += found
        if total > max_items:
            failure = _past_limit(method, max_items, "entries")
            on_page(replace(page, result=None, failure=failure))
            return failure
        on_page(page)
        empty_pages = 0 if found else empty_pages + 1
        # Any cursor except null means that more pages follow, even an empty string.
        if (cursor := member(page.result, "nextCursor")) is None:
            return None
        if bad := check_cursor(method, cursor, seen):
            return bad
        seen.add(cursor)
        for used, limit, unit in (
            (len(seen), limits.PAGES, "pages"),
            (empty_pages, limits.EMPTY_PAGES, "empty pages in a row"),
            (total, max_items, "entries"),
        ):
            if used >= limit:
                return _past_limit(method, limit, unit)
        page_params = {**params, "cursor": cursor}


def check_cursor(method: str, cursor: Json, seen: set[str]) -> Failure | None:
    """Return a failure if the cursor is not a string, or was returned before."""
    if not isinstance(cursor, str):
        problem = f"returned {show_value(cursor)} as its cursor, not a string"
    elif cursor in seen:
        problem = f"returned the cursor {show_value(cursor)} a second time"
    else:
        return None
    return Failure(FailureKind.MALFORMED, f"{method} {problem}.")


def _past_limit(method: str, limit: int, unit: str) -> Failure:
    return Failure(FailureKind.LIMIT, f"{method} exceeds the limit of {limit:,} {unit}.")
