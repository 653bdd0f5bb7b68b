"""The Preview tab: rendered Markdown, an image, highlighted source or hex."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from inspector.content import links
from inspector.diff.text import as_text, hex_line
from inspector.gui import theme
from inspector.gui.detail.document_view import ReadingView
from inspector.gui.detail.markdown_page import LinkTarget, render
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets import pictures
from inspector.gui.widgets.basics import copy
from inspector.gui.widgets.pictures import PictureView
from inspector.gui.widgets.source import SourceView
from inspector.gui.worker import Latest, Worker
from inspector.model import limits, uris
from inspector.model.results.result import FileResult
from inspector.model.secrets.detect import MASK
from inspector.model.text import shorten, show_size

_HEX_WIDTH = 16
_HEX_BYTES = 32 * limits.KIB


def show_source(
    view: SourceView, subject: object, path: str, content: bytes, line: int | None = None
) -> None:
    text = as_text(content[: 4 * limits.PREVIEW_BYTES + 4])
    if text is not None:
        view.show_text(subject, text, path.rpartition("/")[2], line=line)
        return
    lines = (hex_line(content, at, _HEX_WIDTH) for at in range(0, min(len(content), _HEX_BYTES), _HEX_WIDTH))
    text = "\n".join(f"{each.label}  {each.text}" for each in lines if each)
    if len(content) > _HEX_BYTES:
        text += f"\n\n… The hex view ends after {show_size(_HEX_BYTES)}."
    view.show_text(subject, text, numbered=False)


def has_other_source(file: FileResult, content: bytes) -> bool:
    """Return whether the preview differs from the source, so that a Source tab is useful."""
    return links.is_markdown(file.path) or pictures.picture_format(content) is not None


async def read_selection(place: TreeSelection, worker: Worker) -> None:
    """Read the selected file, then start reading the images that its preview shows. Raises `InputError`."""
    if place.shown_file is None or not place.opened.is_live:
        return
    for selection in place.unread([place.shown_file]):
        await place.opened.fetch(selection)
    skill, file, capture = place.skill, place.shown_file, place.capture
    if not (skill and capture and file and file.served and links.is_markdown(file.path)):
        return
    content = capture.blobs.get(file.served.digest)
    if content and place.unread(skill.files):
        page = await worker.compute(render, content, file.path, skill, capture.blobs.get, is_dark=False)
        for selection in place.unread(page.unread_images):
            worker.start(place.opened.fetch(selection))


class Preview(QStackedWidget):
    go = Signal(object)
    notified = Signal(str)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._loading = Latest(worker)
        self.reading = ReadingView()
        self.page = self.reading.page
        self.reading.heading_chosen.connect(self._go_to_heading)
        self._place: TreeSelection | None = None
        self._followed: TreeSelection | None = None  # the last selection whose heading was scrolled to
        self.picture = PictureView("Picture")
        self.source = SourceView("File", worker)
        for view in (self.reading, self.picture, self.source):
            self.addWidget(view)
        self._subject: object = None
        self._heading_lines: list[int] = []

    def show_message(self, text: str) -> None:
        self._loading.cancel()
        self._subject = None
        self.page.show_message(text)
        self.setCurrentWidget(self.reading)

    def show_file(self, place: TreeSelection, file: FileResult, content: bytes, line: int | None) -> None:
        subject = (place.opened, file.uri)
        self._place = place
        if not content:
            self.show_message("The file is empty.")
        elif content == MASK.encode() and file.served and file.served.size != len(content):
            self.show_message("The file contains credentials, so it is hidden.")
        elif pictures.picture_format(content):
            self._loading.start(self._load_picture(content))
        elif links.is_markdown(file.path) and as_text(content[:8192]) is not None:
            if subject != self._subject:
                self.show_message("")
            self._loading.start(self._load_markdown(subject, place, file, content))
        else:
            self._loading.cancel()
            show_source(self.source, subject, file.path, content, line)
            self.setCurrentWidget(self.source)
        self._subject = subject

    async def _load_picture(self, content: bytes) -> None:
        self.picture.show_pictures(
            [(show_size(len(content)), await self._worker.compute(pictures.decode, content))]
        )
        self.setCurrentWidget(self.picture)

    async def _load_markdown(
        self, subject: object, place: TreeSelection, file: FileResult, content: bytes
    ) -> None:
        skill = place.skill
        capture = place.capture
        if skill is None or capture is None:
            return
        page = await self._worker.compute(
            render, content, file.path, skill, capture.blobs.get, theme.colours().is_dark
        )
        self._heading_lines = page.heading_lines
        self.page.show_page(
            subject,
            page.markup,
            [partial(self._follow, place, file, target) for target in page.targets],
            page.images,
        )
        self.setCurrentWidget(self.reading)
        if place is not self._followed:
            self._followed = place
            self._show_heading(place.anchor)

    def line_of_heading_in_view(self) -> int:
        passed = self._heading_lines[: self.reading.headings_passed()]
        return max(passed, default=1)

    async def loaded(self) -> None:
        await self._loading.wait()
        await self.source.loaded()

    def _show_heading(self, anchor: str | None) -> None:
        if anchor and not self.reading.scroll_to(anchor):
            self.notified.emit(f"This file has no heading #{shorten(anchor, 120)}.")

    def _go_to_heading(self, anchor: str) -> None:
        if self._place:
            self.go.emit(replace(self._place, line=None, anchor=anchor))

    def _follow(self, place: TreeSelection, shown: FileResult, target: LinkTarget) -> None:
        anchor = target.address.partition("#")[2] or None
        if target.file is shown:
            self.go.emit(replace(place, line=None, anchor=anchor))
        elif target.file:
            self.go.emit(TreeSelection(place.opened, place.key, target.file.uri, anchor=anchor))
        else:
            self._follow_outward(place, shown, target.address)

    def _follow_outward(self, place: TreeSelection, shown: FileResult, address: str) -> None:
        other = place.opened.skills.find(uris.joined(shown.uri, address.partition("#")[0]))
        if other:
            self.go.emit(TreeSelection(place.opened, *other, anchor=address.partition("#")[2] or None))
            return
        copy(address)
        self.notified.emit(
            f"{shorten(address, 120)} is not a skill file, so the link was copied instead of opened."
        )
