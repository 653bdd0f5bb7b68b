"""Compares served bytes and frontmatter with the entry.

The judge calls this module directly, since it needs each file's status as well as the findings.
"""

from collections.abc import Iterator

from inspector.checks.causes.drift.explain import explain_digest
from inspector.checks.causes.drift.frontmatter import explain_fields
from inspector.checks.causes.drift.mismatch import Mismatch
from inspector.checks.causes.drift.other_revision import what_was_not_searched
from inspector.checks.causes.drift.site_archives import explain_archive
from inspector.checks.causes.drift.sizes import explain_size
from inspector.checks.causes.drift.stale_listing import outdated_entry
from inspector.checks.causes.failures.unreadable import explain_unreadable
from inspector.checks.causes.wrong_shape import explain_fault
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.mismatch_identity import fingerprint, same_content_cause
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.schema import ANYTHING, Array, Object
from inspector.model import uris
from inspector.model.evidence.entry import ManifestRow
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Read, ReadProblem
from inspector.model.results.findings import Cause, Finding, Severity
from inspector.model.results.result import FieldDrift, FileResult, FileStatus, Stamp
from inspector.model.text import count, short_digest
from inspector.model.values import ABSENT, Json, show_path, show_value, type_name

DIGEST_MISMATCH = Rule(
    "digest-mismatch",
    Severity.ERROR,
    "File does not match its listed digest",
    "A host hashes each file that it reads, and must reject one that differs from the manifest.",
    "Build the manifest from the exact bytes that you serve, and rebuild it whenever a file changes.",
    f"{SKILLS_SPEC}#verification-on-read",
)
SIZE_MISMATCH = Rule(
    "size-mismatch",
    Severity.ERROR,
    "File does not match its listed size",
    "A host treats a wrong size like a wrong digest, and may not even hash the file.",
    "List the number of bytes that the digest covers.",
    f"{SKILLS_SPEC}#resources",
)
FILE_UNREADABLE = Rule(
    "file-unreadable",
    Severity.ERROR,
    "File cannot be read",
    "A host that needs the file gets an error or an empty result in the middle of a task.",
    "Serve the file at exactly the listed URI, or remove it from the manifest.",
    f"{SKILLS_SPEC}#reading-skill-content",
)
FILE_UNLISTED = Rule(
    "file-unlisted",
    Severity.ERROR,
    "File is missing from the manifest",
    "The manifest must be complete. A host treats a read of an unlisted file as a verification failure.",
    "Add the file to the manifest, or stop serving it. Use the same file filter for both.",
    f"{SKILLS_SPEC}#resources",
)
FRONTMATTER_MISMATCH = Rule(
    "frontmatter-mismatch",
    Severity.ERROR,
    "Listed frontmatter does not match SKILL.md",
    "Users approve a skill based on its entry, so a host rejects a SKILL.md with different frontmatter.",
    "List every field of the file's frontmatter, as a YAML 1.2 parser reads it.",
    f"{SKILLS_SPEC}#frontmatter-verification",
)

_READ_RESULT = Object({"contents": Array(ANYTHING)})
_PROBLEMS = {
    ReadProblem.NO_CONTENTS: ("the result has no contents", "Return one item that contains the file."),
    ReadProblem.OTHER_URI: ("no item has the requested URI", "Set the item's `uri` to the requested URI."),
    ReadProblem.NO_PAYLOAD: ("the item has no `text` or `blob`", "Send a string in `text` or in `blob`."),
    ReadProblem.TWO_PAYLOADS: ("`text` and `blob` differ", "Send `text` or `blob`, not both."),
    ReadProblem.BAD_BASE64: (
        "`blob` is not valid base64",
        "Use standard base64 with padding, and no prefix.",
    ),
    ReadProblem.BAD_TEXT: ("`text` has a lone surrogate", "Send a file that is not UTF-8 as a blob."),
}


def is_unanswered(read: Read) -> bool:
    """Return whether the read shows nothing about the file, such as after a timeout."""
    if read.reply.failure:
        return not read.reply.failure.answered
    return read.problem is ReadProblem.INPUT_REQUIRED


def judge_files(context: SkillContext) -> tuple[list[FileResult], list[Finding]]:
    """Compare each file with the manifest."""
    rows = {row.uri: row for row in reversed(context.entry.rows)}
    files = []
    findings = []
    for uri in context.paths:
        file, finding = _judge_file(context, uri, rows.get(uri), context.skill.reads.get(uri))
        files.append(file)
        if finding:
            findings.append(finding)
    return files, findings


def _judge_file(
    context: SkillContext, uri: str, row: ManifestRow | None, read: Read | None
) -> tuple[FileResult, Finding | None]:
    status = _status(context, row, read)
    finding = None
    recovery = None
    # `skill-file-unlisted` reports an unlisted SKILL.md, and `method-missing` a missing method.
    if status is FileStatus.UNLISTED and uri != context.skill_file:
        finding = _unlisted(context, uri)
    elif status is FileStatus.UNREADABLE and read and read.reply.error_code != METHOD_NOT_FOUND:
        finding = _unreadable(context, read)
    elif status is FileStatus.MISMATCH and row and read:
        if row.digest not in (None, read.digest):
            mismatch = Mismatch(context, row, read)
            explanation = explain_digest(mismatch)
            finding = _digest_mismatch(mismatch, explanation.cause)
            recovery = explanation.recovery
        elif row.size is not None:
            finding = _size_mismatch(context, row, read)

    listed, served = _stamps(row, read)
    is_private = False
    if context.shared.has_source and listed and not (served and served.digest == listed.digest):
        is_private = listed.digest in context.catalog.private_digests
    file = FileResult(
        uri,
        context.paths[uri],
        status,
        listed,
        served,
        mime_type=read.mime_type if read else None,
        cause=finding.cause if finding else None,
        recovery=recovery,
        listed_is_private=is_private,
    )
    return file, finding


def _stamps(row: ManifestRow | None, read: Read | None) -> tuple[Stamp | None, Stamp | None]:
    """Return the listed and the served version. Equal ones share one object, to save memory."""
    listed = Stamp(row.digest, row.size) if row else None
    if read is None or read.digest is None:
        return listed, None
    if row and row.digest == read.digest and row.size == read.size:
        return listed, listed
    return listed, Stamp(read.digest, read.size)


def _status(context: SkillContext, row: ManifestRow | None, read: Read | None) -> FileStatus:
    if row is None and context.entry.rows:
        return FileStatus.UNLISTED
    if read is None and context.entry.dynamic:
        return FileStatus.UNVERIFIABLE
    if read is None or is_unanswered(read):
        return FileStatus.UNCHECKED
    if read.digest is None:
        return FileStatus.UNREADABLE
    if row is None:
        return FileStatus.UNVERIFIABLE
    if row.digest not in (None, read.digest) or row.size not in (None, read.size):
        return FileStatus.MISMATCH
    if row.digest is None:
        return FileStatus.UNVERIFIABLE
    if row.size is None and row.raw.get("size") is not None:
        return FileStatus.MISMATCH
    return FileStatus.VERIFIED


def _digest_mismatch(mismatch: Mismatch, cause: Cause | None) -> Finding:
    row = mismatch.row
    read = mismatch.read
    listed_size = "" if row.size is None else f" ({count(row.size, 'byte')})"
    message = (
        f"Listed as {short_digest(row.digest or '')}{listed_size};"
        f" served as {short_digest(read.digest or '')} ({count(read.size or 0, 'byte')})."
    )
    if cause is None:
        message += " The content differs, and no known change explains it."
    if cause is None or not cause.proven:
        message = " ".join([message, *what_was_not_searched(mismatch)])
    return _mismatch_finding(DIGEST_MISMATCH, message, mismatch.context, row, read, cause)


def check_site_archive(context: SkillContext) -> Iterator[Finding]:
    artefact = context.skill.artefact
    if artefact and artefact.archive and artefact.has_wrong_digest:
        read = artefact.archive
        message = (
            f"The archive is listed as {short_digest(artefact.listed_digest or '')};"
            f" served as {short_digest(read.digest or '')} ({count(read.size or 0, 'byte')})."
        )
        difference = fingerprint(context.capture.secrets, artefact.listed_digest, read.digest)
        cause = explain_archive(context, artefact)
        yield DIGEST_MISMATCH.finding(message, cause=cause, reply=read.reply, difference=difference)


def _size_mismatch(context: SkillContext, row: ManifestRow, read: Read) -> Finding:
    message = f"Listed as {count(row.size or 0, 'byte')}; served as {read.size:,}."
    cause = None
    if row.digest:
        message += " The digest matches, so the content is right."
        cause = explain_size(context.catalog, context.content(row.uri) or b"", row.size or 0)
    fresh_row = context.fresh_row(row.uri)
    if cause is None and fresh_row and fresh_row.size == read.size:
        cause = outdated_entry(context)
    return _mismatch_finding(SIZE_MISMATCH, message, context, row, read, cause)


def _mismatch_finding(
    rule: Rule, message: str, context: SkillContext, row: ManifestRow, read: Read, cause: Cause | None
) -> Finding:
    sides = (row.digest, row.size, read.digest)
    difference = same_content_cause(cause) or fingerprint(context.capture.secrets, *sides)
    return rule.finding(message, file=row.uri, cause=cause, reply=read.reply, difference=difference)


def _unreadable(context: SkillContext, read: Read) -> Finding:
    failure = read.reply.failure
    fix = None
    if read.problem:
        problem, fix = _PROBLEMS[read.problem]
        message = f"The read returned no content: {problem}."
    else:
        message = f"The read failed: {failure}"
    if failure and context.skill.artefact:
        fix = failure.next_step
    cause = explain_unreadable(context, read.uri)
    for fault in _READ_RESULT.faults(read.reply.result) if read.problem else ():
        cause = explain_fault(_READ_RESULT, read.reply.result, fault) or cause
    if cause:
        fix = cause.fix
    evidence = failure.evidence if failure else ""
    return FILE_UNREADABLE.finding(
        message, file=read.uri, cause=cause, fix=fix, evidence=evidence, reply=read.reply
    )


def _unlisted(context: SkillContext, uri: str) -> Finding:
    message = "A directory read lists this file, but it is not in the manifest"
    cause = None
    if context.fresh_row(uri):
        cause = outdated_entry(context)
    elif context.fresh:
        message += " or in the entry from skills/get"
    shown_by = context.directory_pages.get(uris.canonical(uri).rpartition("/")[0])
    return FILE_UNLISTED.finding(f"{message}.", file=uri, cause=cause, reply=shown_by)


def all_reads_failed(catalog: Catalog) -> Finding | None:
    """Return one finding to replace the findings for single files, if every read failed in the same way."""
    reads = catalog.replies["resources/read"]
    skills = len(catalog.capture.selected_skills())
    if skills < 2 or len(reads) < skills:
        return None
    failures = [reply.failure for reply in reads if reply.failure and reply.failure.answered]
    if len(failures) < len(reads) or failures[0].code == METHOD_NOT_FOUND:
        return None
    if len({(failure.kind, failure.code, failure.http_status) for failure in failures}) > 1:
        return None
    if any(skill.respellings for skill in catalog.capture.skills):
        return None
    first = next(skill for skill in catalog.capture.skills if skill.reads)
    cause = explain_unreadable(SkillContext(first, catalog), next(iter(first.reads)))
    message = f"All {len(reads):,} requests for resources/read failed: {reads[0].failure}"
    return FILE_UNREADABLE.finding(
        message, cause=cause, count=len(reads), evidence=failures[0].evidence, reply=reads[0]
    )


def judge_frontmatter(
    context: SkillContext, files: list[FileResult]
) -> tuple[list[FieldDrift], list[Finding]]:
    """Compare the listed frontmatter with that of the SKILL.md."""
    if context.skill_file is None:
        return [], []
    drift = explain_fields(context, files[0])  # the SKILL.md always comes first
    findings: list[Finding] = []
    for field in drift:
        message = f"`{show_path(field.path)}` is {_typed(field.listed)} in the listing"
        message += f" and {_typed(field.served)} in SKILL.md."
        fix = None
        if field.cause and field.workaround:
            fix = f"{field.cause.fix} {field.workaround}"
        findings.append(
            FRONTMATTER_MISMATCH.finding(
                message,
                file=context.skill_file,
                line=field.line,
                cause=field.cause,
                fix=fix,
                about=show_path(field.path),
                difference=_field_difference(context, field, files[0]),
            )
        )
    return drift, findings


def _field_difference(context: SkillContext, field: FieldDrift, file: FileResult) -> str:
    """Return what identifies this mismatch in a baseline."""
    name = same_content_cause(field.cause)
    # For a stale file, the cause depends on the old versions on this machine, so it is no stable identity.
    is_stale = file.status is FileStatus.MISMATCH and not same_content_cause(file.cause)
    if name and not is_stale and field.listed is not ABSENT and field.served is not ABSENT:
        return name
    return fingerprint(context.capture.secrets, field.listed, field.served)


def _typed(value: Json) -> str:
    if value is ABSENT or value is None:
        return type_name(value)
    return f"the {type_name(value)} {show_value(value)}"
