"""Compares the source folder with the listing and the served bytes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from inspector.checks.causes.inventory.advice import unoffered_skills
from inspector.checks.causes.inventory.traces import Inventory
from inspector.checks.causes.source.changed import by_product, explain_changed, known_revision
from inspector.checks.causes.source.missing import missing_causes, refused_items
from inspector.checks.causes.source.packing import (
    INSTALL_AGAIN,
    PACKING_FIXES,
    SideTerms,
    has_source_archive,
    terms_for,
)
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.mismatch_identity import fingerprint
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.rules import completeness, integrity
from inspector.checks.rules.declaration import offers_skills
from inspector.content import frontmatter
from inspector.model.evidence.capture import (
    HAS_CREDENTIAL,
    MISPLACED_IN_PLUGIN,
    Capture,
    Depth,
    LeftOut,
    Skill,
)
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.results.findings import Finding, Part, Severity, unfolded
from inspector.model.results.matching import matches_skill, unmatched_globs
from inspector.model.results.result import FileResult, FileStatus, OnDisk, Outlier, SkillResult, Stamp
from inspector.model.secrets.files import has_credential_name, holds_credentials
from inspector.model.text import count, first_lines, shorten

SOURCE_DIFFERS = Rule(
    "source-differs",
    Severity.ERROR,
    "Skills do not match their source",
    "A server can match its own digests and still serve a different version from the one you mean to ship.",
    "If the folder is right, check which copy the server reads, and what its build and its code skip or"
    " change. If the server is right, update the folder.",
    f"{SKILLS_SPEC}#resources",
    verdict_only=True,
)
SOURCE_NOT_COMPARED = Rule(
    "source-not-compared",
    Severity.WARNING,
    "Part of the source was not compared",
    "One side could not be read, so the two may differ there.",
    completeness.MAKE_READABLE,
    f"{SKILLS_SPEC}#resources",
    incomplete=True,
    verdict_only=True,
)
CREDENTIALS_SERVED = Rule(
    "credentials-served",
    Severity.ERROR,
    "Skill publishes a credentials file",
    "Every client can read the file, and a host may give it to the model.",
    "Move the file out of the skill, and replace the credentials.",
    f"{SKILLS_SPEC}#security-considerations",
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
_MOST_PLACES = 8


def compare_with_disk(
    context: SkillContext, files: list[FileResult]
) -> tuple[list[FileResult], list[Finding]]:
    """Add the version on disk to each file, and report what differs or could not be compared."""
    source = context.capture.source if context.shared.has_source else None
    if source is None:
        return files, []
    terms = terms_for(context.capture)
    local = context.catalog.on_disk.get(context.skill.key)
    if local is None and source.listed_whole:
        digests = {file.path: _server_digest(file) for file in files}
        difference = fingerprint(context.capture.secrets, digests)
        message = f"The {terms.source} has no such skill."
        cause = known_revision(context.capture, files[0]) if files else None
        finding = SOURCE_DIFFERS.finding(message, cause=cause, difference=difference)
        return files, [_for_target(context.capture, finding)]
    if local is None:
        message = f"The skill is not in the part of the {terms.source} that could be read."
        return files, [SOURCE_NOT_COMPARED.finding(message)]

    omissions = context.catalog.source_omissions
    unnamed_gaps = dict.fromkeys(omissions.gaps_in(local))
    compared = []
    findings = []
    for file in files:
        left_out = omissions.skip_reason(local, file.path)
        if left_out and file.path not in context.on_disk:
            unnamed_gaps.pop(left_out, None)
            findings.append(
                _from_outside(context, file, left_out) or _not_compared(left_out, terms, file.uri)
            )
            if file.uri in context.capture.source_notes.outside and file.status is FileStatus.VERIFIED:
                file = replace(file, status=FileStatus.UNVERIFIABLE)
            compared.append(file)
            continue
        disk = _on_disk(context, local, file)
        if disk.stamp and context.is_excerpt(file.uri) and _has_body(context, file.uri, disk.stamp.digest):
            compared.append(replace(file, disk=replace(disk, odd=None)))
            continue
        compared.append(replace(file, disk=disk))
        problem = _difference(file, disk, terms)
        if problem:
            sides = (disk.stamp and disk.stamp.digest, _server_digest(file))
            difference = fingerprint(context.capture.secrets, *sides)
            cause = explain_changed(context, file)
            if disk.stamp is None:
                cause = cause or context.catalog.once(missing_causes).get((context.skill.key, file.path))
                cause = cause or by_product(file.path, terms)
            elif _server_digest(file) is None:
                cause = file.cause
            findings.append(
                SOURCE_DIFFERS.finding(problem, file=file.uri, cause=cause, difference=difference)
            )
    findings += [_not_compared(gap, terms) for gap in unnamed_gaps]
    findings += _only_on_disk(context, {file.path for file in files})
    return compared, [_for_target(context.capture, finding) for finding in findings]


def _for_target(capture: Capture, finding: Finding) -> Finding:
    """Give a difference the title and the general fix for an archive, if the target or the source is one."""
    if finding.rule != SOURCE_DIFFERS.name:
        return finding
    if has_source_archive(capture):
        finding = replace(finding, title="Skills do not match the source archive")
    if finding.cause:
        return finding
    if kind := capture.origin.archive:
        return replace(finding, fix=f"Pack it again. {PACKING_FIXES[kind]}")
    if has_source_archive(capture):
        return replace(finding, fix=finding.fix.replace(SOURCE_DIFFERS.fix, INSTALL_AGAIN))
    return finding


def _has_body(context: SkillContext, uri: str | None, on_disk: str | None) -> bool:
    """Return whether a served text contains a file on disk, apart from frontmatter and white space."""
    content = context.shared.blobs.get(on_disk)
    served = (context.content(uri) or b"").decode(errors="replace")
    return content is not None and " ".join(frontmatter.parse(content).body.split()) in " ".join(
        served.split()
    )


def _server_digest(file: FileResult) -> str | None:
    stamp = file.served or file.listed
    return stamp.digest if stamp else None


def _not_compared(item: LeftOut, terms: SideTerms, file: str | None = None) -> Finding:
    fix = completeness.fix_for_gap(item)
    message = f"{terms.in_source.capitalize()}, {item}"
    return SOURCE_NOT_COMPARED.finding(message, file=file, fix=fix, about=item.path)


def _from_outside(context: SkillContext, file: FileResult, link: LeftOut) -> Finding | None:
    target = context.capture.source_notes.outside.get(file.uri)
    if target is None or file.status is FileStatus.UNREADABLE:
        return None
    terms = terms_for(context.capture)
    message = f"The {terms.target} publishes a file from outside the folder: a link leads to {target}."
    if holds_credentials(file.uri, context.content(file.uri) or b"", target):
        fix = (
            "Remove the link, and replace the credentials. Make the server resolve each path, and refuse any"
            " that is outside its skills folder."
        )
        return CREDENTIALS_SERVED.finding(message, file=file.uri, fix=fix)
    fix = (
        "If the file is meant to be public, copy it into the skill, or choose a source folder that contains"
        " both. If not, remove the link, and make the server refuse paths outside its folder."
    )
    if link.is_gap:
        message += f" {terms.in_source.capitalize()}, {link}"
    return SOURCE_NOT_COMPARED.finding(message, file=file.uri, fix=fix, about=link.path)


def check_credential_files(context: SkillContext) -> Iterator[Finding]:
    for uri in filter(has_credential_name, context.paths):
        if uri in context.capture.source_notes.outside:
            continue  # reported with its link
        was_withheld = LeftOut(uri, HAS_CREDENTIAL, unreadable=True) in context.capture.left_out
        if was_withheld or holds_credentials(uri, context.content(uri) or b""):
            yield CREDENTIALS_SERVED.finding("It contains a private key, a token or a password.", file=uri)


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


def _difference(file: FileResult, disk: OnDisk, terms: SideTerms) -> str | None:
    if disk.stamp is None:
        return f"This file is not in the {terms.source}."
    theirs = file.served or file.listed
    if theirs and theirs.digest not in (None, disk.stamp.digest):
        sizes = f"{disk.stamp.size:,} bytes {terms.in_source}"
        if theirs.size is not None:
            sizes += f", {theirs.size:,} {terms.in_target}"
        return f"The file {terms.in_source} differs from the {terms.target}'s ({sizes})."
    if theirs is None and file.status is FileStatus.UNREADABLE:
        return f"The file is {terms.in_source}, but is not {terms.served}."
    return None


def _only_on_disk(context: SkillContext, served: set[str]) -> Iterator[Finding]:
    terms = terms_for(context.capture)
    for path in context.on_disk:
        if path in served:
            continue
        if context.shared.has_loose_skills and not _is_needed(context, path):
            continue
        if context.knows_all_files:
            cause = context.catalog.once(missing_causes).get((context.skill.key, path))
            refusal = _refusal(context.catalog, context.on_disk[path].uri)
            message = f"{path} is {terms.in_source}, but is not {terms.listed}.{refusal}"
            fix = None
            if context.shared.has_loose_skills:
                message = (
                    f"The text refers to {path}, which is {terms.in_source},"
                    " but no resource or prompt has it."
                )
                fix = "Serve the skill's other files too, and not only its SKILL.md."
            yield SOURCE_DIFFERS.finding(message, cause=cause, fix=fix, about=path)
        elif context.capture.depth is Depth.FULL:
            yield SOURCE_NOT_COMPARED.finding(
                f"{path} is {terms.in_source}, and the {terms.target} does not list the skill's files.",
                fix="List the skill's files, or support directory reads.",
                about=path,
            )


def _is_needed(context: SkillContext, path: str) -> bool:
    """Return whether a loose skill sends the model to a file, which it has no other way to get."""
    folder, _, name = path.rpartition("/")
    is_named = any(name in text or (folder and f"{folder}/" in text) for _, text in context.texts())
    return context.knows_all_files and is_named


def _refusal(catalog: Catalog, local_uri: str) -> str:
    return " Reading it by its URI fails too." if local_uri in catalog.once(refused_items) else ""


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


def merged_by_cause(
    findings: Sequence[Finding], skills: Sequence[SkillResult], capture: Capture
) -> tuple[Finding, ...]:
    """Merge the differences that have one cause into the first of them, whose `consequences` they become."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        key: object = finding
        if finding.rule == SOURCE_DIFFERS.name and finding.cause:
            key = (finding.cause.name, finding.cause.summary, finding.cause.proven, finding.is_known)
        elif finding.rule == SOURCE_DIFFERS.name and not skills:
            key = finding.is_known  # nothing is listed, which another finding explains
        groups.setdefault(key, []).append(finding)
    by_key = {result.key: result.skill for result in skills}
    terms = terms_for(capture)
    return tuple(group[0] if len(group) == 1 else _merged(group, by_key, terms) for group in groups.values())


def _merged(group: list[Finding], skills: Mapping[str, Skill], terms: SideTerms) -> Finding:
    group = sorted(group, key=lambda finding: finding.file is None)  # a file leads, since it has a diff
    first = group[0]
    lines = []
    for finding in group:
        skill = skills.get(finding.skill or "")
        line = finding.about.removeprefix("skill://")
        if skill:
            line = f"{skill.label}/{skill.entry.path_of(finding.file) if finding.file else finding.about}"
        if finding.cause and first.cause and finding.cause.proof != first.cause.proof:
            line += f"  {shorten(finding.cause.proof, 200)}"
        lines.append(line)
    sentences = []
    if changed := sum(not each.about for each in group):
        verb = "differs" if changed == 1 else "differ"
        sentences.append(f"{count(changed, 'file')} {verb} from the {terms.source}.")
    missing = Counter("skill" if each.skill is None else "file" for each in group if each.about)
    for noun, number in sorted(missing.items()):
        verb = "is" if number == 1 else "are"
        sentences.append(f"{count(number, noun)} {terms.in_source} {verb} not {terms.listed}.")
    return replace(
        first,
        message=" ".join(sentences),
        evidence="\n".join(first_lines(lines, _MOST_PLACES)),
        count=len(group),
        parts=(Part(first.file, first.about, first.difference),),
        consequences=(*first.consequences, *unfolded(group[1:])),
    )


def check_unserved_skills(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.source is None or capture.only:
        return
    terms = terms_for(capture)
    for gap in catalog.source_omissions.other_gaps(is_narrowed=False):
        yield _not_compared(gap, terms)
    served = {skill.key for skill in catalog.on_disk.values()}
    unserved = [skill for skill in capture.source.skills if skill.key not in served]
    if not capture.listed_whole:
        if offers_skills(capture):
            return
        inventory = Inventory(capture)
        unnamed = unoffered_skills(inventory) if inventory.names_every_skill else []
        unserved = [skill for skill in unserved if skill in unnamed]
    hint = ""
    if capture.expected_skills is not None:
        # `skill-missing` reports a glob that matches nothing.
        globs = set(capture.expected_skills).difference(unmatched_globs(capture))
        unserved = [skill for skill in unserved if matches_skill(globs, skill)]
    elif capture.origin.has_credentials:
        hint = " If this caller should get only some skills, list them as `skills` in the project file."
    for skill in unserved:
        name = skill.entry.name or skill.label
        message = (
            f"The skill {name} is {terms.in_source}, but is not {terms.listed}.{_refusal(catalog, skill.key)}"
        )
        cause = catalog.once(missing_causes).get((None, skill.key))
        fix = (cause or SOURCE_DIFFERS).fix + hint
        yield _for_target(capture, SOURCE_DIFFERS.finding(message, cause=cause, fix=fix, about=skill.key))


def check_skipped_files(catalog: Catalog) -> Iterator[Finding]:
    items = [item for item in catalog.capture.left_out if not item.is_gap]
    items = [item for item in items if item.reason != MISPLACED_IN_PLUGIN]  # those have their own rule
    if items:
        lines = first_lines([f"{item.path}: {item.reason}" for item in items], _MOST_NAMED)
        message = f"Skipped {count(len(items), 'file or folder', 'files or folders')}."
        yield FILES_LEFT_OUT.finding(message, count=len(items), evidence="\n".join(lines))
