"""Generates docs/rules.md from the rules and the causes."""

from collections.abc import Sequence
from typing import Any

from inspector.checks.causes import wrong_shape
from inspector.checks.causes.definition import CauseDefinition
from inspector.checks.causes.drift.frontmatter import MISREADINGS
from inspector.checks.causes.drift.lossy.patterns import PATTERNS
from inspector.checks.causes.drift.lossy.steps import STEPS
from inspector.checks.causes.drift.reversible.search import CHANGES
from inspector.checks.causes.drift.reversible.transfer import frontmatter_removed
from inspector.checks.causes.failures import auth, mutual_tls, no_skills, process, proxy, unreadable
from inspector.checks.causes.failures.shared_traits import MISSING_FILE_TRAITS, TRAITS
from inspector.checks.causes.source.skill_traits import SKILL_TRAITS
from inspector.checks.rule import Rule
from inspector.checks.rules import RULE_GROUPS, rules_in

_CAUSES: tuple[tuple[str, Sequence[CauseDefinition[Any]]], ...] = (
    ("Known changes to a file's bytes", (frontmatter_removed(None), *CHANGES)),
    ("Known rewrites of a file", (*STEPS, *PATTERNS)),
    ("Known misreadings of frontmatter", MISREADINGS),
    ("Known causes of a malformed result or entry", wrong_shape.CAUSES),
    ("Known causes of no skills", (*no_skills.CAUSES, *process.CAUSES)),
    ("Known causes of a refused request", (*mutual_tls.CAUSES, *proxy.CAUSES, *auth.CAUSES)),
    ("Known causes of an unreadable file", (*unreadable.CAUSES, *TRAITS, *unreadable.FALLBACK_CAUSES)),
    ("Known causes of a missing file", MISSING_FILE_TRAITS),
    ("Known causes of a missing skill", SKILL_TRAITS),
)
_INTRODUCTION = """# Rules

This page is the output of `skills-inspector rules --format markdown`.

An error fails a run, a warning fails it with `--strict`, and a note never does. A finding of the kind
"not checked" makes the run incomplete (exit status 3), even if its rule is ignored."""


def kind_of(rule: Rule) -> str:
    if rule.incomplete:
        return "not checked"
    return str(rule.severity)


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("<", "\\<")


def rules_page() -> str:
    lines = [_INTRODUCTION]
    for subject, module in RULE_GROUPS.items():
        lines += ["", f"## {subject}", "", "| Rule | Kind | What it means | Fix |", "|---|---|---|---|"]
        for rule in rules_in(module):
            meaning = _cell(f"{rule.title}. {rule.reason}")
            lines.append(
                f"| [`{rule.name}`]({rule.spec}) | {kind_of(rule)} | {meaning} | {_cell(rule.fix)} |"
            )
    for title, causes in _CAUSES:
        lines += ["", f"## {title}", "", "See [Causes](causes.md) for how these are proven.", ""]
        lines += ["| Cause | What happened | Fix |", "|---|---|---|"]
        lines += [f"| `{cause.name}` | {_cell(cause.summary)}. | {_cell(cause.fix)} |" for cause in causes]
    return "\n".join(lines) + "\n"
