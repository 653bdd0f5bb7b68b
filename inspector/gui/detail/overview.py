"""The Overview tab: what a target is, what to fix first, and which hosts would accept it."""

from collections.abc import Callable

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.detail.finding import title_of, where_of_all
from inspector.gui.detail.hosts.columns import verdict_cell
from inspector.gui.detail.review import Reviews
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.theme import Tone
from inspector.gui.widgets.rich import RichView
from inspector.model.results.findings import Finding, by_cause
from inspector.model.results.result import Result, SkillStatus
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


def show_overview(
    view: RichView, opened: OpenTarget, result: Result, reviews: Reviews, go_to: Callable[[Finding], object]
) -> None:
    """Show the Overview. `go_to` is called with a finding that is clicked."""
    capture = result.capture
    groups = []
    if capture.handshake or result.skills:
        groups = by_cause(result.separate_findings)
    server = describe_target(capture)
    policy = describe_policy(result)
    problems = [
        (group[0], badges.of_finding(group[0]), title_of(group[0]), where_of_all(result, group))
        for group in groups[:_WORST]
    ]
    view.show_template(
        opened,
        "overview.html",
        result=result,
        capture=capture,
        tally=reviews.store_of(opened).known_tally(result),
        go_to_kind=reviews.go_to_kind,
        go_to_finding=go_to,
        problems=problems,
        more_problems=len(groups) - _WORST,
        details=target_basics(server) + file_details(policy),
        unaccepted=unaccepted_details(policy, "in the Server menu"),
        fixed=fixed_lines(policy),
        ignores=ignore_sentences(policy),
        tiles=_tiles(result),
        hosts=[(host.title, verdict_cell(result, host)) for host in result.hosts],
        other_clients=server["looks"],
    )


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
