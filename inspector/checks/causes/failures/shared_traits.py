"""Traits that unreadable files can share, such as being binary. A trait is a likely cause, never proven.

A trait counts only if no readable file has it, and if traits cover all files that fail in the same way.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from inspector.checks.causes.definition import CauseDefinition, CauseTable
from inspector.checks.causes.failed_request import a_few_of
from inspector.checks.causes.read_stats import ReadStats, RequestedFile
from inspector.checks.context import Catalog
from inspector.model import limits, uris
from inspector.model.evidence.capture import Depth
from inspector.model.results.findings import Cause
from inspector.model.text import count

FIX_BINARY = "Read files as bytes, and send anything that is not UTF-8 as base64 in `blob`."
FIX_NESTED = (
    "Let the template's last variable match slashes: `{+path}`, or `{path*}` in FastMCP. Or register each"
    " file as its own resource."
)
FIX_SIZE = (
    "Raise the response size limit or timeout, in the server and in any proxy or serverless platform."
    " A blob is a third larger than its file. Or remove the file from the skill."
)


@dataclass(frozen=True)
class Trait(CauseDefinition[Callable[[RequestedFile, ReadStats], bool]]):
    """A cause whose test returns whether a file has the trait."""

    min_files: int = 1  # fewer failing files are too likely a coincidence
    needs_file: bool = False  # if set, the trait cannot explain a file that the server does not have


TRAITS = CauseTable(Trait)


def causes_by_uri(catalog: Catalog) -> dict[str, Cause]:
    """Return the cause of each unreadable file that a trait explains."""
    stats = catalog.once(ReadStats)
    # While browsing, the few files that were opened are not a fair sample.
    if catalog.capture.depth is not Depth.FULL or not stats.working:
        return {}
    possible = [trait for trait in TRAITS if not any(trait.test(file, stats) for file in stats.working)]
    causes: dict[str, Cause] = {}
    for files in stats.failing.values():
        causes |= _explain_all(files, possible, stats)
    return causes


def _explain_all(files: list[RequestedFile], traits: list[Trait], stats: ReadStats) -> dict[str, Cause]:
    """Return a cause for every file, or for none. The trait with the most files wins, then the earliest."""
    missing = {file for file in files if stats.why_missing(file)}
    causes: dict[str, Cause] = {}
    while files:
        best = None
        covered: list[RequestedFile] = []
        for trait in traits:
            having = [file for file in files if trait.test(file, stats)]
            if trait.needs_file and missing.intersection(having):
                continue
            if len(having) >= trait.min_files and len(having) > len(covered):
                best = trait
                covered = having
        if best is None:
            return {}
        cause = best.cause(_proof(best, covered, stats), proven=False)
        causes |= {file.uri: cause for file in covered}
        files = [file for file in files if file.uri not in causes]
    return causes


def _proof(trait: Trait, covered: list[RequestedFile], stats: ReadStats) -> str:
    if trait.test is is_large:
        smallest = min(file.size or 0 for file in covered)
        return f"Files up to {stats.largest_working:,} bytes are served; those of {smallest:,} or more fail."
    paths = a_few_of(list(dict.fromkeys(file.path for file in covered)))
    failing = count(len(covered), "failing file")
    return f"This is true of {failing} ({paths}), but not of the {count(len(stats.working), 'file')} served."


@TRAITS.define(
    "left-out-of-package",
    "Only files that packaging omits are unreadable, as `npm pack` omits .gitignore",
    "Build the manifest from the packaged files, not from the repository; or remove the file from the"
    " skill, or rename it.",
)
def _is_left_out_of_packages(file: RequestedFile, _: ReadStats) -> bool:
    pattern = (
        r"(^|/)(\.gitignore|\.npmignore|\.npmrc|\.DS_Store|package-lock\.json|yarn\.lock|pnpm-lock\.yaml"
        r"|node_modules|__pycache__|\.git)(/|$)|\.(pyc|orig)$"
    )
    return re.search(pattern, file.path) is not None


@TRAITS.define(
    "hidden-files",
    "Only hidden files are unreadable: the build or the read handler skips names that start with a dot",
    "Use one filter for the manifest, the package and the reads. Most globs skip such names by default.",
)
def _is_hidden(file: RequestedFile, _: ReadStats) -> bool:
    return file.path.startswith(".") or "/." in file.path


@TRAITS.define("binary-files", "Only binary files are unreadable", FIX_BINARY, needs_file=True)
def _is_binary(file: RequestedFile, _: ReadStats) -> bool:
    binary = r"\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tar|[ot]tf|woff2?|docx|xlsx|pptx|mp[34]|wasm|bin)"
    return bool(re.fullmatch(binary, file.suffix) or (file.read.as_blob and file.read.digest))


@TRAITS.define(
    "empty-files",
    "Only empty files are unreadable: empty content is treated as missing",
    'Test for a missing file, not for a falsy value, and return `text: ""`. In Go, remove `omitempty` from'
    " that field.",
)
def _is_empty(file: RequestedFile, _: ReadStats) -> bool:
    return file.size == 0


@TRAITS.define("large-files", "Only the largest files are unreadable", FIX_SIZE)
def is_large(file: RequestedFile, stats: ReadStats) -> bool:
    return (file.size or 0) > max(stats.largest_working, 32 * limits.KIB)


@TRAITS.define(
    "escaped-names",
    "Only names with spaces, accents or other special characters are unreadable",
    "Percent-encode each segment when you list it, and decode it once before you look it up. Keep"
    " names in one Unicode form (NFC).",
)
def _needs_escapes(file: RequestedFile, _: ReadStats) -> bool:
    return re.search(r"[^A-Za-z0-9._~/-]", file.uri.partition("://")[2]) is not None


@TRAITS.define(
    "prefixed-skills",
    "Only skills under a prefix are unreadable: the URI's first segment is mistaken for the skill's name",
    "Look a file up by its whole URI. A skill's path can have several segments.",
    needs_file=True,
)
def _has_prefix(file: RequestedFile, _: ReadStats) -> bool:
    return len(uris.segments(file.skill.entry.root or "")) > 1


@TRAITS.define(
    "whole-skill",
    "Some listed skills have no readable file, while others work",
    "Apply the same permissions and filters to the listing and to reads, and register or deploy the"
    " files of every skill that is listed.",
)
def _is_in_unreadable_skill(file: RequestedFile, stats: ReadStats) -> bool:
    return file.skill.key not in stats.working_skills


@TRAITS.define(
    "only-skill-md",
    "Each SKILL.md is served, but no other file",
    "Handle resources/read for every file in the manifest: register each, or a template such as"
    " `skill://{name}/{+path}`. Check that the package includes them.",
    min_files=2,
)
def _is_supporting(file: RequestedFile, _: ReadStats) -> bool:
    return file.path != uris.SKILL_FILE


@TRAITS.define(
    "nested-paths",
    "Only files in subfolders are unreadable, as when a URI template's variable stops at a slash",
    f"{FIX_NESTED} If the route is right, check that the package includes subfolders.",
    needs_file=True,
)
def _is_nested(file: RequestedFile, _: ReadStats) -> bool:
    return "/" in file.path


@TRAITS.define(
    "subfolders-missing",
    "The server is missing the files in subfolders, but has the others",
    "Copy and scan the skills folder recursively (`**/*`), in the build and in the server. If a URI"
    " template serves them, let it match slashes: `{+path}`.",
    min_files=2,
)
def _is_in_subfolder(file: RequestedFile, _: ReadStats) -> bool:
    return "/" in file.path


@TRAITS.define(
    "file-types",
    "Only some file types are unreadable",
    "Look for a list of allowed extensions, in the read handler and in the build (package data,"
    " `files`, .dockerignore). Use the same one for the manifest.",
    min_files=2,
)
def _has_unreadable_suffix(file: RequestedFile, stats: ReadStats) -> bool:
    return bool(file.suffix) and file.suffix not in stats.working_suffixes


@TRAITS.define(
    "letter-case",
    "Only names with capital letters are unreadable",
    "Do not change the case of a URI, and spell each name as it is on disk: Linux is case-sensitive.",
    min_files=2,
)
def _has_capitals(file: RequestedFile, _: ReadStats) -> bool:
    return file.path not in (uris.SKILL_FILE, file.path.lower())


@TRAITS.define(
    "not-registered",
    "Only files in resources/list can be read, and these files are not in it",
    "Register every file in the manifest as a resource. A gateway may route only the URIs that it saw"
    " in resources/list: refresh it, or connect without it.",
    min_files=2,
)
def _is_unregistered(file: RequestedFile, stats: ReadStats) -> bool:
    return stats.has_all_resources and uris.canonical(file.uri) not in stats.resources
