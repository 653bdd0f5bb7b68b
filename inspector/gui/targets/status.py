"""The status of an open target, as a badge, its icon, and the age of its run."""

from collections import Counter
from datetime import UTC, datetime

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.skill_trie import StatusFilter
from inspector.inspection.run.summary import PENDING, expected_verdict, outage_word
from inspector.inspection.session import NEVER_VERIFIED
from inspector.model.results.result import SkillStatus, Verdict
from inspector.model.settings.target import ServerTarget, Target
from inspector.model.text import count


def show_age(moment: datetime) -> str:
    """Say how long ago something was, as in "3 h ago"."""
    minutes = int((datetime.now(UTC) - moment).total_seconds() // 60)
    if minutes < 1:
        return "just now"
    if minutes < 60:
        return f"{minutes} min ago"
    if minutes < 48 * 60:
        return f"{minutes // 60} h ago"
    return f"{count(minutes // (24 * 60), 'day')} ago"


def target_icon(target: Target) -> str:
    if isinstance(target, ServerTarget):
        return "server"
    return "folder" if target.path.is_dir() else "file"


def is_down(opened: OpenTarget) -> bool:
    """Return whether the last run could get no skill from the server."""
    run = opened.state.last_run
    return bool(run and run.result and outage_word(run.result))


def awaits_verdict(opened: OpenTarget) -> bool:
    """Return whether only the client checks, which are to follow, keep the result from passing."""
    result = opened.result
    return bool(opened.state.is_pending and result and expected_verdict(result) is not result.verdict)


def target_badge(opened: OpenTarget) -> Badge:
    keeps_its_badge = opened.state.is_watching and opened.result and not opened.has_failed_build
    if opened.progress and not (keeps_its_badge or opened.is_following_up):
        return badges.UNCHECKED._replace(word=opened.progress.phase + "…")
    if opened.problem == NEVER_VERIFIED:
        return badges.UNCHECKED
    if opened.has_failed_build:
        return badges.INCOMPLETE._replace(word="Build failed")
    if opened.problem or opened.result is None:
        return badges.INCOMPLETE._replace(word=_why_no_verdict(opened))
    if word := outage_word(opened.result):
        return badges.FAILED._replace(word=word)
    # A hidden rule changes the verdict, but a host would still refuse the skill.
    counts = opened.skills.root.counts
    are_errors_known = opened.result.verdict is Verdict.PASSED and not opened.result.ignored
    if counts[StatusFilter.FAILED] and not are_errors_known:
        return rolled_up(counts)
    if awaits_verdict(opened):
        return badges.UNCHECKED._replace(word=PENDING)
    return badges.of_result(opened.result)


def _why_no_verdict(opened: OpenTarget) -> str:
    run = opened.state.last_run
    if (
        opened.state.is_watching
        and not opened.state.is_paused
        and run
        and run.is_outage
        and not run.needs_a_save
    ):
        return "Retrying"
    return "Out of date" if opened.result else "Not opened"


def has_other_errors(counts: Counter[str]) -> bool:
    """Return whether a skill has an error without failing, such as a difference from its source."""
    return counts[StatusFilter.FAILED] > counts[SkillStatus.FAILED]


def rolled_up(counts: Counter[str]) -> Badge:
    """Return the badge of the worst status in these counts."""
    if number := counts[StatusFilter.FAILED]:
        word = "with errors" if has_other_errors(counts) else "failed"
        return badges.FAILED._replace(word=f"{number:,} {word}")
    return next((badge for status, badge in badges.SKILLS.items() if counts[status]), badges.UNCHECKED)
