"""The commands that act on an open target."""

import asyncio
from dataclasses import replace
from pathlib import Path

from inspector.config.clients import Prompt
from inspector.config.project.baseline_file import write_baseline
from inspector.gui.dialogs.missing_skill import MissingSkillDialog
from inspector.gui.dialogs.prompts import accepted, ask, choose_file, choose_folder
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.recent_settings import RecentSettings
from inspector.gui.shell.workspace import Workspace
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.pasted_uri import pasted_uri, skill_files_for
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.worker import Worker
from inspector.inspection.state import Selection
from inspector.inspection.watch.roots import watch_roots
from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.model.text import count
from inspector.sources.archives.formats import PATTERNS


class TargetCommands:
    def __init__(
        self, space: Workspace, worker: Worker, preferences: Preferences, ignored_rules: frozenset[str]
    ) -> None:
        self.hidden_rules = frozenset(preferences.lines("hidden_rules"))
        self._space = space
        self._worker = worker
        self._preferences = preferences
        self._ignored_rules = ignored_rules

    def policy(self, own: Policy) -> Policy:
        """Return a target's policy with the user's hidden rules ignored."""
        return replace(own, ignore=self._ignored_rules | self.hidden_rules)

    async def update_baseline(self) -> None:
        opened = self._space.current
        if opened is None:
            return
        # A rule that is only hidden in the window still fails in CI, so the baseline must cover it.
        update = await opened.propose_baseline(self._ignored_rules)
        new = count(update.new, "new finding")
        question = f"Add {new} to {update.baseline.path}, and remove {update.fixed:,} fixed?"
        if await ask(self._space, "Update the Baseline", question, (), "Update") is not None:
            await self._worker.compute(write_baseline, update.baseline)
            await opened.set_policy(replace(opened.state.policy, baseline=update.baseline))

    async def verify_again(self) -> None:
        if self._space.current:
            await self._space.current.verify()

    async def verify_selection(self) -> None:
        place = self._space.place
        if place and place.key and place.opened.result:
            await place.opened.verify(place.opened.result.capture.depth, Selection(place.key, place.uri))

    async def run_python_sdk(self) -> None:
        if opened := self._space.current:
            await opened.try_python_sdk()
            self._worker.notify("The Python SDK's result is the last column of the Hosts tab.")

    async def open_skill(self) -> None:
        opened = self._space.current
        question = "A server may serve skills that it does not list. Paste the URI of a skill or its file."
        prompts = [Prompt("uri", "URI", False, None)]
        answers = await ask(self._space, "Open Skill by URI", question, prompts, "Open")
        if opened is None or answers is None:
            return
        await self._open(opened, pasted_uri(answers["uri"]))

    async def explain_missing_skill(self) -> None:
        opened = self._space.current
        if opened is None:
            return
        dialog = MissingSkillDialog(self._space, self._worker, opened, self._space.navigator.missing_name)
        if await accepted(dialog) and dialog.uri:
            await self._open(opened, dialog.uri)

    async def _open(self, opened: OpenTarget, uri: str) -> None:
        key, file = opened.skills.find(uri) or await self._look_up(opened, uri)
        self._space.select(TreeSelection(opened, key, file))

    async def _look_up(self, opened: OpenTarget, uri: str) -> tuple[str, str | None]:
        """Request the skills that may contain the URI, innermost first. Return a skill key and file URI."""
        refusals = []
        for candidate in skill_files_for(uri):
            known = (
                key for key in opened.skills.branches if uris.canonical(key) == uris.canonical(candidate)
            )
            try:
                key = next(known, None) or await opened.open_skill(candidate)
            except InputError as refusal:
                refusals.append(refusal)
                continue
            found = opened.skills.find(uri)
            if found or not refusals:
                return found or (key, None)
            break
        raise refusals[0]

    async def choose_source(self) -> None:
        opened = self._space.current
        folder = await choose_folder(self._space, "Choose the Source Folder")
        if opened and folder:
            await self._set_source(opened, folder)

    async def choose_source_archive(self) -> None:
        opened = self._space.current
        archive = await choose_file(self._space, "Choose the Source Archive", f"Archives ({PATTERNS})")
        if opened and archive:
            await self._set_source(opened, archive)

    async def clear_source(self) -> None:
        if self._space.current:
            await self._set_source(self._space.current, None)

    async def _set_source(self, opened: OpenTarget, folder: Path | None) -> None:
        if isinstance(opened.target, ServerTarget):
            RecentSettings(self._preferences).save(replace(opened.target, source=folder))
        await opened.set_source(folder)

    def toggle_watch(self) -> None:
        opened = self._space.current
        if opened is None:
            return
        starts = not opened.state.is_watching
        opened.set_watching(starts)
        if starts and isinstance(opened.target, ServerTarget):
            self._worker.start(self._warn_if_no_files_watched(opened))

    async def _warn_if_no_files_watched(self, opened: OpenTarget) -> None:
        if not await self._worker.compute(watch_roots, opened.target, opened.state.source_folder):
            self._worker.notify(
                "Verifying on the server's change notifications, and every 30 s."
                " To verify on each save, set Server → Source Folder."
            )

    async def hide_rule(self, rule: str) -> None:
        self._worker.notify(f"The rule {rule} is hidden. To undo, choose View → Show Hidden Rules Again.")
        await self._hide_only(self.hidden_rules | {rule})

    async def show_hidden_rules(self) -> None:
        await self._hide_only(frozenset())

    async def sign_out(self) -> None:
        if self._space.current:
            had_tokens = await self._space.current.sign_out()
            self._worker.notify("Signed out." if had_tokens else "You were not signed in.")

    async def _hide_only(self, rules: frozenset[str]) -> None:
        self.hidden_rules = rules
        self._preferences.save("hidden_rules", sorted(rules))
        targets = self._space.targets
        await asyncio.gather(*(opened.set_policy(self.policy(opened.state.policy)) for opened in targets))
