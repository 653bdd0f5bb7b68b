"""Holds the steps that follow a run's first result, so that a test can look at what is pending."""

import threading

from inspector.checks.causes.drift.edits.search import EditSearcher
from inspector.inspection import runner


class Hold(threading.Event):
    """A step waits until this is set."""

    arrivals = 0


def hold_client_check(server):
    """Keep the older client waiting for its listing. Only its requests have no `_meta`."""
    hold = Hold()

    def wait(_, params):
        if "_meta" not in params:
            hold.arrivals += 1
            hold.wait(120)

    server.edit("skills/list", wait)
    return hold


def hide_skills_from_older_clients(server):
    server.edit("skills/list", lambda result, params: "_meta" in params or result["skills"].clear())


def hold_search(monkeypatch):
    """Leave every search for edits pending, and keep it waiting."""
    hold = Hold()
    search = EditSearcher.run

    def held(searcher, checkpoint):
        while not hold.wait(0.01):
            checkpoint()
        search(searcher, checkpoint)

    monkeypatch.setattr(runner, "_FIRST_SEARCH_SECONDS", 0)
    monkeypatch.setattr(EditSearcher, "run", held)
    return hold
