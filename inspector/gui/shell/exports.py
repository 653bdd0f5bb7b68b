"""Writing files from the window: reports, snapshots, traffic and verified copies."""

from pathlib import Path
from typing import TYPE_CHECKING

from inspector.gui.dialogs.asking import choose_destination, choose_folder
from inspector.inspection.pull import Pulled, gaps_of, pull
from inspector.model.capture import Depth
from inspector.model.errors import InputError
from inspector.model.results import Verdict
from inspector.model.text import count
from inspector.reports import FORMATS, format_of
from inspector.reports.comparison import comparison_document
from inspector.reports.document import narrowed, verification
from inspector.reports.traffic import json_line
from inspector.store.files import write_text
from inspector.store.keeping import Destination, destination_of
from inspector.store.snapshots import SUFFIX, save_snapshot

if TYPE_CHECKING:
    from inspector.gui.shell.window import Window


async def report(window: "Window", *, one_skill: bool = False) -> None:
    place = window.workspace.place
    comparison = window.compare.comparison if window.is_comparing and not one_skill else None
    result = place.opened.result if place else None
    if one_skill and result and place and place.key in result.by_key:
        result = narrowed(result, place.key or "")
    name = (
        "comparison"
        if comparison
        else result.skills[0].label
        if result and one_skill
        else result.capture.origin.name
        if result
        else ""
    )

    formats = list(FORMATS.values())
    chosen = await choose_destination(
        window, "Export Report", name, [(format.title, format.suffixes[0]) for format in formats]
    )
    if chosen is None:
        return
    format = format_of(chosen[0]) or formats[chosen[1]]
    destination = Destination(chosen[0])
    if not comparison and result and format.name == "json" and result.capture.depth is Depth.LISTING:
        destination = destination_of(result, chosen[0])

    def write() -> None:
        if comparison:
            write_text(destination.path, format.render(comparison_document(comparison)))
        elif result:
            write_text(destination.path, format.render(verification(result)))

    await window.worker.compute(write)
    _tell_written(window, destination)


async def snapshot(window: "Window") -> None:
    opened = window.workspace.current
    if opened is None or opened.unmasked is None:
        return
    result = opened.unmasked
    chosen = await choose_destination(window, "Save Snapshot", opened.target.name, [("Snapshot", SUFFIX)])
    if chosen is None:
        return
    destination = destination_of(result, chosen[0])
    left_out = await window.worker.compute(save_snapshot, result.capture, destination.path)
    omitted = ""
    if left_out:
        example = result.capture.secrets.mask(left_out[0].path)
        omitted = f"It leaves out {count(len(left_out), 'file')} with a credential, such as {example}."
    _tell_written(window, destination, omitted)


def _tell_written(window: "Window", destination: Destination, remark: str = "") -> None:
    window.tell(f"{destination.notice} Wrote {destination.path}. {remark}".strip())


async def traffic(window: "Window") -> None:
    opened = window.workspace.current
    if opened and (
        chosen := await choose_destination(
            window, "Export Traffic", opened.target.name, [("JSON Lines", ".jsonl")]
        )
    ):
        exchanges = opened.monitor.traffic.exchanges()
        await window.worker.compute(lambda: write_text(chosen[0], "".join(map(json_line, exchanges))))
        window.tell(f"Wrote {count(len(exchanges), 'exchange')} to {chosen[0]}")


async def verified_copies(window: "Window") -> None:
    """Of the selected skill, or of all if a target is selected."""
    place = window.workspace.place
    if place is None or place.opened.unmasked is None:
        return
    capture = place.opened.unmasked.capture
    skills = capture.selected_skills()
    gaps = gaps_of(place.opened.unmasked)
    if place.skill:
        skills = [skill for skill in skills if capture.secrets.mask(skill.key) == place.key]
        gaps = []

    async def copy_all(folder: Path) -> list[Pulled]:
        return [pulled async for pulled in pull(place.opened.inspection, capture, skills, folder)]

    if not (folder := await choose_folder(window, "Save Verified Copies In")):
        return
    outcomes = await window.while_busy("Saving copies", copy_all(folder))
    refused = [pulled for pulled in outcomes if pulled.verdict is not Verdict.PASSED]
    summary = f"Saved {len(outcomes) - len(refused):,} of {count(len(outcomes), 'skill')} in {folder}."
    shortfalls = [gap.message for gap in gaps[:3]]
    shortfalls += [f"Not {pulled.key}: {pulled.message}" for pulled in refused[:3]]
    if shortfalls:
        raise InputError(capture.secrets.mask(" ".join([summary, *shortfalls])))
    window.tell(summary)
