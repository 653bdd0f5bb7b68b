"""Puts an inventory into words: where the skills are, what a host lacks, and the next step."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from inspector.checks.causes.failed_request import a_few_of
from inspector.checks.causes.inventory.traces import (
    LISTS,
    Inventory,
    SkillTrace,
    TracePlace,
    plain_name,
    plain_names,
)
from inspector.model import uris
from inspector.model.evidence.capture import EXTENSION, MODERN_REVISION, Kind, Skill
from inspector.model.evidence.replies import METHOD_NOT_FOUND
from inspector.model.settings.target import Era
from inspector.model.text import count, first_lines, one_line, shorten
from inspector.model.values import member, string

DECLARE = f'declare capabilities.extensions["{EXTENSION}"], and implement skills/list and skills/get'
SERVED = (TracePlace.GET, TracePlace.READ, TracePlace.RESOURCE, TracePlace.TEMPLATE, TracePlace.INDEX)
OFFERED = (*SERVED, TracePlace.TOOL, TracePlace.PROMPT, TracePlace.HANDSHAKE)
SHIP = (
    "Resolve the folder relative to the server's own file, not the working directory. Check that the build"
    " ships it: `files` in package.json, package data in a wheel, COPY and .dockerignore, git submodules."
)

_FASTMCP_PROVIDER = (
    "On FastMCP 4.2 or later, serve the folder with `SkillsDirectoryProvider` from `fastmcp.skills.provider`."
)
_FASTMCP_PROXY = "Pass `skills=True` to `create_proxy` or `ProxyProvider`, on FastMCP 4.2 or later."
_MOST_LINES = 4  # for each place


def where_they_are(traces: Sequence[SkillTrace]) -> str:
    """Return a sentence for each place, as in "The source folder has 2 skills (a, b)"."""
    sentences = []
    for place in dict.fromkeys(trace.place for trace in traces):
        own = [trace for trace in traces if trace.place is place]
        addresses = list(dict.fromkeys(trace.where for trace in own))
        named = [trace for trace in own if trace.name]
        if place in (TracePlace.GET, TracePlace.READ):
            sentences.append(f"{place} returns a skill for {shorten(addresses[0], 120)}.")
            continue
        what = a_few_of(addresses)
        if place is TracePlace.SOURCE:
            # A skill's first trace has its folder's name, and a second may have its own name.
            named = [next(same) for _, same in groupby(named, lambda trace: trace.where)]
        if names := list(dict.fromkeys(trace.name for trace in named)):
            what = f"{count(len(names), 'skill')} ({a_few_of(names)})"
            if place is not TracePlace.SOURCE:
                what += f", as in {shorten(named[0].where, 120)}"
        subject = place if "/" in place else place.capitalize()
        sentences.append(f"{subject} {'have' if place.endswith('s') else 'has'} {what}.")
    return " ".join(sentences)


def unoffered_skills(inventory: Inventory) -> list[Skill]:
    """Return the source folder's skills that the server names nowhere, if it names any."""
    source = inventory.capture.source
    names = {plain_name(trace.name) for trace in inventory.at(*OFFERED, TracePlace.INSTRUCTIONS)} - {""}
    return (
        [skill for skill in source.skills if names.isdisjoint(plain_names(skill))] if source and names else []
    )


def what_is_hidden(inventory: Inventory) -> str:
    """Say what only a tool could show, and which skills on disk may or may not be behind it."""
    sentences = []
    if not inventory.names_every_skill and (unnamed := unoffered_skills(inventory)):
        sentences.append(f"The server does not name {a_few_of([skill.label for skill in unnamed])}.")
    if tools := list(dict.fromkeys(trace.where for trace in inventory.at(TracePlace.TOOL))):
        sentences.append(
            f"The inspector never calls a tool, so it cannot see a missing skill or old text in what"
            f" {a_few_of(tools)} would return: call one from a host, and compare that with your files."
        )
    return " ".join(sentences)


def trace_lines(traces: Sequence[SkillTrace]) -> list[str]:
    """Return a line for each of the first few traces in each place."""
    lines = []
    for place in dict.fromkeys(trace.place for trace in traces):
        own = {t.where: f" ({t.detail})" if t.detail else "" for t in traces if t.place is place}
        shown = [one_line(shorten(f"In {place}: {where}{detail}", 300)) for where, detail in own.items()]
        lines += first_lines(shown, _MOST_LINES)
    return lines


def where_we_looked(inventory: Inventory) -> str:
    """Say which places the capture has evidence from, and which it has not, in a few lines."""
    capture = inventory.capture
    if capture.origin.kind is not Kind.SERVER:
        return f"Looked in the {capture.origin.kind}."
    answered = {page.method for page in inventory.pages if not page.failure}
    places = {
        "the listing": capture.listed_whole,
        **{method.split("/")[-2]: method in answered for method in LISTS},
        "instructions": bool(capture.handshake and capture.handshake.instructions),
        "the log": bool(inventory.log),
        "the source folder": capture.source is not None,
    }
    sentences = []
    if seen := [place for place, is_there in places.items() if is_there]:
        sentences.append(f"Looked in {', '.join(seen)}.")
    if capture.direct_reads:
        sentences.append(
            f"Tried {one_line(a_few_of(sorted(capture.direct_reads, key=lambda uri: (len(uri), uri))))}."
        )
    if unseen := [place.removeprefix("the ") for place, is_there in places.items() if not is_there]:
        sentences.append(f"Not available: {', '.join(unseen)}.")
    if example := capture.source_notes.other_markdown:
        example = one_line(shorten(example, 120))
        sentences.append(f"The source folder has Markdown files, such as {example}, but no SKILL.md.")
    return "\n".join(sentences)


def has_skill_files(traces: Sequence[SkillTrace]) -> bool:
    places = (TracePlace.GET, TracePlace.READ, TracePlace.RESOURCE, TracePlace.MANIFEST)
    return any(trace.place in places and uris.is_skill_uri(trace.where) for trace in traces)


def _without_frontmatter(inventory: Inventory, traces: Sequence[SkillTrace]) -> list[str]:
    listed = (trace.where for trace in traces if trace.place is TracePlace.RESOURCE and trace.name)
    fields = {uri: inventory.fields_at(uri) for uri in listed if uri in inventory.capture.direct_reads}
    lacking = [uri for uri, each in fields.items() if each is not None and not string(each, "name")]
    return lacking if len(lacking) == len(fields) else []  # otherwise they may be supporting files


def missing_for_hosts(inventory: Inventory, traces: Sequence[SkillTrace]) -> str:
    """Say what the server still needs before a host can load the skills of these traces."""
    return f"Missing for a host: {'; '.join(_missing(inventory, traces))}."


def _missing(inventory: Inventory, traces: Sequence[SkillTrace]) -> Iterator[str]:
    capture = inventory.capture
    handshake = capture.handshake
    if handshake and handshake.declaration is None:
        yield "the declaration"
    if handshake and member(handshake.capabilities, "resources") is None:
        yield "the `resources` capability"
    yield "skills/list" if capture.pages and capture.pages[0].failure else "an entry in skills/list"
    if any(reply.error_code == METHOD_NOT_FOUND for reply in capture.direct_gets.values()):
        yield "skills/get"
    if not has_skill_files(traces):
        yield "a resource whose URI ends in /NAME/SKILL.md"
    if lacking := _without_frontmatter(inventory, traces):
        yield f"frontmatter with `name` and `description` in {shorten(lacking[0], 120)}"
    if handshake and handshake.era is Era.LEGACY and not handshake.era_was_chosen:
        yield f"for some hosts, protocol {MODERN_REVISION}"


def next_step(inventory: Inventory, traces: Sequence[SkillTrace]) -> str:
    """Return the smallest change that lets a host load the skills of these traces."""
    capture = inventory.capture
    is_declared = capture.handshake is not None and capture.handshake.declaration is not None
    if not is_declared and (step := fastmcp_step(inventory)):
        return step
    steps = []
    if not has_skill_files(traces):
        kept = [trace.place for trace in traces if trace.place in (TracePlace.TOOL, TracePlace.PROMPT)]
        if kept:
            steps.append(f"Keep the {kept[0].partition('/')[0]} if you like.")
        steps.append("Serve each skill's text, with its frontmatter, as the resource skill://NAME/SKILL.md.")
    if is_declared and capture.listed_whole:
        steps.append("Add each skill to skills/list, or look for a filter that drops it there.")
    elif is_declared:
        steps.append("Implement skills/list and skills/get.")
    elif steps:
        steps.append(f"Then {DECLARE}.")
    else:
        steps.append(f"The files can stay where they are: {DECLARE}.")
        steps.append(
            "If the server already does, connect without any bridge or gateway, which may drop them."
        )
    return " ".join(steps)


def fastmcp_step(inventory: Inventory) -> str:
    """Return the change that turns on the extension in a FastMCP server, or "" for any other server."""
    handshake = inventory.capture.handshake
    if handshake is None or handshake.declaration is not None:
        return ""
    marks = [member(item, "_meta", "fastmcp") for method in LISTS for item in inventory.listed(method)]
    has_old_provider = any(member(mark, "skill") is not None for mark in marks)
    if is_fastmcp_proxy(inventory):
        return _FASTMCP_PROXY + (f" Behind it: {_FASTMCP_PROVIDER}" if has_old_provider else "")
    if any(mark is not None for mark in marks):
        return f"{_FASTMCP_PROVIDER} If this server is a proxy, also pass `skills=True` to `create_proxy`."
    return ""


def is_fastmcp_proxy(inventory: Inventory) -> bool:
    """Return whether the server has a FastMCP proxy's name, or the new provider's files but no extension."""
    handshake = inventory.capture.handshake
    if handshake is None or handshake.declaration is not None:
        return False
    if (string(handshake.server_info, "name") or "").startswith("FastMCPProxy"):
        return True
    resources = inventory.listed("resources/list")
    manifests = [item for item in resources if (string(item, "uri") or "").endswith("/_manifest")]
    marks = [member(item, "_meta", "fastmcp") for item in manifests]
    # Only the old provider marks its files with `skill`, and the new one always declares the extension.
    return handshake.era is Era.MODERN and any(mark and member(mark, "skill") is None for mark in marks)
