"""Explains what packing dropped or changed, when a folder is compared with an archive."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.causes.source.changed import explain_changed
from inspector.checks.causes.source.missing import missing_causes
from inspector.checks.causes.source.packing import PACKING_FIXES
from inspector.checks.context import Catalog, SkillContext
from inspector.diff.left_out import used_by
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Kind
from inspector.model.evidence.skipped_files import Omissions, folder_path
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Change, SkillChange
from inspector.model.results.findings import Cause
from inspector.model.text import some_of


@frozen
class _BothBlobs:
    first: Blobs
    second: Blobs

    def put(self, content: bytes) -> str:
        return self.first.put(content)

    def get(self, digest: str | None) -> bytes | None:
        return (self.first if digest in self.first else self.second).get(digest)

    def __contains__(self, digest: object) -> bool:
        return digest in self.first or digest in self.second


def packing_notes(folder: Capture, archive: Capture, changes: Sequence[SkillChange]) -> Iterator[str]:
    """Yield a sentence for each cause, with its evidence and its fix."""
    kind = archive.origin.archive
    if kind is None or folder.origin.kind is not Kind.FOLDER or folder.origin.archive:
        return
    blobs = _BothBlobs(archive.blobs, folder.blobs)
    catalog = Catalog(replace(archive, source=folder, source_notes=folder.source_notes, blobs=blobs))
    missing = missing_causes(catalog)
    found: list[tuple[str, Cause | None]] = []
    in_folder, in_archive = Omissions(folder), Omissions(archive)
    for change in changes:
        if change.old and change.new:  # no manifest has a hidden file, so only this shows that it is gone
            for item in used_by(change.old, in_folder.in_skill(change.old.skill), folder):
                path = item.path.removeprefix(folder_path(change.old.skill))
                if not in_archive.skip_reason(change.new.skill, path):
                    found.append((f"{change.skill.label}/{path}", None))
        if change.change is Change.REMOVED:
            found.append((change.skill.label, missing.get((None, change.skill.key))))
        for file in change.files if change.old and change.new else ():
            name = f"{change.skill.label}/{file.file.path}"
            if file.change is Change.REMOVED:
                found.append((name, missing.get((change.skill.key, file.file.path))))
            elif file.change is Change.CHANGED:
                cause = explain_changed(SkillContext(change.skill.skill, catalog), file.file)
                found += [(name, cause)] if cause else []
    groups: dict[tuple[str, bool] | None, list[tuple[str, Cause | None]]] = {}
    for name, cause in found:
        groups.setdefault((cause.summary, cause.proven) if cause else None, []).append((name, cause))
    for group in groups.values():
        names = [name for name, _ in group]
        if cause := group[0][1]:
            label = "Proven cause" if cause.proven else "Likely cause"
            yield f"{label} for {some_of(names, 1)}: {cause.summary}. {cause.proof} {cause.fix}"
        else:
            yield f"The archive lacks {some_of(names, 3)}. {PACKING_FIXES[kind]}"
