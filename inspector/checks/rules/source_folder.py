"""Compares the source folder with the listing and the served bytes."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.context import Catalog, SkillContext
from inspector.checks.mismatch_identity import fingerprint
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.rules import completeness, integrity
from inspector.model.evidence.capture import MISPLACED_IN_PLUGIN, Depth, LeftOut, Skill
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.matching import matches_skill, unmatched_globs
from inspector.model.results.result import FileResult, FileStatus, OnDisk, Outlier, SkillResult, Stamp
from inspector.model.text import count

SOURCE_DIFFERS = Rule(
    "source-differs",
    Severity.ERROR,
    "Server does not match the source folder",
    "A server can match its own digests and still serve a different version from the one you mean to ship.",
    "Rebuild and restart the server from this folder, or bring the folder up to date.",
    f"{SKILLS_SPEC}#resources",
    verdict_only=True,
)
SOURCE_NOT_COMPARED = Rule(
    "source-not-compared",
    Severity.WARNING,
    "Part of the source folder was not compared with the server",
    "One side could not be read, so the two may differ there.",
    completeness.MAKE_READABLE,
    f"{SKILLS_SPEC}#resources",
    incomplete=True,
    verdict_only=True,
)
FILES_LEFT_OUT = Rule(
    "files-left-out",
    Severity.NOTE,
    "Some files were skipped",
    "A folder's manifest omits what servers do not serve: hidden files, tool folders and symbolic link"
    " loops.",
    "If a skill needs such a file, make it an ordinary file inside the skill.",
    f"{SKILLS_SPEC}#resources",
)

_MOST_NAMED = 50


def compare_with_disk(
    context: SkillContext, files: list[FileResult]
) -> tuple[list[FileResult], list[Finding]]:
    """Add the version on disk to each file, and report what differs or could not be compared."""
    source = context.capture.source if context.shared.has_source else None
    if source is None:
        return files, []
    local = context.catalog.on_disk.get(context.skill.key)
    if local is None and source.listed_whole:
        digests = {file.path: _server_digest(file) for file in files}
        difference = fingerprint(context.capture.secrets, digests)
        message = "The source folder has no such skill."
        return files, [SOURCE_DIFFERS.finding(message, difference=difference)]
    if local is None:
        message = "The skill is not in the part of the source folder that could be read."
        return files, [SOURCE_NOT_COMPARED.finding(message)]

    omissions = context.catalog.source_omissions
    unnamed_gaps = dict.fromkeys(omissions.gaps_in(local))
    compared = []
    findings = []
    for file in files:
        left_out = omissions.skip_reason(local, file.path)
        if left_out and file.path not in context.on_disk:
            unnamed_gaps.pop(left_out, None)
            findings.append(_not_compared(left_out, file.uri))
            compared.append(file)
            continue
        disk = _on_disk(context, local, file)
        compared.append(replace(file, disk=disk))
        problem = _difference(file, disk)
        if problem:
            sides = (disk.stamp and disk.stamp.digest, _server_digest(file))
            difference = fingerprint(context.capture.secrets, *sides)
            findings.append(SOURCE_DIFFERS.finding(problem, file=file.uri, difference=difference))
    findings += [_not_compared(gap) for gap in unnamed_gaps]
    findings += _only_on_disk(context, {file.path for file in files})
    return compared, findings


def _server_digest(file: FileResult) -> str | None:
    stamp = file.served or file.listed
    return stamp.digest if stamp else None


def _not_compared(item: LeftOut, file: str | None = None) -> Finding:
    return SOURCE_NOT_COMPARED.finding(f"On disk, {item}", file=file, about=item.path)


def _on_disk(context: SkillContext, local: Skill, file: FileResult) -> OnDisk:
    row = context.on_disk.get(file.path)
    if row is None:
        return OnDisk(folder_path(local) + file.path, None, _outlier(None, file))
    path = folder_path(local) + local.entry.path_of(row.uri)
    return OnDisk(path, Stamp(row.digest, row.size), _outlier(row.digest, file))


def _outlier(disk: str | None, file: FileResult) -> Outlier | None:
    listed = file.listed.digest if file.listed else None
    served = file.served.digest if file.served else None
    # A version without a digest, as for an unread file or a dynamic skill, counts as equal to the others.
    if not file.status.failed:
        listed = listed or served or disk
        served = served or listed
    if disk == listed == served:
        return None
    if listed == served:
        return Outlier.DISK
    if disk == served:
        return Outlier.LISTING
    if disk == listed:
        return Outlier.SERVED
    return Outlier.ALL


def _difference(file: FileResult, disk: OnDisk) -> str | None:
    if disk.stamp is None:
        return "This file is not in the source folder."
    theirs = file.served or file.listed
    if theirs and theirs.digest not in (None, disk.stamp.digest):
        return "The file on disk differs from the server's."
    if theirs is None and file.status is FileStatus.UNREADABLE:
        return "The file is on disk, but is not served."
    return None


def _only_on_disk(context: SkillContext, served: set[str]) -> Iterator[Finding]:
    for path in context.on_disk:
        if path in served:
            continue
        if context.knows_all_files:
            yield SOURCE_DIFFERS.finding(f"{path} is on disk, but is not served.", about=path)
        elif context.capture.depth is Depth.FULL:
            yield SOURCE_NOT_COMPARED.finding(
                f"{path} is on disk, and the server does not list the skill's files.",
                fix="List the skill's files, or support directory reads.",
                about=path,
            )


def without_repeats(findings: tuple[Finding, ...], result: SkillResult) -> tuple[Finding, ...]:
    """Drop `source-differs` where the disk matches the listing and another rule reports the served file."""
    rules = (integrity.DIGEST_MISMATCH.name, integrity.FILE_UNLISTED.name)
    faulty = {finding.file for finding in findings if finding.rule in rules}
    reported = {
        file.uri
        for file in result.files
        if file.uri in faulty and file.disk and file.disk.odd is Outlier.SERVED
    }
    return tuple(
        finding for finding in findings if finding.rule != SOURCE_DIFFERS.name or finding.file not in reported
    )


def check_unserved_skills(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.source is None or capture.only:
        return
    for gap in catalog.source_omissions.other_gaps(is_narrowed=False):
        yield _not_compared(gap)
    if not capture.listed_whole:
        return
    served = {skill.key for skill in catalog.on_disk.values()}
    unserved = [skill for skill in capture.source.skills if skill.key not in served]
    fix = SOURCE_DIFFERS.fix
    if capture.expected_skills is not None:
        # `skill-missing` reports a glob that matches nothing.
        globs = set(capture.expected_skills).difference(unmatched_globs(capture))
        unserved = [skill for skill in unserved if matches_skill(globs, skill)]
    elif capture.origin.has_credentials:
        fix += " If this caller should get only some skills, list them as `skills` in the project file."
    for skill in unserved:
        message = f"The skill {skill.entry.name} is on disk, but is not listed."
        yield SOURCE_DIFFERS.finding(message, fix=fix, about=skill.key)


def check_skipped_files(catalog: Catalog) -> Iterator[Finding]:
    items = [item for item in catalog.capture.left_out if not item.is_gap]
    items = [item for item in items if item.reason != MISPLACED_IN_PLUGIN]  # those have their own rule
    if items:
        lines = [f"{item.path}: {item.reason}" for item in items[:_MOST_NAMED]]
        if len(items) > _MOST_NAMED:
            lines.append(f"… and {len(items) - _MOST_NAMED:,} more")
        message = f"Skipped {count(len(items), 'file or folder', 'files or folders')}."
        yield FILES_LEFT_OUT.finding(message, count=len(items), evidence="\n".join(lines))
