"""The words for a difference from the source, where either side may be an archive."""

from dataclasses import replace
from typing import NamedTuple

from inspector.model.evidence.archives import ArchiveKind
from inspector.model.evidence.capture import Capture, Kind
from inspector.model.results.findings import Cause

# Where each kind of package is told which files to include.
PACKING_FIXES = {
    ArchiveKind.NPM: "Check `files` in package.json, and each .npmignore (or .gitignore, without one).",
    ArchiveKind.WHEEL: (
        "Check the package data in pyproject.toml: `package-data` for setuptools, or `include` and `exclude`"
        " for Hatch and Poetry, which also skip what .gitignore names."
    ),
    ArchiveKind.SDIST: "Check MANIFEST.in, or the sdist's `include` and `exclude` in pyproject.toml.",
    ArchiveKind.NUGET: 'Check the items with `Pack="true"` in the project file, or `files` in the .nuspec.',
    ArchiveKind.MCPB: "Check .mcpbignore, and the files that `mcpb pack` excludes by default.",
    ArchiveKind.CONTAINER: "Check the Dockerfile's `COPY` lines, and .dockerignore.",
    ArchiveKind.OTHER: "Check what the command that packs the archive includes and excludes.",
}
# These traits point at a server's code: packing neither reads frontmatter nor counts files.
SERVER_TRAITS = {
    "invalid-skill",
    "same-name",
    "switched-off",
    "frontmatter-syntax",
    "frontmatter-field",
    "skill-count",
    "file-count",
}
_OWN_FIXES = {
    "left-out-of-package": "Remove the files from the skill, or rename them.",
    "linked-files": "Put the file itself there, or copy it in before packing. `npm pack` drops links.",
    "linked-skills": "Put the skill itself there, or copy it in before packing. `npm pack` drops links.",
    "path-differs": "Keep each file's path within its skill when you pack it.",
    "older-revision": "Pack it again. If it is packed from git, commit your changes first.",
    "line-endings": "Keep git from converting the file, with `* -text` in .gitattributes.",
    "lfs-pointer": "Run `git lfs pull` before packing. In GitHub Actions, check out with `lfs: true`.",
}
_COPY_BYTES = "Copy the file byte for byte. Look for a build step that rewrites it."
INSTALL_AGAIN = (
    "If the archive is right, install it again and restart the server, then check what its code skips or"
    " changes. If the server is right, pack the archive again."
)


class SideTerms(NamedTuple):
    """What a sentence calls the target and its source."""

    target: str = "server"
    lists: str = "lists"
    listed: str = "listed"
    sends: str = "sends"
    served: str = "served"
    in_target: str = "on the server"
    rewriter: str = "server"  # what changes a file on its way from the source
    source: str = "source folder"
    in_source: str = "on disk"
    disk: str = "disk"  # the label of the source's side in a diff or a table


_ARCHIVE = SideTerms("archive", "has", "packed", "has", "packed", "packed", "build")


def terms_for(capture: Capture) -> SideTerms:
    terms = SideTerms()
    if capture.origin.archive:
        terms = _ARCHIVE
    elif capture.origin.kind is Kind.SITE:
        terms = SideTerms("site", in_target="on the site", rewriter="site")
    if has_source_archive(capture):
        return terms._replace(source="source archive", in_source="in the source archive", disk="source")
    return terms


def has_source_archive(capture: Capture) -> bool:
    return bool(capture.source and capture.source.origin.archive)


def with_packing_fix(cause: Cause, capture: Capture, *, is_missing: bool) -> Cause:
    """Replace the advice about a server's code with advice about packing, if the target is an archive."""
    kind = capture.origin.archive
    if kind is None:
        return cause
    return replace(cause, fix=_OWN_FIXES.get(cause.name, PACKING_FIXES[kind] if is_missing else _COPY_BYTES))
