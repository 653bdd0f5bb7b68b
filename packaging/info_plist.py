"""The macOS bundle's Info.plist. PyInstaller adds the name and the icon."""

import re
from collections.abc import Iterable
from importlib.metadata import Distribution

from inspector import __version__
from inspector.store import recordings, snapshots

OLDEST_MACOS = "13.0"
WINDOWED_PROGRAM = "Skills Inspector"
# A reverse domain name. The project has none, and nobody can own `.local`.
IDENTIFIER = "local.skills-inspector"


def minimum_system(installed: Iterable[Distribution], python_needs: str) -> str:
    """Return the oldest macOS that can load the bundle, which depends on the wheels that pip chose."""
    versions = [OLDEST_MACOS, python_needs]
    for package in installed:
        tags = re.findall(r"macosx_(\d+)_(\d+)_", package.read_text("WHEEL") or "")
        if tags:
            versions.append(min((".".join(tag) for tag in tags), key=_numbers))
    return max(versions, key=_numbers)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def info_plist(minimum: str) -> dict[str, object]:
    documents = (
        (f"{IDENTIFIER}.snapshot", "Skills Inspector Snapshot", snapshots.SUFFIX, "public.data"),
        (f"{IDENTIFIER}.recording", "Skills Inspector Recording", recordings.SUFFIX, "public.text"),
    )
    owned = [_viewer_of(title, kind, "Owner") for kind, title, _, _ in documents]
    return {
        "CFBundleIdentifier": IDENTIFIER,
        "CFBundleShortVersionString": __version__,
        "CFBundleVersion": __version__,
        # With two programs, PyInstaller names the first, but hides the app if the last has a console.
        "CFBundleExecutable": WINDOWED_PROGRAM,
        "LSBackgroundOnly": False,
        "LSApplicationCategoryType": "public.app-category.developer-tools",
        "LSMinimumSystemVersion": minimum,
        "NSPrincipalClass": "NSApplication",
        "NSHighResolutionCapable": True,
        "NSRequiresAquaSystemAppearance": False,
        "NSLocalNetworkUsageDescription": "Skills Inspector connects to the MCP servers that you name.",
        "UTExportedTypeDeclarations": [_declaration(*document) for document in documents],
        "CFBundleDocumentTypes": [
            *owned,
            # The rank "None" accepts a drop on the Dock icon, but never a double click.
            _viewer_of("Folder of Skills", "public.folder", "None"),
            _viewer_of("Saved Listing or Client Config", "public.json", "None"),
        ],
    }


def _declaration(kind: str, title: str, suffix: str, parent: str) -> dict[str, object]:
    return {
        "UTTypeIdentifier": kind,
        "UTTypeDescription": title,
        "UTTypeConformsTo": [parent, "public.content"],
        "UTTypeTagSpecification": {"public.filename-extension": [suffix.removeprefix(".")]},
    }


def _viewer_of(title: str, kind: str, rank: str) -> dict[str, object]:
    return {
        "CFBundleTypeName": title,
        "CFBundleTypeRole": "Viewer",
        "LSHandlerRank": rank,
        "LSItemContentTypes": [kind],
    }
