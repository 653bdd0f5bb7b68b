"""Finds a finding's file in the repository, so that code scanning can annotate it and a terminal open it."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from inspector.checks.context import Catalog
from inspector.checks.rules.source_folder import SOURCE_DIFFERS
from inspector.model.evidence.capture import Kind, Skill
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result
from inspector.model.uris import SKILL_FILE
from inspector.reports.types import FindingRow, TargetRow


class SourcePaths:
    """The repository paths of a result's files. Known only if the run had a folder on disk."""

    def __init__(self, result: Result) -> None:
        capture = result.capture
        self._result = result
        self._on_disk: Mapping[str, Skill] = {}
        self._by_key: Mapping[str, Skill] = {}  # the source folder's skills
        self._folder = Path()
        if capture.origin.kind is Kind.FOLDER and not capture.origin.archive:
            self._on_disk = {skill.key: skill for skill in capture.skills}
            self._folder = _within_repository(capture.origin.address)
        elif capture.source and not capture.source.origin.archive:
            self._on_disk = Catalog(capture).on_disk
            self._by_key = {skill.key: skill for skill in capture.source.skills}
            self._folder = _within_repository(capture.source.origin.address)

    def path_of(self, finding: Finding) -> str | None:
        """Return the path of the finding's file, or of its SKILL.md if the file is not in the folder."""
        on_disk = self._on_disk.get(finding.skill or "")
        skill = self._result.by_key.get(finding.skill or "")
        missing = finding.about if finding.rule == SOURCE_DIFFERS.name else ""
        if missing in self._by_key and finding.skill is None:
            return (self._folder / folder_path(self._by_key[missing]) / SKILL_FILE).as_posix()
        if on_disk is None or skill is None:
            return None
        path = SKILL_FILE
        if finding.file or missing:
            served_path = skill.skill.entry.path_of(finding.file) if finding.file else missing
            if on_disk.entry.row_for(f"{on_disk.entry.root}/{quote(served_path, errors='replace')}"):
                path = served_path
        return (self._folder / folder_path(on_disk) / path).as_posix()


def path_to_open(server: TargetRow, finding: FindingRow) -> str | None:
    """Return a finding's place as `path:line` from the current directory, if its file is on this disk."""
    is_folder = server["kind"] is Kind.FOLDER and "commit" not in server and "archive" not in server
    folder = server["address"] if is_folder else server.get("source_folder")
    source_path = finding.get("source_path")
    if not folder or not source_path or not Path(folder).is_dir():
        return None
    line = f":{finding['line']}" if finding["line"] else ""
    # For a file that is not in the folder, `source_path` is the skill's SKILL.md.
    is_same_file = finding["where"].endswith(f"{Path(source_path).name}{line}")
    if not is_same_file and (finding["file"] or not is_folder):
        return None
    path = Path(os.path.realpath(folder), os.path.relpath(source_path, _within_repository(folder)))
    if not os.path.lexists(path):
        return None
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return f"{path}{line}"


def _within_repository(address: str) -> Path:
    """Return a folder's path from the root of its repository, or else from the current directory."""
    folder = Path(os.path.realpath(address))
    for parent in (folder, *folder.parents):
        if (parent / ".git").exists():
            return folder.relative_to(parent)
    if folder.is_relative_to(Path.cwd()):
        return folder.relative_to(Path.cwd())
    return Path()
