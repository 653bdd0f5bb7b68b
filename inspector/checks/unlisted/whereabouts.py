"""Answers "Why is this skill not there?" for a name that the user typed."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.causes.failed_request import a_few_of
from inspector.checks.causes.inventory import advice
from inspector.checks.causes.inventory.traces import (
    Inventory,
    SkillTrace,
    TracePlace,
    name_in,
    plain_name,
    plain_names,
)
from inspector.checks.causes.server_log import log_lines_naming
from inspector.checks.causes.source.missing import missing_causes
from inspector.checks.context import Catalog
from inspector.checks.hosts import HOSTS
from inspector.checks.hosts.budgets.catalog import model_catalog
from inspector.checks.hosts.evidence import is_ordinary_entry
from inspector.model.evidence.capture import Capture, Found, Kind, Skill
from inspector.model.evidence.skill_names import is_name, skills_called
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause, Severity
from inspector.model.results.matching import match_skills
from inspector.model.results.model_catalog import Visibility
from inspector.model.results.result import Extent, Result
from inspector.model.text import count, one_line, shorten
from inspector.model.values import string

_ADD_TO_LISTING = "Add it to skills/list. An unlisted skill is legal, but hosts find skills in the listing."
_SIMILAR = 0.75
_NOT_SHOWN = {
    Visibility.NAMED_ONLY: "shows its model only the name, since the descriptions exceed its budget",
    Visibility.OMITTED: "does not tell its model about it, since the skills exceed its budget",
    Visibility.OPTED_OUT: "does not tell its model about it, since its frontmatter opts out",
}
_ONLY = {
    TracePlace.READ: "a plain resource",
    TracePlace.RESOURCE: "a plain resource",
    TracePlace.TEMPLATE: "a resource template",
    TracePlace.INDEX: "a row of an index",
    TracePlace.MANIFEST: "a file of another skill",
    TracePlace.TOOL: "a tool or its argument",
    TracePlace.PROMPT: "a prompt",
    TracePlace.HANDSHAKE: "a name in the handshake",
}


@frozen
class Whereabouts:
    """Where one skill is, and what to do about it."""

    summary: str
    fix: str
    lines: tuple[str, ...] = ()  # the evidence
    uri: str | None = None  # of a skill that the user may open
    searched: str = ""  # where we looked


def name_of(typed: str) -> str:
    """Return the skill's name in a name, path or URI that the user typed."""
    if is_name(typed):
        return typed.removesuffix("/SKILL.md").rstrip("/").rpartition("/")[2] or typed
    return name_in(typed) or typed


def whereabouts(result: Result, capture: Capture, typed: str) -> Whereabouts:
    """Answer for any name. `capture` is the result's, with the replies of the search for that name."""
    for skill in skills_called(typed, capture.skills):
        if skill.found in (Found.REQUESTED, Found.INSTRUCTIONS) and capture.listed_whole:
            return Whereabouts("The server serves it, but does not list it.", _ADD_TO_LISTING, uri=skill.key)
        return _of_listed(result, skill)
    return why_missing(capture, typed)


def _of_listed(result: Result, skill: Skill) -> Whereabouts:
    judged = result.by_key.get(skill.key)
    if judged is None:
        return Whereabouts("It is listed, but this run is of other skills only.", "Verify all skills.")
    errors = [finding for finding in judged.findings if finding.severity is Severity.ERROR]
    lines = [f"Error: {finding.message}" for finding in errors[:3]]
    fixes = [finding.fix for finding in errors]
    losing = [host for host in result.hosts if host.extent(skill.key) in (Extent.EVERY_SKILL, Extent.SKILL)]
    for host in losing:
        reason = host.reasons(skill.key)[0]
        lines.append(f"{host.title} does not load it: {reason}.")
        fixes.append(host.fixes.get(reason, ""))
    hidden = [*hidden_from_models(result.capture, [skill])]
    lines += [sentence for _, sentence, _ in hidden]
    fixes += [fix for _, _, fix in hidden]
    if losing:
        summary = f"It is listed, but {count(len(losing), 'host')} of {len(result.hosts)} would not load it."
    elif hidden:
        summary = "It is listed, but a host's model would not see it in full."
    else:
        summary = "It is listed, and this run found no reason for a host to lose it."
        fixes.append("If a host still does not show it, record that host to see what it asks for.")
    return Whereabouts(summary, fixes[0], tuple(lines), skill.key)


def hidden_from_models(capture: Capture, skills: Sequence[Skill]) -> Iterator[tuple[Skill, str, str]]:
    """Yield each of these skills that a host does not describe to its model, with a sentence and a fix."""
    for host in HOSTS.values():
        budget = host.limits.catalog
        if budget is None or not host.is_tested or not capture.listed_whole:
            continue
        listed = (each for each in capture.skills if each.found is Found.LISTED and each.entry.frontmatter)
        kept = (each for each in listed if is_ordinary_entry(each.entry) or not host.entry_loss(each))
        catalog = model_catalog(budget, kept, capture.origin.kind)
        for skill in skills:
            item = catalog.by_key.get(skill.key)
            if item and item.visibility in _NOT_SHOWN:
                fix = "Shorten the descriptions, or serve fewer skills."
                if item.visibility is Visibility.OPTED_OUT:
                    fix = f"Remove `{budget.opt_out_field}`, unless only users should start the skill."
                yield skill, f"{host.title} {_NOT_SHOWN[item.visibility]}.", fix


def why_missing(capture: Capture, typed: str) -> Whereabouts:
    """Answer for a name or URI that no skill of the capture has."""
    name = name_of(typed)
    inventory = Inventory(capture, [name])
    traces = [trace for trace in inventory.traces if plain_name(trace.name) == plain_name(name)]
    logged = log_lines_naming(replace(capture, stderr="\n".join(inventory.log)), [name])
    near = _near_skills(capture, name)
    lines = advice.trace_lines(traces)
    lines += [f"In the log: {one_line(line)}" for line in logged]
    lines += _mentions(inventory, name, traces)
    if near:
        lines.append(f"Similar names in the listing: {a_few_of([skill.label for skill in near])}")

    if same := _under_another_name(capture, name, traces):
        answer = Whereabouts(
            f"It is listed under another name or path, as {shorten(same.label, 120)}.",
            f"Ask for {shorten(same.key, 200)}, or rename the skill.",
            uri=same.key,
        )
    elif traces or logged:
        answer = _from_traces(inventory, traces, logged)
    elif near:
        answer = Whereabouts(
            f"The closest listed name is {shorten(near[0].label, 120)}.",
            "Check the spelling, and whether the skill was renamed.",
            uri=near[0].key,
        )
    else:
        fix = "Check the spelling, and that this is the right target."
        if capture.origin.kind is Kind.SERVER and capture.source is None:
            fix += " Set the source folder (--source) to see whether the skill was left out of the build."
        answer = Whereabouts("No trace of it was found.", fix)
    return replace(answer, lines=(*lines, *answer.lines), searched=advice.where_we_looked(inventory))


def _from_traces(inventory: Inventory, traces: Sequence[SkillTrace], logged: Sequence[str]) -> Whereabouts:
    first = traces[0] if traces else None
    if first and first.place is TracePlace.OTHER_CLIENT:
        return Whereabouts("It is listed only for some clients.", "Offer the same skills to every client.")
    if first and first.place is TracePlace.GET:
        return Whereabouts("The server serves it, but does not list it.", _ADD_TO_LISTING, uri=first.where)
    if first is None or logged:
        return Whereabouts("The server's log reports a problem with it.", "Fix what the log reports.")
    # A tool or file with the skill's name may be a coincidence, which a folder with that name is not.
    on_disk = [trace for trace in traces if trace.place in (TracePlace.SKIPPED, TracePlace.SOURCE)]
    if on_disk and first.place not in advice.SERVED:
        first = on_disk[0]
    if first.place is TracePlace.SKIPPED:
        summary = f"The folder has {shorten(first.where, 200)}, which was skipped: {first.detail}."
        return Whereabouts(summary, "Make it an ordinary file, at NAME/SKILL.md in the folder.")
    if first.place is TracePlace.SOURCE:
        fix = "Check that the build ships its folder, that the server registers it, and that this caller may"
        summary = "It is in the source folder, but the server does not list it."
        if cause := _why_unserved(inventory.capture, first.where):
            return Whereabouts(summary, cause.fix, (f"Likely cause: {cause.summary}. {cause.proof}",))
        return Whereabouts(summary, f"{fix} see it.")
    if first.place is TracePlace.INSTRUCTIONS:
        fix = "Serve the skill, or correct the instructions."
        return Whereabouts("The server's instructions name it, but nothing serves it.", fix)
    kinds = dict.fromkeys(_ONLY[trace.place] for trace in traces if trace.place in _ONLY)
    summary = f"It exists only as {', and as '.join(kinds)}."
    if inventory.capture.origin.kind is not Kind.SERVER:
        return Whereabouts(summary, "Give it a folder of its own, with a SKILL.md.")
    missing = advice.missing_for_hosts(inventory, traces)
    return Whereabouts(summary, advice.next_step(inventory, traces), (missing,))


def _why_unserved(capture: Capture, path: str) -> Cause | None:
    """Return what a full run gives as the cause for the source folder's skill with this SKILL.md."""
    for skill in capture.source.skills if capture.source else ():
        if f"{folder_path(skill)}SKILL.md" == path:
            return missing_causes(Catalog(replace(capture, only=(), git=None))).get((None, skill.key))
    return None


def _under_another_name(capture: Capture, name: str, traces: Sequence[SkillTrace]) -> Skill | None:
    """Return the listed skill that has this name in another spelling, or in the source folder."""
    paths = {trace.where for trace in traces if trace.place is TracePlace.SOURCE}
    on_disk = match_skills(capture, capture.source) if capture.source and paths else {}
    for skill in capture.skills:
        local = on_disk.get(skill.key)
        if plain_name(name) in plain_names(skill) or (local and f"{folder_path(local)}SKILL.md" in paths):
            return skill
    return None


def _near_skills(capture: Capture, name: str) -> list[Skill]:
    """Return the listed skills with a similar name, or with this name as some of its words."""
    wanted = plain_name(name)[:100]
    by_name = {own[:100]: skill for skill in capture.skills for own in sorted(plain_names(skill))}
    near = difflib.get_close_matches(wanted, by_name, cutoff=_SIMILAR)
    near += [own for own in by_name if f"-{wanted}-" in f"-{own}-" or f"-{own}-" in f"-{wanted}-"]
    return list({by_name[own].key: by_name[own] for own in near}.values())


def _mentions(inventory: Inventory, name: str, traces: Sequence[SkillTrace]) -> list[str]:
    """Say which free texts have the name. That alone does not show that a skill exists."""
    word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
    handshake = inventory.capture.handshake
    texts = {"the instructions": handshake.instructions if handshake else ""}
    for kind in ("tool", "prompt"):
        for item in inventory.listed(f"{kind}s/list"):
            texts[f"the {kind} {string(item, 'name')}"] = string(item, "description") or ""
    places = [place for place, text in texts.items() if word.search(text)]
    return [one_line(f"Mentioned in {a_few_of(places)}")] if places and not traces else []
