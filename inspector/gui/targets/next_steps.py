"""What the user can do next about an error, as buttons.

A fix declares a setting by naming its option, as in `(--header)`. The terminal prints that. The window leaves
it out, and offers a button that opens the connection form at that setting. Likewise, "usually /mcp" offers
that path.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from urllib.parse import urlsplit

from inspector.checks.rules import RULES
from inspector.gui.targets.open_target import OpenTarget
from inspector.inspection.session import NEVER_VERIFIED
from inspector.model.evidence.replies import Failure, FailureKind, Step
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding
from inspector.model.settings.target import SETTINGS, ServerTarget
from inspector.model.text import OPTION_HINT
from inspector.sources.targets import name_of_url

_PATH_HINT = re.compile(r"\busually (/mcp)\b")
_BEARER = "Authorization: Bearer "
# The source folder declares no option, since `--source` belongs to a run.
_SETTINGS_BY_OPTION = {each.option or f"--{each.name}": each for each in SETTINGS if each.page}
_LABELS = {"headers": "Add a header…", "env": "Add a variable…", "inherit_env": "Pass all variables…"}


class StepKind(Enum):
    EDIT = auto()  # open the connection form at `setting`
    REPLACE = auto()  # connect to `target` instead
    VERIFY = auto()
    SHOW_LOG = auto()


@frozen
class NextStep:
    opened: OpenTarget
    label: str
    kind: StepKind
    setting: str = ""
    start: str = ""  # the text that an empty field starts with
    target: ServerTarget | None = None

    def take(self) -> None:
        self.opened.step_wanted.emit(self)


def next_steps(opened: OpenTarget, finding: Finding | None = None) -> list[NextStep]:
    """Return the steps for a finding, or else for the target's `problem`. The most useful comes first."""
    target = opened.target
    if not isinstance(target, ServerTarget):
        return []
    if opened.problem == NEVER_VERIFIED:
        return [NextStep(opened, "Verify", StepKind.VERIFY)]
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
        elsewhere = [*_site_index(failure, opened, target), *_usual_path(advice, opened, target)]
        steps = [*elsewhere, *_sign_in(failure, opened, target), *steps]
    if not steps and not (opened.result and opened.result.capture.handshake):
        steps.append(NextStep(opened, "Edit the connection…", StepKind.EDIT))
    if opened.monitor.log.total:
        steps.append(NextStep(opened, "Show the server log", StepKind.SHOW_LOG))
    if all(step.kind is not StepKind.VERIFY for step in steps):
        steps.append(NextStep(opened, "Try again", StepKind.VERIFY))
    return steps


def _settings_named_in(advice: str, opened: OpenTarget, target: ServerTarget) -> Iterator[NextStep]:
    for option in dict.fromkeys(OPTION_HINT.findall(advice)):
        setting = _SETTINGS_BY_OPTION.get(option.replace("--no-", "--"))
        if setting and setting.applies(is_url=bool(target.url), runs_program=target.runs_program):
            label = _LABELS.get(setting.name, f"Set {setting.noun}…")
            start = ""
            if setting.name == "headers" and target.headers:
                label = "Edit the headers…"
            elif setting.name == "headers" and _BEARER in advice:
                start = _BEARER
            yield NextStep(opened, label, StepKind.EDIT, setting.name, start)


def _is_replaceable(target: ServerTarget) -> bool:
    """Return whether one click may change the target. A saved or a project's server has a file to change."""
    return not (target.saved_id or target.project_file)


def _usual_path(advice: str, opened: OpenTarget, target: ServerTarget) -> Iterator[NextStep]:
    hint = _PATH_HINT.search(advice)
    if not (hint and target.url and _is_replaceable(target)):
        return
    url = urlsplit(target.url)
    if url.path.rstrip("/") != hint[1]:
        yield NextStep(opened, f"Try {hint[1]}", StepKind.REPLACE, target=_at_path(target, hint[1]))


def _site_index(failure: Failure, opened: OpenTarget, target: ServerTarget) -> Iterator[NextStep]:
    for attempt in failure.attempts:
        if attempt.step is Step.SITE_INDEX and _is_replaceable(target):
            yield NextStep(opened, "Open the index", StepKind.REPLACE, target=_at_path(target, attempt.url))


def _at_path(target: ServerTarget, path: str) -> ServerTarget:
    """Change only the URL's path, so that credentials stay with the origin that they were given for."""
    url = target.url or ""
    moved = urlsplit(url)._replace(path=path).geturl()
    name = name_of_url(moved) if target.name == name_of_url(url) else target.name
    return replace(target, url=moved, name=name)


def _sign_in(failure: Failure, opened: OpenTarget, target: ServerTarget) -> Iterator[NextStep]:
    """Offer to sign in, but only to a server that has a way to."""
    if failure.kind is not FailureKind.UNAUTHORIZED:
        return
    others = {name: value for name, value in target.headers.items() if name.lower() != "authorization"}
    if others == target.headers:
        if any(each.step is Step.OAUTH_METADATA and not each.failure for each in failure.attempts):
            yield NextStep(opened, "Sign in", StepKind.VERIFY)
    elif "resource_metadata" in failure.headers.get("www-authenticate", "") and _is_replaceable(target):
        yield NextStep(opened, "Sign in instead", StepKind.REPLACE, target=replace(target, headers=others))
