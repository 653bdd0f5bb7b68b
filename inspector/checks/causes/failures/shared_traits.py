"""What unreadable files can have in common. Such a cause is never more than likely.

A trait counts only if no file that works has it, and if traits account for all files that fail alike.
"""

import re
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from inspector.checks.causes.diagnosis import a_few_of
from inspector.checks.causes.read_stats import ReadStats, RequestedFile
from inspector.model import limits, uris
from inspector.model.evidence.capture import Depth
from inspector.model.results.findings import Cause
from inspector.model.text import count

_LEFT_OUT_OF_PACKAGES = re.compile(
    r"(^|/)(\.gitignore|\.npmignore|\.npmrc|\.DS_Store|package-lock\.json|yarn\.lock|pnpm-lock\.yaml"
    r"|node_modules|__pycache__|\.git)(/|$)|\.(pyc|orig)$"
)
_BINARY = re.compile(
    r"\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tar|[ot]tf|woff2?|docx|xlsx|pptx|mp[34]|wasm|bin)"
)
_SMALLEST_LIMIT = 32 * limits.KIB

FIX_BINARY = "Read files as bytes, and send whatever is not UTF-8 as base64 in `blob`."
FIX_NESTED = (
    "Let the template's last variable take slashes: `{+path}`, or `{path*}` in FastMCP. Or register each"
    " file as a resource of its own."
)
FIX_SIZE = (
    "Raise the limit on a response's size or time, in the server and in any proxy or serverless platform."
    " A blob is a third larger than its file. Or take the file out of the skill."
)


@dataclass(frozen=True)
class Trait:
    name: str
    summary: str
    fix: str
    holds: Callable[[RequestedFile, ReadStats], bool]
    fewest: int = 1  # failing files, below which it is too easily chance
    is_of_routing: bool = False  # it cannot be the cause of a file that the server lacks


def _is_left_out_of_packages(file: RequestedFile, _: ReadStats) -> bool:
    return _LEFT_OUT_OF_PACKAGES.search(file.path) is not None


def _is_hidden(file: RequestedFile, _: ReadStats) -> bool:
    return file.path.startswith(".") or "/." in file.path


def _is_binary(file: RequestedFile, _: ReadStats) -> bool:
    return _BINARY.fullmatch(file.suffix) is not None or (file.read.as_blob and file.read.digest is not None)


def _is_empty(file: RequestedFile, _: ReadStats) -> bool:
    return file.size == 0


def is_large(file: RequestedFile, survey: ReadStats) -> bool:
    return (file.size or 0) > max(survey.largest_working, _SMALLEST_LIMIT)


def _needs_escapes(file: RequestedFile, _: ReadStats) -> bool:
    return re.search(r"[^A-Za-z0-9._~/-]", file.uri.partition("://")[2]) is not None


def _has_prefix(file: RequestedFile, _: ReadStats) -> bool:
    return len(uris.segments(file.skill.entry.root or "")) > 1


def _is_in_dead_skill(file: RequestedFile, survey: ReadStats) -> bool:
    return file.skill.key not in survey.working_skills


def _is_supporting(file: RequestedFile, _: ReadStats) -> bool:
    return file.path != uris.SKILL_FILE


def _is_nested(file: RequestedFile, _: ReadStats) -> bool:
    return "/" in file.path


def _is_unregistered(file: RequestedFile, survey: ReadStats) -> bool:
    return survey.has_all_resources and uris.canonical(file.uri) not in survey.resources


def _has_dead_suffix(file: RequestedFile, survey: ReadStats) -> bool:
    return bool(file.suffix) and file.suffix not in survey.working_suffixes


def _has_capitals(file: RequestedFile, survey: ReadStats) -> bool:
    return _is_supporting(file, survey) and file.path != file.path.lower()


TRAITS: tuple[Trait, ...] = (
    Trait(
        "left-out-of-package",
        "Only files that packing leaves out are unreadable, as `npm pack` leaves out .gitignore",
        "Build the manifest from the packed files, not from the repository; or take the file out of the"
        " skill, or rename it.",
        _is_left_out_of_packages,
    ),
    Trait(
        "hidden-files",
        "Only hidden files are unreadable: the build or the read handler skips names that start with a dot",
        "Use one filter for the manifest, the package and the reads. Most globs skip such names by default.",
        _is_hidden,
    ),
    Trait("binary-files", "Only binary files are unreadable", FIX_BINARY, _is_binary, is_of_routing=True),
    Trait(
        "empty-files",
        "Only empty files are unreadable: empty content is taken for none",
        'Test for a missing file, not for a false value, and answer with `text: ""`. In Go, take'
        " `omitempty` off that field.",
        _is_empty,
    ),
    Trait("large-files", "Only the largest files are unreadable", FIX_SIZE, is_large),
    Trait(
        "escaped-names",
        "Only names with spaces, accents or other special characters are unreadable",
        "Percent-encode each segment when you list it, and decode it once before you look it up. Keep"
        " names in one Unicode form (NFC).",
        _needs_escapes,
    ),
    Trait(
        "prefixed-skills",
        "Only skills below a prefix are unreadable: the URI's first segment is taken for the skill's name",
        "Look a file up by its whole URI. A skill's path can have several segments.",
        _has_prefix,
        is_of_routing=True,
    ),
    Trait(
        "whole-skill",
        "Some skills are listed of which no file can be read, while others work",
        "Apply the same permissions and filters to the listing and to reads, and register or deploy the"
        " files of every skill that is listed.",
        _is_in_dead_skill,
    ),
    Trait(
        "only-skill-md",
        "Each SKILL.md is served, and no other file",
        "Answer resources/read for every file of the manifest: register each, or a template such as"
        " `skill://{name}/{+path}`. See that the package includes them.",
        _is_supporting,
        fewest=2,
    ),
    Trait(
        "nested-paths",
        "Only files in subfolders are unreadable, as when a URI template's variable stops at a slash",
        f"{FIX_NESTED} If the route is right, see that the package includes subfolders.",
        _is_nested,
        is_of_routing=True,
    ),
    Trait(
        "subfolders-missing",
        "The server lacks the files in subfolders, and has the others",
        "Copy and scan the skills folder recursively (`**/*`), in the build and in the server. If a URI"
        " template serves them, let it take slashes: `{+path}`.",
        _is_nested,
        fewest=2,
    ),
    Trait(
        "file-types",
        "Only some types of file are unreadable",
        "Look for a list of allowed extensions, in the read handler and in the build (package data,"
        " `files`, .dockerignore). Use the same one for the manifest.",
        _has_dead_suffix,
        fewest=2,
    ),
    Trait(
        "letter-case",
        "Only names with capital letters are unreadable",
        "Do not change the case of a URI, and spell each name as it is on disk: Linux tells cases apart.",
        _has_capitals,
        fewest=2,
    ),
    Trait(
        "not-registered",
        "Only what resources/list has can be read, and it lacks these files",
        "Register every file of the manifest as a resource. A gateway may route only the URIs that it saw"
        " in resources/list: refresh it, or connect without it.",
        _is_unregistered,
        fewest=2,
    ),
)

_causes: weakref.WeakKeyDictionary[ReadStats, dict[str, Cause]] = weakref.WeakKeyDictionary()


def shared_trait(uri: str, survey: ReadStats) -> Cause | None:
    if survey not in _causes:
        _causes[survey] = _causes_in(survey)
    return _causes[survey].get(uri)


def _causes_in(survey: ReadStats) -> dict[str, Cause]:
    # While browsing, the few files that were opened are no fair sample.
    if survey.capture.depth is not Depth.FULL or not survey.working:
        return {}
    possible = [trait for trait in TRAITS if not any(trait.holds(file, survey) for file in survey.working)]
    causes: dict[str, Cause] = {}
    for files in survey.failing.values():
        causes |= _account_for(files, possible, survey)
    return causes


def _account_for(files: list[RequestedFile], traits: list[Trait], survey: ReadStats) -> dict[str, Cause]:
    """The trait that covers most comes first; of equals, the first in the table."""
    missing = {file for file in files if survey.why_missing(file)}
    causes: dict[str, Cause] = {}
    while files:
        best = None
        covered: list[RequestedFile] = []
        for trait in traits:
            having = [file for file in files if trait.holds(file, survey)]
            if trait.is_of_routing and missing.intersection(having):
                continue
            if len(having) >= trait.fewest and len(having) > len(covered):
                best = trait
                covered = having
        if best is None:
            return {}
        cause = Cause(best.name, best.summary, False, best.fix, _contrast(best, covered, survey))
        causes |= {file.uri: cause for file in covered}
        files = [file for file in files if file.uri not in causes]
    return causes


def _contrast(trait: Trait, covered: list[RequestedFile], survey: ReadStats) -> str:
    working = count(len(survey.working), "file")
    if trait.holds is is_large:
        smallest = min(file.size or 0 for file in covered)
        return (
            f"Files up to {survey.largest_working:,} bytes are served, and those from {smallest:,} on fail."
        )
    paths = a_few_of(list(dict.fromkeys(file.path for file in covered)))
    failing = count(len(covered), "failing file")
    return f"That holds for {failing} ({paths}), and not for the {working} that the server did serve."
