"""Why a served file is not the file on disk."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from inspector.checks.causes.definition import combined
from inspector.checks.causes.drift import wrong_file
from inspector.checks.causes.drift.hints import stand_in
from inspector.checks.causes.drift.lossy import blame
from inspector.checks.causes.drift.mismatch import Mismatch, mismatches_in
from inspector.checks.causes.drift.other_revision import describe_trace
from inspector.checks.causes.drift.reversible.change import ReversibleChange
from inspector.checks.causes.drift.reversible.choice import known_changes
from inspector.checks.causes.source.packing import (
    INSTALL_AGAIN,
    SideTerms,
    has_source_archive,
    terms_for,
    with_packing_fix,
)
from inspector.checks.context import Catalog, SkillContext
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.commits import GitTraces
from inspector.model.evidence.entry import ManifestRow
from inspector.model.results.findings import Cause
from inspector.model.results.result import FileResult
from inspector.model.text import count

# No author makes these changes by editing a file.
_NEVER_AN_EDIT = {
    "base64-as-text",
    "buffer-padding",
    "bytes-as-string",
    "compressed",
    "json-escaped",
    "line-endings",
    "transcoded",
}
_ABOUT_THE_LISTING = re.compile("hash|digest|(?<!with the )listing")
# Only how a proof starts, since the rest may quote the file.
_LISTED_BYTES = re.compile(r"^([\w ,]+?) the listed (bytes|ones|[\d,]*\d)")
_FIX_LINE_ENDINGS = (
    "Read the file in binary mode, and keep git from converting it with `* -text` in .gitattributes."
)
_LFS_POINTER = b"version https://git-lfs"


def explain_changed(context: SkillContext, file: FileResult) -> Cause | None:
    """Explain a file that differs from the disk's, or that the disk does not have."""
    change = context.catalog.once(_changes).get(file.uri)
    if change and change.proven:
        return change
    revision = known_revision(context.capture, file)
    if revision and change and change.name == "empty-read":
        return replace(revision, proven=False, proof=f"{revision.proof} A failed copy could be empty too.")
    return revision or change


def by_product(path: str, terms: SideTerms) -> Cause | None:
    """Return the cause if a file that only the server has is one that tools leave behind."""
    pattern = (
        r"(^|/)(__pycache__|node_modules|\.venv|\.git)/|(\.(DS_Store|map|orig|bak|swp|d\.ts)|Thumbs\.db|~)$"
    )
    if not re.search(pattern, path):
        return None
    summary = f"The {terms.target} also publishes files that a build, a run or an editor leaves behind"
    fix = "Skip such files when you scan and copy the skills, and build into an empty folder."
    return Cause("by-products", summary, False, fix, "Tools create files with such names.")


def older_revision(capture: Capture, proof: str) -> Cause:
    terms = terms_for(capture)
    summary = f"The {terms.target} has an older revision of the {terms.source}"
    fix = (
        "Rebuild and restart the server from this folder. If it is built from git, commit your changes first."
    )
    cause = Cause(
        "older-revision", summary, True, INSTALL_AGAIN if has_source_archive(capture) else fix, proof
    )
    return with_packing_fix(cause, capture, is_missing=False)


def known_revision(capture: Capture, file: FileResult) -> Cause | None:
    """Return the cause if git, or the disk in an earlier run, has the server's version of a file."""
    git = capture.git or GitTraces()
    terms = terms_for(capture)
    trace = (git.served if file.served else git.listed).get(file.uri)
    if trace is None:
        when = capture.source_notes.last_on_disk.get(file.uri)
        if when is None:
            return None
        proof = f"The {terms.served} bytes were {terms.in_source} in the run at {when}."
        return older_revision(capture, proof)
    proof = f"The {terms.target}'s version is that of {describe_trace(trace)}."
    commit = trace.commit
    if commit and commit.behind is None:
        summary = f"The {terms.target} has a revision that the checked-out branch does not contain"
        fix = "Check out that revision to verify it, or deploy the one that is checked out."
        return Cause("other-revision", summary, True, fix, proof, commit.id)
    if commit is None or commit.behind == 0:
        proof += " The change on disk is not committed."
    return replace(older_revision(capture, proof), commit=commit.id if commit else None)


def _changes(catalog: Catalog) -> Mapping[str, Cause]:
    """Explain each served file as a mismatch with a manifest that lists the disk's digests."""
    capture = catalog.capture
    skills = tuple(_listed_as_on_disk(SkillContext(skill, catalog)) for skill in capture.skills)
    git = capture.git and replace(capture.git, listed={})
    as_on_disk = Catalog(replace(capture, skills=skills, git=git, recovered={}))
    causes = {}
    served = terms_for(capture).served
    for mismatch in mismatches_in(as_on_disk):
        cause = _change(mismatch)
        if cause and not cause.proven and git and not git.gap:
            cause = replace(cause, proof=f"{cause.proof} No commit has the {served} bytes.")
        elif cause and not cause.proven:
            cause = replace(
                cause, proof=f"{cause.proof} An edit that is not {served} yet could look the same."
            )
        if cause:
            causes[mismatch.row.uri] = with_packing_fix(cause, capture, is_missing=False)
    return causes


def _listed_as_on_disk(context: SkillContext) -> Skill:
    def rows() -> Iterator[ManifestRow]:
        for uri, path in context.paths.items():
            if row := context.on_disk.get(path):
                yield replace(row, uri=uri)

    return replace(context.skill, entry=replace(context.entry, rows=tuple(rows())))


def _change(mismatch: Mismatch) -> Cause | None:
    """Return what turns the bytes on disk into the served ones. It is proven only if no edit does that."""
    served = mismatch.served
    terms = terms_for(mismatch.context.capture)
    original = f"file {terms.in_source}"
    if served.startswith(_LFS_POINTER) and (mismatch.row.digest or "").encode() in served:
        summary = f"The {terms.target} {terms.sends} the Git LFS pointer instead of the file"
        fix = "Run `git lfs pull` before the build. In GitHub Actions, check out with `lfs: true`."
        return Cause("lfs-pointer", summary, True, fix, f"The pointer has the digest of the {original}.")
    if changes := known_changes(mismatch):
        steps = ", then ".join(change.hashed for change in changes)
        is_proven = all(change.name in _NEVER_AN_EDIT for change in changes)
        parts = [_without_hashing(_undone(change, terms), terms) for change in changes]
        return combined(parts, f"The {original} matches the {terms.served} file {steps}.", proven=is_proven)
    if not served:
        fix = "Check that the build copies the file's content, and that nothing else reads its stream first."
        proof = f"The {original} has {count(mismatch.row.size or 0, 'byte')}."
        return Cause("empty-read", f"The {terms.target} {terms.sends} an empty file", False, fix, proof)
    replayed = blame.replay_of(mismatch)
    rewrite = blame.rewrite_cause(mismatch)
    if replayed and rewrite:
        # An author may add frontmatter to another file, or replace a question mark.
        is_proven = replayed.fit.is_mechanical and not (served.isascii() and b"?" in served)
        is_proven |= rewrite.proven and rewrite.name == "frontmatter-removed" and mismatch.is_skill_file
        parts = [_without_hashing(each.cause("", proven=is_proven), terms) for each in replayed.rewrites]
        proof = _LISTED_BYTES.sub(rf"\1 the \2 {terms.in_source}", replayed.fit.detail)
        return combined(parts, proof, proven=is_proven)
    if other := wrong_file.bytes_of_another_file(mismatch):
        return replace(other, proven=False, proof=f"The {terms.served} bytes match that {original}.")
    return stand_in(mismatch, f"{terms.target} {terms.sends}")


def _undone(change: ReversibleChange, terms: SideTerms) -> Cause:
    cause = change.cause("", proven=True)
    if change.name == "line-endings":
        return replace(cause, summary="Only the line endings differ")
    if change.name == "transcoded":
        return replace(cause, summary="The server decodes the file as Latin-1 or Windows-1252 text")
    is_packed = terms.rewriter != terms.target  # the summaries say what a server sends
    if is_packed or _ABOUT_THE_LISTING.search(change.summary):
        return replace(
            cause, summary=f"The file {terms.in_source} is the {terms.served} file {change.hashed}"
        )
    return cause


def _without_hashing(cause: Cause, terms: SideTerms) -> Cause:
    """Drop the advice about hashing from a cause of a wrong digest, since the listing is not at fault."""
    fix = cause.fix
    if cause.name == "line-endings":
        fix = _FIX_LINE_ENDINGS
    elif cause.name == "lossy-decoding":
        fix = "Read the file as bytes, hash those, and send it as a blob. Check the build's copy step too."
    elif _ABOUT_THE_LISTING.search(fix.lower()):
        fix = (
            f"Serve the file's own bytes. If a build is meant to change them,"
            f" use its output as the {terms.source}."
        )
    summary = cause.summary.partition(" after hashing")[0].replace("server", terms.rewriter)
    return replace(cause, summary=summary, fix=fix)
