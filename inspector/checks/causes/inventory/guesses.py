"""The URIs at which a server may serve skills that it does not list."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from inspector.checks.causes.inventory.traces import Inventory, TracePlace, plain_name
from inspector.model import uris
from inspector.model.evidence.capture import DRAFT_INDEX, OUTSIDE_SCHEMES

_VARIABLE = re.compile(r"\{([/?&#+]?)([^{}]*)\}")
_FILE_VARIABLE = re.compile(r"path|file|resource|\*", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(zip|skill|tgz|gz|tar)$")
_NAMES = 3
_SHAPES = 3
_MOST = 12


def uris_to_try(inventory: Inventory) -> list[str]:
    """Return a few URIs for the wanted names, or else for a sample of the skills that have a trace."""
    wanted = set(map(plain_name, inventory.wanted))
    traces = [trace for trace in inventory.traces if not wanted or plain_name(trace.name) in wanted]
    found = [] if inventory.capture.skills or inventory.capture.draft else [DRAFT_INDEX]
    for place in (TracePlace.RESOURCE, TracePlace.TEMPLATE, TracePlace.INSTRUCTIONS):
        own = [trace for trace in traces if trace.place is place and not _ARCHIVE.search(trace.where)]
        if place is TracePlace.RESOURCE:
            found += [trace.where for trace in own if not trace.name][:1]  # perhaps an index
        found += [filled(trace.where, trace.name) for trace in own if trace.name][:_NAMES]
    names = inventory.wanted or dict.fromkeys(trace.name for trace in traces if trace.name)
    shapes = list(islice(_shapes(inventory), 2 * _SHAPES + 1))
    for name in islice(names, max(_NAMES, len(wanted))):
        found += [filled(shape, name) for shape in shapes]

    listed = {trace.where for trace in inventory.at(TracePlace.RESOURCE) if trace.where.startswith("file:")}
    safe = [
        uri for uri in dict.fromkeys(found) if uri in listed or not uri.lower().startswith(OUTSIDE_SCHEMES)
    ]
    return safe[: _MOST * max(1, len(wanted))]


def _shapes(inventory: Inventory) -> Iterator[str]:
    """Yield templates for a skill's URI: the usual one, the server's own, and those of its listed skills."""
    yield f"skill://{{name}}/{uris.SKILL_FILE}"
    yield from [trace.where for trace in inventory.at(TracePlace.TEMPLATE) if not trace.name][:_SHAPES]
    roots = (skill.entry.root or "" for skill in inventory.capture.skills)
    for parent in dict.fromkeys(root.rpartition("/")[0] for root in roots if "/" in root):
        yield f"{parent}/{{name}}/{uris.SKILL_FILE}"


def filled(template: str, name: str) -> str:
    """Fill a URI template: a variable for a file gets SKILL.md, and any other the skill's name."""
    quoted = quote(name, errors="replace")
    has_name = quoted in uris.segments(template)

    def value(variable: re.Match[str]) -> str:
        nonlocal has_name
        operator, key = variable.groups()
        if operator in ("?", "&", "#"):
            return ""
        text = quoted
        if has_name or (_FILE_VARIABLE.search(key) and variable.end() == len(template)):
            text = uris.SKILL_FILE if has_name else f"{quoted}/{uris.SKILL_FILE}"
        has_name = True
        return operator.removeprefix("+") + text

    return _VARIABLE.sub(value, template)
