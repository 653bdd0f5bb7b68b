"""The banner above the tabs, which warns when what is shown is out of date or not verified."""

from inspector.gui import badges
from inspector.gui.detail.findings.steps import StepButtons
from inspector.gui.targets.next_steps import next_steps
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.banner import Banner
from inspector.model.results.result import FileStatus, SkillResult
from inspector.model.text import show_clock


class CautionBanner(Banner):
    def __init__(self) -> None:
        super().__init__()
        self.steps = StepButtons()
        layout = self.layout()
        assert layout
        layout.addWidget(self.steps)

    def show_target(self, opened: OpenTarget) -> None:
        self.steps.offer(next_steps(opened))
        if opened.problem:
            text = opened.problem
            if opened.result:
                text += f" Showing the run from {show_clock(opened.result.capture.started)}."
            self.say(text, badges.INCOMPLETE)
        elif opened.result and not opened.state.is_outdated:
            self.hide()
        elif opened.progress and opened.progress.awaited:
            text = f"Waiting for {opened.progress.awaited}. Stop shows what the last attempt found."
            self.say(text, badges.UNCHECKED)
        else:
            self.say("Skills appear on the left as they arrive.", badges.UNCHECKED)

    def show_skill(self, place: TreeSelection, skill: SkillResult, *, has_finding: bool) -> None:
        self.steps.offer(next_steps(place.opened))
        file = place.shown_file
        is_partly_checked = place.file is None and badges.of_skill(skill) is badges.UNCHECKED
        if place.opened.problem:
            self.show_target(place.opened)
        elif has_finding:
            self.hide()
        elif skill.varies:
            self.say(
                "The replicas serve different versions of this skill. This is one of them.", badges.UNCHECKED
            )
        elif file and file.status is FileStatus.VERIFIED and is_partly_checked:
            text = f"{file.path} is verified. The rest of the skill has not been checked."
            self.say(text, badges.UNCHECKED)
        elif file is None or file.status is FileStatus.VERIFIED:
            self.hide()
        elif file.status is FileStatus.UNVERIFIABLE:
            self.say("This content has no listed digest, so it cannot be verified.", badges.UNVERIFIABLE)
        elif file.status is FileStatus.UNCHECKED:
            self.say("This file has not been checked.", badges.UNCHECKED)
        else:
            self.say("This file failed verification. A host would not use it.", badges.FAILED)
