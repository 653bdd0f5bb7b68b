"""Where a run's listing or snapshot goes, so that a worse result never replaces a better one."""

from dataclasses import dataclass
from pathlib import Path

from inspector.model.results.result import Result, Verdict


@dataclass(frozen=True)
class Destination:
    path: Path
    notice: str = ""  # for the user, if this is not the path that they asked for


def destination_of(result: Result, wanted: Path) -> Destination:
    """An incomplete run goes beside a file that is already there. An empty file has nothing to lose."""
    if has_no_gap(result) or not wanted.is_file() or wanted.stat().st_size == 0:
        return Destination(wanted)
    return Destination(beside(wanted), f"The run is incomplete, so {wanted} is left as it was.")


def has_no_gap(result: Result) -> bool:
    """Whether the run saw all that it set out to. The verdict cannot tell, since an error outranks a gap."""
    if result.verdict is Verdict.INCOMPLETE or not result.skills:
        return False
    if not result.capture.listed_whole and not result.capture.only:
        return False
    failures = (read.reply.failure for skill in result.capture.skills for read in skill.reads.values())
    if any(failure.is_breakdown for failure in failures if failure):
        return False
    return not any(finding.incomplete for finding in (*result.findings, *result.ignored))


def beside(path: Path) -> Path:
    return path.with_name(f"{path.stem}.incomplete{path.suffix}")
