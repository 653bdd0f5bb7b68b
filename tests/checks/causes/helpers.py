"""Helpers for the tests of causes."""

import asyncio

from inspector.checks.judge import judge
from inspector.inspection.run.edit_search import CaptureEditSearch
from inspector.inspection.session import inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.store.snapshots import open_snapshot, save_snapshot


def reopened(result, folder):
    """Save the result as a snapshot, and judge that."""
    save_snapshot(result.capture, folder / "again.skillsnap")
    return judge(open_snapshot(folder / "again.skillsnap"), Policy())


def with_edits(capture):
    """Return the capture after the search for edits that a run makes."""
    hunt = CaptureEditSearch(capture)
    hunt.search((), lambda: None)
    return hunt.capture()


def with_source(server, folder):
    return asyncio.run(inspect_once(server.http(), Depth.FULL, Policy(), source_folder=folder))
