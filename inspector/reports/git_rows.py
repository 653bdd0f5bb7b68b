"""Describes what was found in git, as report rows and as text."""

from datetime import datetime
from typing import Literal, TypeVar

from inspector.model.evidence.capture import Kind
from inspector.model.evidence.commits import Commit, GitTraces, Revision, Trace
from inspector.reports.types import CommitRow, GitRow, RevisionRow, TargetRow, TraceRow

T = TypeVar("T")


def describe_commit(commit: Commit) -> CommitRow:
    return {
        "id": commit.id,
        "subject": commit.subject,
        "date": commit.date.isoformat(timespec="seconds"),
        "behind": commit.behind,
        "ref": commit.ref,
    }


def describe_git(git: GitTraces) -> GitRow:
    traces = [_trace(uri, "listed", trace) for uri, trace in sorted(git.listed.items())]
    traces += [_trace(uri, "served", trace) for uri, trace in sorted(git.served.items())]
    return {
        "serving": _revision(git.serving),
        "manifest": _revision(git.manifest),
        "traces": traces,
        "gap": git.gap,
    }


def commit_text(target: TargetRow) -> str | None:
    """Describe the commit that was checked, if the target is one."""
    if "commit" not in target:
        return None
    commit = target["commit"]
    return f"{commit['id'][:7]}, as {commit['ref']} {_date_and_subject(commit)}"


def git_details(target: TargetRow) -> list[tuple[str, str | None]]:
    """Describe what was found in the source folder's git history, as names and values."""
    details: list[tuple[str, str | None]] = []
    if "git" in target:
        git = target["git"]
        for name, revision in named_revisions(target["kind"], git["serving"], git["manifest"]):
            details.append((name, f"{revision['summary']} {_date_and_subject(revision['commit'])}"))
        details.append(("Git", git["gap"]))
    return details


def named_revisions(kind: Kind, serving: T | None, manifest: T | None) -> list[tuple[str, T]]:
    """Name the commits that match a target. A folder or an archive serves nothing, and has no listing."""
    named = {"Serving": serving, "Manifest from": manifest}
    if kind is Kind.FOLDER:
        named = {"Files from": serving or manifest}
    return [(name, revision) for name, revision in named.items() if revision]


def _date_and_subject(commit: CommitRow) -> str:
    day = datetime.fromisoformat(commit["date"]).astimezone().date()
    return f"({day}, “{commit['subject']}”)"


def _revision(revision: Revision | None) -> RevisionRow | None:
    if revision is None:
        return None
    return {
        "summary": revision.phrase,
        "commit": describe_commit(revision.commit),
        "files": revision.files,
        "differing": revision.differing,
        "uncommitted": revision.is_uncommitted,
        "converted": revision.converted,
        "omitted": revision.omitted,
    }


def _trace(uri: str, side: Literal["listed", "served"], trace: Trace) -> TraceRow:
    commit = describe_commit(trace.commit) if trace.commit else None
    return {"uri": uri, "side": side, "commit": commit, "converted": trace.is_converted}
