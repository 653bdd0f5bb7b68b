"""A target at a glance: what it is, what to fix first, and which hosts would accept it."""

from collections.abc import Callable
from functools import partial

from inspector.checks.rules import RULES
from inspector.gui import badges
from inspector.gui.widgets.basics import code, escaped, prose, toned
from inspector.gui.widgets.rich import Links, pairs, preformatted
from inspector.model.findings import Finding, by_cause
from inspector.model.results import Result, SkillStatus
from inspector.model.text import count, show_time
from inspector.model.values import show_value
from inspector.reports.document import describe_finding, describe_target
from inspector.reports.wording import NOTICE, facts

_WORST = 6


def title_of(finding: Finding) -> str:
    return finding.cause.summary if finding.cause else RULES[finding.rule].title


def overview_page(result: Result, source: str, go_to: Callable[[Finding], object], links: Links) -> str:
    capture = result.capture
    parts = []
    if groups := by_cause(result.findings if capture.handshake or result.skills else ()):
        rows = []
        for group in groups[:_WORST]:
            first, badge = group[0], badges.of_finding(group[0])
            where = (
                describe_finding(result, first)["where"] if len(group) == 1 else count(len(group), "place")
            )
            title = links.to(partial(go_to, first), escaped(title_of(first), 200))
            word = toned(badge.word.replace(" ", "&nbsp;"), badge.tone)
            rows.append(
                f"<tr><td>{word}&nbsp;&nbsp;</td><td>{title}&nbsp;"
                f' <span class="muted">· {escaped(where, 120)}</span></td></tr>'
            )
        more = f'<p class="muted">… and {len(groups) - _WORST:,} more under Findings.</p>' * (
            len(groups) > _WORST
        )
        parts.append(
            f'<b>Look at these first</b><table cellspacing="0" cellpadding="1">{"".join(rows)}</table>{more}'
        )
    if capture.failure:
        parts.append(preformatted(capture.failure.evidence))

    server = describe_target(capture)
    about = [
        (name, escaped(value, 300))
        for name, value in facts(server, capture.inspector_version)[:-1]
        if name != "Checked"
    ]
    if capture.handshake:
        declared = server["declaration"]
        about.append(("Declaration", "none" if declared is None else code(escaped(show_value(declared)))))
    if source:
        about.append(("Source folder", escaped(source)))
    statuses = (
        f"{n:,} {badges.SKILLS[status].word.lower()}"
        for status in SkillStatus
        if (n := result.skill_counts[status])
    )
    about += [("Skills", ", ".join(statuses) or "none"), ("Checked", show_time(capture.started))]
    parts.append(f"<h3>About</h3>{pairs(about)}")

    if result.hosts:
        hosts = (
            (
                host.title,
                (
                    f'{escaped(host.summary(result.by_key))} <span class="muted">·'
                    f" {escaped(host.source)} ({host.date})</span>"
                ),
            )
            for host in result.hosts
        )
        parts.append(f"<h3>Would a host load it?</h3>{pairs(hosts)}")
    hidden = [f"{count(len(result.ignored), 'finding')} of hidden rules left out; see the View menu."] * bool(
        result.ignored
    )
    parts += [f'<p class="muted">{prose(text)}</p>' for text in (*result.not_checked, *hidden, NOTICE)]
    return "".join(parts)
