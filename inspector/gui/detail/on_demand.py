"""Reads the files that a selection needs and that the run has not read, as in Browse."""

from inspector.content.links import is_markdown
from inspector.gui.detail.markdown_page import render
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.worker import Worker


async def read_selection(place: TreeSelection, worker: Worker) -> None:
    """Read the selected file, then start reading the images that its preview shows. Raises `InputError`."""
    if place.shown_file is None or not place.opened.is_live:
        return
    for selection in place.unread([place.shown_file]):
        await place.opened.fetch(selection)
    skill, file, capture = place.skill, place.shown_file, place.capture
    if not (skill and capture and file and file.served and is_markdown(file.path)):
        return
    content = capture.blobs.get(file.served.digest)
    if content and place.unread(skill.files):
        page = await worker.compute(render, content, file.path, skill, capture.blobs.get, is_dark=False)
        for selection in place.unread(page.unread_images):
            worker.start(place.opened.fetch(selection))
