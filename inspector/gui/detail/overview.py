"""A target at a glance: what it is, what to fix first, and which hosts would accept it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.detail.finding import title_of, where_of
from inspector.gui.detail.hosts import verdict_cell
from inspector.gui.theme import Tone
from inspector.gui.widgets.rich import Links
from inspector.gui.widgets.templates import render
from inspector.model.results.findings import Finding, by_cause
from inspector.model.results.result import Result, SkillStatus
from inspector.model.text import count, show_time
from inspector.reports.baseline import (
    describe_policy,
    file_details,
    fixed_lines,
    ignore_sentences,
    unaccepted_details,
)
from inspector.reports.document import describe_target
from inspector.reports.wording import target_basics

_WORST = 3


class _Problem(NamedTuple):
    badge: Badge
    title: str
    where: str
    link: str


def overview_page(result: Result, go_to: Callable[[Finding], object], links: Links, review: str) -> str:
    capture = result.capture
    groups = []
    if capture.handshake or result.skills:
        groups = by_cause(result.findings)
    server = describe_target(capture)
    policy = describe_policy(result)
    return render(
        "overview.html",
        result=result,
        capture=capture,
        review=review,
        problems=[_problem(result, group, links.to(partial(go_to, group[0]))) for group in groups[:_WORST]],
        more_problems=len(groups) - _WORST,
        facts=target_basics(server) + file_details(policy),
        unaccepted=unaccepted_details(policy, "in the Server menu"),
        fixed=fixed_lines(policy),
        ignores=ignore_sentences(policy),
        tiles=_tiles(result),
        hosts=[(host.title, verdict_cell(result, host)) for host in result.hosts],
        looks=server["looks"],
        show_time=show_time,
    )


def _problem(result: Result, group: list[Finding], link: str) -> _Problem:
    first = group[0]
    where = count(len(group), "place")
    if len(group) == 1:
        where = where_of(result, first)
    return _Problem(badges.of_finding(first), title_of(first), where, link)


def _tiles(result: Result) -> list[tuple[int, Badge]]:
    """Return the number of skills, in total and for each status."""
    if not result.skills:
        return []
    word = "Skill" if len(result.skills) == 1 else "Skills"
    tiles = [(len(result.skills), Badge(word, "skill", Tone.MUTED))]
    for status in SkillStatus:
        if result.skill_counts[status]:
            tiles.append((result.skill_counts[status], badges.SKILLS[status]))
    return tiles
