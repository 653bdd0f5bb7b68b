"""Reports the skills that a model is not told about, and the files that it has no room to read."""

import heapq
from collections.abc import Iterator, Sequence
from operator import attrgetter

from inspector.checks.context import SkillContext
from inspector.checks.hosts import HOSTS
from inspector.checks.rule import FORMAT_SPEC, Rule
from inspector.content import tokens
from inspector.content.binary import has_binary_name, is_binary
from inspector.content.file_kinds import is_script
from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.model_catalog import ModelCatalog, Visibility
from inspector.model.results.result import Extent, HostResult, Loss, LossFix
from inspector.model.text import count, shorten

CATALOG_OVER_BUDGET = Rule(
    "catalog-over-budget",
    Severity.WARNING,
    "A host would not describe every skill to its model",
    "A model chooses a skill by its description, and a host has room for only so many.",
    "Shorten the descriptions, or serve fewer skills.",
    f"{FORMAT_SPEC}#progressive-disclosure",
)
FILE_EXCEEDS_CONTEXT = Rule(
    "file-exceeds-context",
    Severity.WARNING,
    "File may not fit in a model's context",
    "A host may refuse a file that does not fit whole. If it is the SKILL.md, the skill does not load.",
    "Split it into smaller files, and say in the SKILL.md when to read each.",
    f"{FORMAT_SPEC}#progressive-disclosure",
)
NO_ROOM = LossFix(FILE_EXCEEDS_CONTEXT.fix, (FILE_EXCEEDS_CONTEXT.name,))

_LONGEST_NAMED = 3
_SHORTEST_USEFUL_DESCRIPTION = 60
_MARGIN = 0.75  # of the free context, since a host may count a third more than we estimate
_MOST_TOKENS_PER_BYTE = 1.5
_CONTEXTS = [(host.limits.context, host) for host in HOSTS.values() if host.limits.context]


def catalog_findings(hosts: Sequence[HostResult], capture: Capture) -> Iterator[Finding]:
    """Yield one warning for each tested host that has no room to describe every skill."""
    for host in hosts:
        catalog = host.catalog
        if not host.is_tested or catalog is None or not catalog.to_cut:
            continue
        names = {skill.key: skill.entry.name or skill.key for skill in capture.skills}
        shown = (item for item in catalog.items if item.visibility is not Visibility.OPTED_OUT)
        longest = ", ".join(
            f"{shorten(names[item.key], 64)} ({item.description_length:,})"
            for item in heapq.nlargest(_LONGEST_NAMED, shown, key=attrgetter("description_length"))
        )
        yield CATALOG_OVER_BUDGET.finding(
            f"{host.title} {catalog.summary}. Describing all takes {catalog.needed:,} characters of a budget"
            f" of {catalog.budget:,}, which the user's other skills share. Longest descriptions: {longest}.",
            fix=how_to_fit(host, catalog),
            about=host.name,
        )


def how_to_fit(host: HostResult, catalog: ModelCatalog) -> str:
    limit = catalog.description_limit
    if limit is not None and limit >= _SHORTEST_USEFUL_DESCRIPTION:
        return (
            f"Cut at least {count(catalog.to_cut, 'character')} from the descriptions, for example by"
            f" keeping each within {limit:,}. Or serve fewer skills."
        )
    budget = HOSTS[host.name].limits.catalog
    assert budget is not None
    return (
        f"Serve fewer skills: about {len(catalog.having(Visibility.DESCRIBED)):,} of this size fit."
        f" Merge related skills, or set `{budget.opt_out_field}: true` in those that only users start."
    )


def check_file_sizes(context: SkillContext) -> Iterator[Finding]:
    for budget, host in _CONTEXTS:
        most = budget.free * _MARGIN
        for uri in context.paths:
            estimate = _tokens_to_read(context, uri, at_least=most)
            if estimate > most:
                yield FILE_EXCEEDS_CONTEXT.finding(
                    f"It takes about {round(estimate, -3):,} tokens. {host.title} refuses a file that does"
                    f" not fit, and has at most {budget.free:,} free if the model's window is"
                    f" {budget.window:,}.",
                    file=uri,
                    about=host.title,
                )


def losses_for_size(context: SkillContext) -> Iterator[Loss]:
    """Yield a loss for each host that may have no room for the SKILL.md. A larger model may load it."""
    uri = context.skill_file
    for budget, host in _CONTEXTS:
        most = budget.free * _MARGIN
        if uri in context.paths and _tokens_to_read(context, uri, at_least=most) > most:
            reason = f"its SKILL.md may not fit in a model's context of {budget.window:,} tokens"
            yield Loss(host.name, Extent.SKILL, reason, NO_ROOM, context.skill.key, uri, is_certain=False)


def _tokens_to_read(context: SkillContext, uri: str, *, at_least: float) -> int:
    """Estimate a file's tokens, or return 0 if it is too small to matter, or is not for a model to read."""
    read = context.skill.reads.get(uri)
    size = read.size if read else None
    if size is None:
        row = context.entry.row_for(uri)
        size = row.size if row else None
    if size is None or size * _MOST_TOKENS_PER_BYTE < at_least:
        return 0
    path = context.paths[uri]
    content = context.content(uri)
    if uri != context.skill_file:
        is_text = not has_binary_name(path) and not (content and is_binary(content))
        if not is_text or is_script(path, content) or path.startswith(("assets/", "scripts/")):
            return 0
    if content is not None:
        return tokens.estimate(content)
    if size > limits.MESSAGE_BYTES:
        return 0  # the listed size is not credible
    return tokens.estimate_by_size(size)
