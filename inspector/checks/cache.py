"""Caches each skill's result, so that it is reused after a preview, a fetch or a change of policy."""

from dataclasses import dataclass, field
from typing import Any

from inspector.checks.shared_evidence import SharedEvidence
from inspector.model.results.result import SkillResult


@dataclass
class CachedWork:
    """What has been computed for one `SharedEvidence`. It contains no file contents."""

    shared: SharedEvidence
    searches: dict[object, tuple[Any, ...]]  # the reversible changes found for each mismatch
    results: dict[str, SkillResult] = field(default_factory=dict)  # by skill key; valid for the same `Skill`


class JudgeCache:
    """The cached work for the latest capture. A thread that judges an older capture keeps its own work."""

    def __init__(self) -> None:
        self._latest: CachedWork | None = None

    def work_for(self, shared: SharedEvidence) -> CachedWork:
        work = self._latest
        if work is None or work.shared.blobs is not shared.blobs:
            work = CachedWork(shared, {})
        elif work.shared != shared:
            work = CachedWork(shared, work.searches)  # a search depends only on digests
        self._latest = work
        return work
