"""Searches a server for skills that it does not list. It only lists and reads, and never calls a tool."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from inspector.checks.causes.inventory.guesses import uris_to_try
from inspector.checks.causes.inventory.traces import LISTS, Inventory
from inspector.checks.unlisted.whereabouts import name_of
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Reply
from inspector.model.values import member
from inspector.sources.paging import follow_pages
from inspector.sources.server import ServerSource


async def find_skills(source: ServerSource, capture: Capture, typed: Sequence[str] = ()) -> Capture:
    """Look for the `typed` names or URIs, or else for any skill. Return the capture with the replies."""
    capture = replace(capture, other_pages=(*capture.other_pages, *await _other_lists(source, capture)))
    names = [name_of(each) for each in typed]
    for _ in range(2):  # the first round may read an index, which has more names
        await source.ask_directly(await asyncio.to_thread(uris_to_try, Inventory(capture, names)))
        asked = source.fill(replace(capture, source=None))
        capture = replace(
            capture,
            direct_gets={**capture.direct_gets, **asked.direct_gets},
            direct_reads={**capture.direct_reads, **asked.direct_reads},
            startup_log=capture.startup_log or asked.startup_log,
        )
    return capture


async def _other_lists(source: ServerSource, capture: Capture) -> list[Reply]:
    """Request the lists that the capture lacks. Those of resources are requested whatever is declared."""
    client = source.client
    known = {page.method for page in Inventory(capture).pages}
    pages: dict[str, list[Reply]] = {}
    for method, key in LISTS.items():
        is_offered = method.startswith("resources/") or member(client.handshake.capabilities, key) is not None
        if is_offered and method not in known:
            pages[method] = []
    await asyncio.gather(*(follow_pages(client, each, {}, LISTS[each], pages[each].append) for each in pages))
    return [page for own in pages.values() for page in own]
