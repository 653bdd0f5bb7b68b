"""Decodes and shows the images that a server sends."""

from PySide6.QtCore import QBuffer, QByteArray, QRect, Qt
from PySide6.QtGui import QColor, QImage, QImageReader, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from inspector.gui import theme

# Only plain raster formats: an SVG can name files on this machine.
_FORMATS = {b"\x89PNG\r\n": b"png", b"\xff\xd8\xff": b"jpeg", b"GIF8": b"gif"}
_MOST_PIXELS = 40_000_000


def picture_format(content: bytes | None) -> bytes | None:
    if content and content.startswith(b"RIFF") and content[8:12] == b"WEBP":
        return b"webp"
    return next((name for start, name in _FORMATS.items() if content and content.startswith(start)), None)


def decode(content: bytes | None) -> QImage | None:
    name = picture_format(content)
    if content is None or name is None:
        return None
    buffer = QBuffer()
    buffer.setData(QByteArray(content))
    reader = QImageReader(buffer, QByteArray(name))
    reader.setAutoDetectImageFormat(False)
    if reader.size().width() * reader.size().height() > _MOST_PIXELS:
        return None
    image = reader.read()
    if image.isNull():
        return None
    return image


class PictureView(QWidget):
    """One picture, or several side by side, each over its caption."""

    def __init__(self, purpose: str) -> None:
        super().__init__()
        self.setAccessibleName(purpose)
        self.pictures: list[tuple[str, QImage | None]] = []

    def show_pictures(self, pictures: list[tuple[str, QImage | None]]) -> None:
        self.pictures = pictures
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        line = self.fontMetrics().height()
        width = self.width() // max(1, len(self.pictures))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for index, (caption, image) in enumerate(self.pictures):
                room = QRect(index * width + 14, 14, width - 28, self.height() - 36 - line)
                area = QRect(room.center().x(), room.center().y(), 0, 0)
                about = "no picture can be shown"
                if image:
                    about = f"{image.width()} by {image.height()} pixels"
                    size = image.size()
                    if size.width() > room.width() or size.height() > room.height():
                        size = size.scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
                    area.setSize(size)
                    area.moveCenter(room.center())
                    painter.fillRect(area.adjusted(-1, -1, 1, 1), QColor(colours.line))
                    painter.drawImage(area, image)
                painter.setPen(QColor(colours.muted))
                below = QRect(room.x(), area.bottom() + 8, room.width(), line)
                painter.drawText(below, Qt.AlignmentFlag.AlignCenter, f"{caption}: {about}")
