"""Reads a built site's files from its folder. Nothing outside it is opened, and nothing is fetched."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from inspector.model import limits
from inspector.model.evidence.capture import Capture, Depth, Kind, Origin
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.secrets.detect import masked_url
from inspector.model.site_index import WELL_KNOWN, site_folder
from inspector.sources.sites.index import Fetched, read_site
from inspector.sources.wire.transport import TOO_LARGE
from inspector.store.blobs import TemporaryBlobs


def open_built_site(index: Path, depth: Depth, checkpoint: Callable[[], None]) -> Capture:
    """Read the index at a path, and what it lists. Call it on a thread."""
    folder = site_folder(index)
    path = Path(os.path.normpath(index.absolute())).relative_to(folder).as_posix()
    origin = Origin(Kind.SITE, folder.name, str(index), has_own_uris=False)
    site = _BuiltSite(folder.resolve(), checkpoint)
    url = f"/{quote(os.fsencode(path))}"
    return asyncio.run(read_site(site, url, Capture(origin, TemporaryBlobs(), depth)))


class _BuiltSite:
    def __init__(self, folder: Path, checkpoint: Callable[[], None]) -> None:
        self._folder = folder
        self._checkpoint = checkpoint

    async def get(self, url: str, *, is_index: bool = False, decodes: bool = True) -> Fetched:
        self._checkpoint()
        shown = masked_url(url)
        fix = "Make the build write the file there, or correct the URL."
        failure = Failure(FailureKind.HTTP, f"The site's folder has no file for {shown}.", next_step=fix)
        try:
            parts = urlsplit(url)
            if parts.scheme or parts.netloc:
                message = (
                    f"{shown} is not in the site's folder, and a local index is never followed to the web."
                )
                failure = Failure(FailureKind.UNREACHABLE, message, next_step="Verify the published index.")
            file = self._file(unquote(parts.path, errors="surrogateescape"))
            if file and file.stat().st_size > limits.MESSAGE_BYTES:
                failure = TOO_LARGE
            elif file:
                return Fetched(url, Reply("GET", {"uri": shown}), file.read_bytes())
        except OSError as error:
            failure = Failure(FailureKind.UNREACHABLE, f"Cannot read {shown}: {error.strerror}.")
        except ValueError:  # no file has such a name
            pass
        return Fetched(url, Reply("GET", {"uri": shown}, failure=failure))

    def _file(self, path: str) -> Path | None:
        """Find a URL's path. The folder may be published below a prefix, such as `/docs`."""
        for each in (path, path[max(0, path.find(f"/{WELL_KNOWN}/")) :]):
            written = Path(os.path.normpath(self._folder / each.lstrip("/")))
            if written.is_relative_to(self._folder):  # on Windows, even resolving a path may contact a host
                file = Path(os.path.realpath(written))
                if file.is_relative_to(self._folder) and file.is_file():
                    return file
        return None
