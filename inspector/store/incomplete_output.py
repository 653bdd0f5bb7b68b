"""Chooses where a listing or snapshot is written, so that an incomplete run never replaces a file."""

from pathlib import Path

from inspector.model.frozen import frozen
from inspector.model.results.result import Result, Verdict, is_complete


@frozen
class Destination:
    path: Path
    notice: str = ""  # for the user, if this is not the path that they asked for


def destination_of(result: Result, wanted: Path) -> Destination:
    """Return where to write a result: `wanted`, or beside it if an incomplete run would replace data."""
    if is_fully_read(result) or not wanted.is_file() or wanted.stat().st_size == 0:
        return Destination(wanted)
    return Destination(incomplete_path(wanted), f"The run is incomplete, so {wanted} is left as it was.")


def is_fully_read(result: Result) -> bool:
    """Return whether the run read everything. A "failed" verdict can hide an incomplete run."""
    if result.verdict is Verdict.INCOMPLETE or not result.skills:
        return False
    failures = (read.reply.failure for skill in result.capture.skills for read in skill.reads.values())
    if any(failure.is_server_error for failure in failures if failure):
        return False
    return is_complete(result.capture, (*result.findings, *result.ignored))


def incomplete_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.incomplete{path.suffix}")
