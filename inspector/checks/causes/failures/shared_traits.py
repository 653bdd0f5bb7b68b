"""Traits that unreadable or missing files can share, such as being binary.

A trait is a likely cause, never proven, and counts only if no working file has it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from inspector.checks.causes.definition import CauseDefinition, CauseTable
from inspector.checks.causes.failed_request import a_few_of
from inspector.checks.causes.read_stats import ReadStats, RequestedFile
from inspector.checks.context import Catalog
from inspector.model import limits, uris
from inspector.model.evidence.capture import Depth
from inspector.model.frozen import frozen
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
_MOST_GROUPS = 12
ROUND_COUNTS = (10, 16, 20, 25, 30, 32, 50, 64, 100, 128, 200, 250, 256, 500, 512, 1000, 1024)


@frozen
class Trait(CauseDefinition[Callable[[RequestedFile, ReadStats], bool | Sequence[str]]]):
    """A cause whose test returns whether a file has the trait, or a phrase for each value that it has."""

    min_files: int = 1  # fewer failing files are too likely a coincidence
    needs_file: bool = False  # if set, the trait cannot explain a file that the server does not have
    if_missing: tuple[str, str] | None = None  # the summary and fix for files that are not listed at all

    def values(self, file: RequestedFile, stats: ReadStats) -> Sequence[str]:
        found = self.test(file, stats)
        if isinstance(found, bool):
            return [""] if found else []
        return found


@frozen
class SharedTrait:
    trait: Trait
    value: str
    files: list[RequestedFile]


TRAITS = CauseTable(Trait)


def shared_traits(
    files: Sequence[RequestedFile], traits: Sequence[Trait], stats: ReadStats
) -> list[SharedTrait]:
    """Group files by traits that no working file has. The trait with most files wins, then the earliest."""
    candidates = []
    for trait in traits:
        having = defaultdict(list)
        for file in files:
            for value in trait.values(file, stats):
                having[value].append(file)
        for file in stats.working:
            if not having:
                break
            for value in trait.values(file, stats):
                having.pop(value, None)
        candidates += [SharedTrait(trait, value, group) for value, group in having.items()]
    chosen: list[SharedTrait] = []
    while len(chosen) < _MOST_GROUPS:
        candidates = [each for each in candidates if len(each.files) >= each.trait.min_files]
        fitting = [each for each in candidates if not _lacks_a_file(each, stats)]
        if not fitting:
            break
        chosen.append(max(fitting, key=lambda each: len(each.files)))
        taken = set(chosen[-1].files)
        candidates = [replace(each, files=[f for f in each.files if f not in taken]) for each in candidates]
    return chosen


def _lacks_a_file(shared: SharedTrait, stats: ReadStats) -> bool:
    return shared.trait.needs_file and any(map(stats.why_missing, shared.files))


def causes_by_uri(catalog: Catalog) -> dict[str, Cause]:
    """Return the causes of unreadable files, where traits cover all that fail in the same way."""
    stats = catalog.once(ReadStats)
    # While browsing, the few files that were opened are not a fair sample.
    if catalog.capture.depth is not Depth.FULL or not stats.working:
        return {}
    causes: dict[str, Cause] = {}
    for files in stats.failing.values():
        groups = shared_traits(files, TRAITS, stats)
        if sum(len(shared.files) for shared in groups) == len(files):
            for shared in groups:
                cause = shared.trait.cause(_proof(shared.trait, shared.files, stats), proven=False)
                causes |= {file.uri: cause for file in shared.files}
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
    if_missing=(
        "Only files that packaging omits are missing, as `npm pack` omits lock files",
        "Remove the files from the skill, or rename them.",
    ),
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


@TRAITS.define(
    "binary-files",
    "Only binary files are unreadable",
    FIX_BINARY,
    needs_file=True,
    if_missing=("Only binary files are missing", FIX_BINARY),
)
def _is_binary(file: RequestedFile, _: ReadStats) -> bool:
    binary = r"\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tar|[ot]tf|woff2?|docx|xlsx|pptx|mp[34]|wasm|bin)"
    return bool(re.fullmatch(binary, file.suffix) or (file.read.as_blob and file.read.digest))


@TRAITS.define(
    "empty-files",
    "Only empty files are unreadable: empty content is treated as missing",
    'Test for a missing file, not for a falsy value, and return `text: ""`. In Go, remove `omitempty` from'
    " that field.",
    if_missing=(
        "Only empty files are missing",
        "Test for a missing file, not for empty content. Or give the files some content.",
    ),
)
def _is_empty(file: RequestedFile, _: ReadStats) -> bool:
    return file.size == 0


@TRAITS.define(
    "large-files",
    "Only the largest files are unreadable",
    FIX_SIZE,
    if_missing=(
        "Only the largest files are missing",
        "Raise the size limit in the server or its build, or remove the files from the skill.",
    ),
)
def is_large(file: RequestedFile, stats: ReadStats) -> bool:
    return (file.size or 0) > max(stats.largest_working, 32 * limits.KIB)


@TRAITS.define(
    "escaped-names",
    "Only names with spaces, accents or other special characters are unreadable",
    "Percent-encode each segment when you list it, and decode it once before you look it up. Keep"
    " names in one Unicode form (NFC).",
    if_missing=(
        "Only names with spaces, accents or other special characters are missing",
        "Accept such names, and percent-encode them in the URI. Or rename the files.",
    ),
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
    if_missing=(
        "Every file but SKILL.md is missing",
        "Put every file in the skill's folder in its manifest, and check that the package includes them.",
    ),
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
    if_missing=(
        "Only the files in subfolders are missing",
        "Copy and scan each skill's folder recursively (`**/*`), in the build and in the server.",
    ),
)
def _is_in_subfolder(file: RequestedFile, _: ReadStats) -> bool:
    return "/" in file.path


@TRAITS.define(
    "file-types",
    "Only some file types are unreadable",
    "Look for a list of allowed extensions, in the read handler and in the build (package data,"
    " `files`, .dockerignore). Use the same one for the manifest.",
    min_files=2,
    if_missing=(
        "Only some file types are missing",
        "Serve every file of a skill. Look for a glob or a list of extensions, in the server and in the build"
        " (package data, `files`, .dockerignore).",
    ),
)
def _has_unreadable_suffix(file: RequestedFile, stats: ReadStats) -> bool:
    return file.suffix not in stats.working_suffixes and not _is_hidden(file, stats)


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


MISSING_FILE_TRAITS = CauseTable(Trait)


@MISSING_FILE_TRAITS.define(
    "linked-files",
    "Only files behind a symbolic link are missing",
    "Follow links when you scan and copy the skill, or put the file itself there. `npm pack` drops links.",
)
def _is_linked(file: RequestedFile, stats: ReadStats) -> bool:
    return file.read.reply.params["path"] in stats.linked


MISSING_FILE_TRAITS.extend(
    replace(trait, summary=trait.if_missing[0], fix=trait.if_missing[1], needs_file=False)
    for trait in TRAITS
    if trait.if_missing
)


@MISSING_FILE_TRAITS.define(
    "deep-files",
    "Only the most deeply nested files are missing",
    "Copy and scan each skill's folder to any depth (`**/*`), in the build and in the server.",
    min_files=2,
)
def _depth(file: RequestedFile, _: ReadStats) -> list[str]:
    return [f"a depth of {depth} or more folders" for depth in range(2, file.path.count("/") + 1)]


@MISSING_FILE_TRAITS.define(
    "folder-missing",
    "Only the files in a certain folder are missing",
    "Look for a list of folders in the server, and for the folder's name in .gitignore, .npmignore,"
    " .dockerignore and the package's `files`.",
    min_files=2,
)
def _folders(file: RequestedFile, _: ReadStats) -> list[str]:
    return [f"`{folder}/` in the path" for folder in dict.fromkeys(file.path.split("/")[:-1])]


@MISSING_FILE_TRAITS.define(
    "file-name",
    "Only files with a certain name are missing",
    "Look for the name in the server's exclusions, .gitignore, .npmignore and .dockerignore.",
    min_files=2,
)
def _names(file: RequestedFile, _: ReadStats) -> list[str]:
    name = file.path.rpartition("/")[2]
    return [f"the name `{name}`", *(["a name that starts with `_`"] if name.startswith("_") else [])]


@MISSING_FILE_TRAITS.define(
    "file-count",
    "A skill's manifest stops at a round number of files",
    "Raise the server's limit on the number of files, or read every page of the storage's listing.",
    min_files=2,
)
def _is_past_the_limit(file: RequestedFile, stats: ReadStats) -> list[str]:
    listed = stats.working_skills[file.skill.key]
    if file.uri in stats.working_uris or listed < stats.most_working:
        return []
    # The limit may not count SKILL.md.
    return [f"no place among the first {n:,}" for n in (listed, listed - 1) if n in ROUND_COUNTS and n >= 20]
