"""Reports skills that the listing lacks: those that the user asked for, and those that left a trace."""

import re
from collections.abc import Iterator

from inspector.checks.causes.inventory import advice
from inspector.checks.causes.inventory.traces import (
    Inventory,
    SkillTrace,
    TracePlace,
    plain_name,
    plain_names,
)
from inspector.checks.context import Catalog
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.unlisted.draft_archives import archive_problems
from inspector.checks.unlisted.whereabouts import hidden_from_models, why_missing
from inspector.model import uris
from inspector.model.evidence.capture import Depth, Found
from inspector.model.evidence.skill_names import is_name
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import count, shorten

SKILL_NOT_FOUND = Rule(
    "skill-not-found",
    Severity.WARNING,
    "Requested skill was not found",
    "It is not in the listing, and skills/get did not return it.",
    "Use its name, or the full URI of its SKILL.md, as `list` prints it.",
    f"{SKILLS_SPEC}#getting-a-skill",
    incomplete=True,
)
SKILL_NOT_SHOWN = Rule(
    "skill-not-shown",
    Severity.NOTE,
    "Host does not describe the requested skill to its model",
    "The skill is listed, but a model chooses only among the skills that it is told about.",
    "Shorten the descriptions, or serve fewer skills.",
    f"{SKILLS_SPEC}#listing-skills",
)
SKILLS_UNLISTED = Rule(
    "skills-unlisted",
    Severity.NOTE,
    "Server seems to have more skills than it lists",
    "This is allowed, but a host that uses only skills/list will not offer them.",
    "If hosts should offer them, add them to skills/list, or look for a filter that drops them there.",
    f"{SKILLS_SPEC}#listing-skills",
)
DRAFT_ARCHIVE_SKIPPED = Rule(
    "draft-archive-skipped",
    Severity.WARNING,
    "Archive in a draft's index would not load",
    "A host that follows the draft, such as Agent Framework, skips such an archive, and loads the others.",
    "Pack the skill's folder as a zip file, and build the index's row from it.",
    f"{SKILLS_SPEC}#listing-skills",
)

_SKIPPED = re.compile(
    r"\b(skip(ped|ping)|ignor(ed|ing)|rejected|invalid|failed to (load|parse|register))\W+"
    r"((an?|the|invalid|malformed|duplicate) )?(skill\b|\S{1,300}/SKILL\.md)",
    re.IGNORECASE,
)
_OUR_REQUEST = re.compile(r"skills-inspector|\bURI\b|cursor", re.IGNORECASE)
_MOST_LINES = 5


def check_requested_skills(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    failed = {
        each.reply.params["uri"]: each.reply for each in capture.lookups if each.wanted_by is Found.REQUESTED
    }
    # A name that a skill has is replaced by its URI. Without any listing, the run has its own finding.
    names = [typed for typed in capture.only if is_name(typed) and capture.pages and not capture.failure]
    for typed in dict.fromkeys([*failed, *names]):
        reply = failed.get(typed)
        if reply and reply.failure and not reply.failure.answered:
            continue
        message = f'No skill is called "{typed}"' if is_name(typed) else f"There is no skill at {typed}"
        if reply and reply.failure:
            message += f"; skills/get returned {str(reply.failure).rstrip('.')}"
        if not capture.listed_whole and capture.skills:
            message += " in the part of the listing that was read"
        answer = why_missing(capture, typed)
        evidence = "\n".join((*answer.lines, answer.searched))
        yield SKILL_NOT_FOUND.finding(
            f"{message}. {answer.summary}", fix=answer.fix, evidence=evidence, reply=reply
        )
    if capture.only:
        for skill, sentence, fix in hidden_from_models(capture, capture.selected_skills()):
            yield SKILL_NOT_SHOWN.finding(sentence, skill=skill, fix=fix)


def check_draft_archives(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    for archive in capture.draft.archives if capture.draft and not capture.only else ():
        uri = archive.read.uri
        for problem, fix in archive_problems(archive):
            message = f"{shorten(uri, 200)}: {problem}"
            yield DRAFT_ARCHIVE_SKIPPED.finding(message, fix=fix, reply=archive.read.reply, about=uri)


def check_other_traces(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    is_whole_run = capture.depth is Depth.FULL and not capture.only and capture.listed_whole
    if not is_whole_run or not capture.handshake or not capture.skills or capture.draft:
        return
    inventory = Inventory(capture)
    traces = _unlisted(inventory)
    lines = advice.trace_lines(traces)
    sentences = [advice.where_they_are(traces)] if traces else []
    # With a source folder, `source-differs` names each missing skill, and quotes the log.
    logged = [line for line in inventory.log if _SKIPPED.search(line) and not _OUR_REQUEST.search(line)]
    if logged and not capture.source:
        first = shorten(f'"{logged[0].strip()}"', 120)
        sentences.append(f"The log has {count(len(logged), 'line')} about a skipped skill, such as {first}.")
        lines += [f"In the log: {shorten(line.strip(), 300)}" for line in logged[:_MOST_LINES]]
    if sentences:
        listed = sum(skill.found is Found.LISTED for skill in capture.skills)
        yield SKILLS_UNLISTED.finding(
            f"skills/list has {count(listed, 'skill')}, but not these. {' '.join(sentences)}",
            fix=None if traces else "Fix what the log reports, unless the skill should stay out.",
            evidence="\n".join(lines) if len(lines) > 1 else "",
        )


def _unlisted(inventory: Inventory) -> list[SkillTrace]:
    """Return the sure traces of further skills: a SKILL.md, or a tool's choice next to a listed skill."""
    traces = inventory.at(TracePlace.RESOURCE, TracePlace.TOOL)
    if not traces:
        return []
    listed = {name for skill in inventory.capture.skills for name in plain_names(skill)}
    known = listed | {plain_name(trace.name) for trace in inventory.at(TracePlace.SOURCE)} | {"", "all"}
    loaders = {trace.where for trace in inventory.at(TracePlace.TOOL) if plain_name(trace.name) in listed}
    sure = (trace for trace in traces if trace.where in loaders or uris.is_skill_uri(trace.where))
    return [trace for trace in sure if plain_name(trace.name) not in known]
