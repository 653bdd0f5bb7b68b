"""Lists the members of a zip or tar file, within the limits on size, count and expansion."""

import bz2
import contextlib
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from typing import IO, Any, cast

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.text import shorten, show_size
from inspector.sources.archives import formats
from inspector.sources.archives.formats import is_zip

# What the standard library raises for a damaged file. `RuntimeError` is for an encrypted one.
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    formats.GZIP: gzip.open,
    formats.BZIP2: bz2.open,
    formats.XZ: lzma.open,
}
_ZIP_ENTRY = b"PK\x01\x02"
_LINK_BYTES = 4096
_UTF8_NAME = 0x800  # a flag of a zip entry
_AGAIN = "Download or build it again."
_REPACK = "Pack the skills as a zip or a tar file, or unpack them and open the folder."


class MemberType(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    HARD_LINK = auto()  # its target is relative to the archive's root
    OTHER = auto()


@frozen(slots=True, eq=False)
class Member:
    path: str  # as the archive spells it
    type: MemberType
    size: int
    read: Callable[[], bytes]  # may raise any of `DAMAGE`
    target: str = ""  # of a link


def list_members(
    file: IO[bytes], checkpoint: Callable[[], None], is_served: bool
) -> tuple[list[Member], int]:
    """Return the members, and how many bytes they may expand to. Raise `InputError` with the reason."""
    size = file.seek(0, io.SEEK_END)
    if size > limits.ARCHIVE_BYTES:
        raise InputError(f"The archive is larger than the limit of {show_size(limits.ARCHIVE_BYTES)}.")
    most = min(limits.ARCHIVE_BYTES, max(limits.ARCHIVE_SMALL_BYTES, limits.ARCHIVE_EXPANSION * size))
    most_files = limits.ARCHIVE_MEMBERS
    if is_served:  # a server's archive is one skill, and the user did not choose to open it
        most, most_files = min(most, limits.DRAFT_ARCHIVE_BYTES), limits.DRAFT_ARCHIVE_MEMBERS
    file.seek(0)
    start = file.read(formats.START_BYTES)
    file.seek(0)
    for magic, what in formats.UNSUPPORTED.items():
        if start.startswith(magic):
            raise InputError(f"The file is {what}, which is not supported. {_REPACK}")
    members: list[Member] = []
    expanded = 0
    try:
        for member in _zip_members(file, most_files) if is_zip(start) else _tar_members(file, start, most):
            checkpoint()
            members.append(member)
            expanded += member.size
            if len(members) > most_files:
                raise _too_many(most_files)
            if expanded > most:
                raise too_expanded(most)
    except DAMAGE as error:
        why = shorten(str(error), 200).replace("File is not a zip file", "the zip has no list of files")
        raise InputError(f"The archive is damaged or cut short: {why}. {_AGAIN}") from error
    return members, most


def too_expanded(most: int) -> InputError:
    return InputError(f"The archive expands to more than its limit of {show_size(most)}.")


def _too_many(most_files: int) -> InputError:
    return InputError(f"The archive exceeds the limit of {most_files:,} files.")


class _CountedDirectory:
    """A zip's bytes. `zipfile` reads the directory at once and parses it all, whatever count it declares."""

    def __init__(self, stream: IO[bytes], most_files: int) -> None:
        self._stream = stream
        self._most_files = most_files
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        content = self._stream.read(size)
        if content.startswith(_ZIP_ENTRY) and content.count(_ZIP_ENTRY) > self._most_files:
            raise _too_many(self._most_files)
        return content


def _zip_members(file: IO[bytes], most_files: int) -> Iterator[Member]:
    archive = zipfile.ZipFile(cast(IO[bytes], _CountedDirectory(file, most_files)))

    def read(info: zipfile.ZipInfo, size: int) -> bytes:
        # With other methods, `zipfile` does not limit how much it decompresses at once.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("its compression method is not supported")
        with archive.open(info) as member:
            return member.read(size)

    for info in archive.infolist():
        if info.flag_bits & 1:
            raise InputError("The archive is encrypted. Pack it without a password, or unpack it first.")
        path = info.filename
        if not info.flag_bits & _UTF8_NAME:
            with contextlib.suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without the flag
                path = path.encode("cp437").decode()
        if stat.S_ISLNK(info.external_attr >> 16):
            target = read(info, _LINK_BYTES).decode(errors="replace")
            yield Member(path, MemberType.LINK, info.file_size, bytes, target)
        elif path.endswith(("/", "\\")):
            yield Member(path, MemberType.FOLDER, 0, bytes)
        else:
            yield Member(path, MemberType.FILE, info.file_size, partial(read, info, info.file_size))


class _LimitedStream:
    """A tar's bytes. `tarfile` would read a header of any size, and skip any distance."""

    def __init__(self, stream: IO[bytes], most: int) -> None:
        self._stream = stream
        self._most = most
        self.tell = stream.tell
        self.seekable = stream.seekable
        self.last_read = b""

    def seek(self, position: int) -> int:
        if position > self._most:
            raise too_expanded(self._most)
        return self._stream.seek(position)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= limits.MESSAGE_BYTES or self.tell() + size > self._most:
            raise too_expanded(self._most)
        self.last_read = self._stream.read(size)
        return self.last_read


def _tar_members(file: IO[bytes], start: bytes, most: int) -> Iterator[Member]:
    problem = f"The file is neither a zip nor a tar archive. {_AGAIN}"
    for magic, decompress in _DECOMPRESSORS.items():
        if start.startswith(magic):
            file = decompress(file)
            problem = f"The file is compressed, but what it contains is not a tar archive. {_REPACK}"
    if not formats.is_tar(file.read(formats.START_BYTES)):
        raise InputError(problem)
    file.seek(0)
    stream = _LimitedStream(file, most)
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8")
    room = limits.DRAFT_ARCHIVE_BYTES

    def read(info: tarfile.TarInfo) -> bytes:
        return cast(IO[bytes], archive.extractfile(info)).read()

    for info in archive:
        if info.size < 0:
            raise ValueError("a file has a negative size")
        if info.isfile() and "skill" in info.name.lower() and info.size <= room:
            # Keeping what is probably in a skill usually saves decompressing everything again.
            room -= info.size
            yield Member(info.name, MemberType.FILE, info.size, partial(bytes, read(info)))
        elif info.isfile():
            yield Member(info.name, MemberType.FILE, info.size, partial(read, info))
        elif info.issym() or info.islnk():
            kind = MemberType.LINK if info.issym() else MemberType.HARD_LINK
            yield Member(info.name, kind, 0, bytes, info.linkname)
        else:
            yield Member(info.name, MemberType.FOLDER if info.isdir() else MemberType.OTHER, 0, bytes)
    if stream.last_read != bytes(tarfile.BLOCKSIZE):  # `tarfile` takes a damaged header for the end
        raise ValueError("its list of files breaks off")
    while stream.read(tarfile.BLOCKSIZE):  # the checksum of a compressed file is at its end
        pass
