"""What the user can do next about an error, as buttons.

A fix declares a setting by naming its option, as in `(--header)`. The terminal prints that. The window leaves
it out, and offers a button that opens the connection form at that setting.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from urllib.parse import urlsplit

from inspector.checks.rules import RULES
from inspector.gui.targets.open_target import OpenTarget
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.results.findings import Finding
from inspector.model.settings.target import SETTINGS, ServerTarget
from inspector.model.text import OPTION_HINT

_USUAL_PATH = "/mcp"
_SETTINGS_BY_OPTION = {setting.option: setting for setting in SETTINGS if setting.page}
_LABELS = {"headers": "Add a header…", "env": "Add a variable…", "inherit_env": "Pass all variables…"}


class StepKind(Enum):
    EDIT = auto()  # open the connection form at `setting`
    REPLACE = auto()  # connect to `target` instead
    VERIFY = auto()
    SHOW_LOG = auto()


@dataclass(frozen=True)
class NextStep:
    opened: OpenTarget
    label: str
    kind: StepKind
    setting: str = ""
    target: ServerTarget | None = None

    def take(self) -> None:
        self.opened.step_wanted.emit(self)


def next_steps(opened: OpenTarget, finding: Finding | None = None) -> list[NextStep]:
    """Return the steps for a finding, or else for the target's `problem`. The most useful comes first."""
    target = opened.target
    if not isinstance(target, ServerTarget):
        return []
    advice = finding.fix if finding else opened.problem or ""
    steps = list(_settings_named_in(advice, opened, target))
    if finding:
        may_retry = RULES[finding.rule].may_be_temporary
        failure = opened.result.capture.failure if opened.result else None
    else:
        may_retry = bool(opened.problem)
        failure = None
    if not may_retry:
        return steps

    if failure:
        steps = [*_corrections(failure, opened, target), *steps]
    if not steps and not (opened.result and opened.result.capture.handshake):
        steps.append(NextStep(opened, "Edit the connection…", StepKind.EDIT))
    if opened.monitor.log.total:
        steps.append(NextStep(opened, "Show the server log", StepKind.SHOW_LOG))
    if all(step.kind is not StepKind.VERIFY for step in steps):
        steps.append(NextStep(opened, "Try again", StepKind.VERIFY))
    return steps


def _settings_named_in(advice: str, opened: OpenTarget, target: ServerTarget) -> Iterator[NextStep]:
    for option in dict.fromkeys(OPTION_HINT.findall(advice)):
        setting = _SETTINGS_BY_OPTION.get(option)
        if setting and setting.applies(is_url=bool(target.url), runs_program=target.runs_program):
            label = _LABELS.get(setting.name, f"Set {setting.noun}…")
            if setting.value_in(target) and setting.name == "headers":
                label = "Edit the headers…"
            yield NextStep(opened, label, StepKind.EDIT, setting.name)


def _corrections(failure: Failure, opened: OpenTarget, target: ServerTarget) -> Iterator[NextStep]:
    """Yield the steps that need no typing: the usual path, and signing in."""
    # A saved or a project's server is changed where it is defined.
    is_editable = not (target.saved_id or target.project_file)
    if target.url and is_editable and f"usually {_USUAL_PATH}" in failure.next_step:
        url = urlsplit(target.url)
        if url.path.rstrip("/") != _USUAL_PATH:
            # Only the path changes, so credentials stay with the origin that they were given for.
            moved = replace(target, url=url._replace(path=_USUAL_PATH).geturl())
            yield NextStep(opened, f"Try {_USUAL_PATH}", StepKind.REPLACE, target=moved)
    if failure.kind is FailureKind.UNAUTHORIZED and any(not each.failure for each in failure.attempts):
        yield NextStep(opened, "Sign in", StepKind.VERIFY)
