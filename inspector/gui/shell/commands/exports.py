"""Writing files from the window: reports, snapshots, traffic and verified copies."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from inspector.gui.dialogs.prompts import choose_destination, choose_folder
from inspector.gui.shell.pages import Pages
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.worker import Worker
from inspector.inspection.pull import Pulled, gaps_of
from inspector.inspection.queue import Stopped
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.results.comparison import Comparison
from inspector.model.results.result import Result, Verdict
from inspector.model.settings.target import Target
from inspector.model.text import count
from inspector.reports import FORMATS, Format, format_of
from inspector.reports.combined import combined
from inspector.reports.comparison import comparison_document
from inspector.reports.document import narrowed, verification
from inspector.reports.marks.rows import add_combined_marks, add_marks
from inspector.reports.traffic import json_line
from inspector.reports.types import Document
from inspector.store.files import write_text
from inspector.store.incomplete_output import Destination, destination_of
from inspector.store.snapshots import SUFFIX, save_snapshot

_PROBLEMS_SHOWN = 3


class ExportCommands:
    def __init__(self, pages: Pages, worker: Worker) -> None:
        self._pages = pages
        self._space = pages.workspace
        self._book = pages.workspace.navigator.marks
        self._worker = worker

    async def report(self) -> None:
        """Export the comparison if Compare is open, or else the selected target's result."""
        opened = self._space.current
        if self._pages.is_comparing and self._pages.compare.comparison:
            await self._export(self._pages.compare.comparison, "comparison")
        elif opened and opened.result:
            await self._export(opened.result, opened.result.capture.origin.name, opened)

    async def combined_report(
        self, names: Sequence[str], targets: Sequence[Target], results: Sequence[Result]
    ) -> None:
        chosen = await self._choose_report("all-targets")
        if chosen is None:
            return
        path, format = chosen
        await self._book.reload()
        marks = list(map(self._book.of_target, targets))

        def write() -> None:
            document = combined(names, results, reads_files=format.reads_files)
            add_combined_marks(document, results, marks)
            write_text(path, format.render(document))

        await self._worker.compute(write)
        self._notify_written(Destination(path), self._book.problem)

    async def skill_report(self) -> None:
        place = self._space.place
        if place and place.skill and place.opened.result:
            await self._export(
                narrowed(place.opened.result, place.skill.key), place.skill.label, place.opened
            )

    async def snapshot(self) -> None:
        opened = self._space.current
        result = opened.state.result if opened else None
        if result is None:
            return
        name = result.capture.origin.name
        chosen = await choose_destination(self._pages, "Save Snapshot", name, [("Snapshot", SUFFIX)])
        if chosen is None:
            return
        destination = destination_of(result, chosen[0])
        left_out = await self._worker.compute(save_snapshot, result.capture, destination.path)
        remark = ""
        if left_out:
            example = result.capture.secrets.mask(left_out[0].path)
            remark = f"Left out {count(len(left_out), 'file')} with a credential, such as {example}."
        self._notify_written(destination, remark)

    async def traffic(self) -> None:
        opened = self._space.current
        if opened is None:
            return
        kinds = [("JSON Lines", ".jsonl")]
        chosen = await choose_destination(self._pages, "Export Traffic", opened.target.name, kinds)
        if chosen is None:
            return
        path = chosen[0]
        exchanges = opened.monitor.traffic.exchanges()
        await self._worker.compute(lambda: write_text(path, "".join(map(json_line, exchanges))))
        self._worker.notify(f"Wrote {count(len(exchanges), 'exchange')} to {path}")

    async def verified_copies(self) -> None:
        """Save verified copies of the selected skill, or of all skills if a target is selected."""
        place = self._space.place
        folder = await choose_folder(self._pages, "Save Verified Copies In")
        if place is None or place.opened.result is None or folder is None:
            return
        wanted = 1 if place.key else len(place.opened.result.skills)
        gaps = [] if place.key else gaps_of(place.opened.result)
        outcomes: list[Pulled] = []
        problems = ["Saving was stopped."]
        with contextlib.suppress(Stopped):
            await place.opened.pull(folder, place.key, outcomes.append)
            problems = []
        refused = [pulled for pulled in outcomes if pulled.verdict is not Verdict.PASSED]
        summary = f"Saved {len(outcomes) - len(refused):,} of {count(wanted, 'skill')} in {folder}."
        problems += [gap.message for gap in gaps[:_PROBLEMS_SHOWN]]
        problems += [f"Skipped {pulled.key}: {pulled.message}" for pulled in refused[:_PROBLEMS_SHOWN]]
        if problems:
            raise InputError(" ".join([summary, *problems]))
        self._worker.notify(summary)

    async def _choose_report(self, name: str) -> tuple[Path, Format] | None:
        formats = list(FORMATS.values())
        kinds = [(format.title, format.suffixes[0]) for format in formats]
        chosen = await choose_destination(self._pages, "Export Report", name, kinds)
        if chosen is None:
            return None
        path, kind = chosen
        return path, format_of(path) or formats[kind]

    async def _export(
        self, subject: Result | Comparison, name: str, opened: OpenTarget | None = None
    ) -> None:
        """Ask for a file and a format, and write the report."""
        chosen = await self._choose_report(name)
        if chosen is None:
            return
        path, format = chosen
        destination = Destination(path)
        if isinstance(subject, Result) and format.name == "json" and subject.capture.depth is Depth.LISTING:
            destination = destination_of(subject, path)
        await self._book.reload()
        marks = self._book.of(opened) if opened else {}

        def document() -> Document:
            if isinstance(subject, Comparison):
                return comparison_document(subject)
            report = verification(subject, reads_files=format.reads_files)
            add_marks(report, subject, marks)
            return report

        await self._worker.compute(lambda: write_text(destination.path, format.render(document())))
        self._notify_written(destination, self._book.problem if opened else "")

    def _notify_written(self, destination: Destination, remark: str = "") -> None:
        self._worker.notify(f"{destination.notice} Wrote {destination.path}. {remark}".strip())
