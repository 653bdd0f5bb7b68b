"""SARIF stays within what GitHub accepts, keeps what matters most, and says what it cut."""

import gzip
import json
import random

import pytest

from inspector.diff.captures import compare
from inspector.reports.comparison import comparison_document
from inspector.reports.document import verification
from inspector.reports.formats import sarif, sarif_limits
from tests.servers.scripted import skill_md
from tests.support import verify


@pytest.fixture
def document_with(greeter):
    greeter.served["greet/notes.md"] = b"other\n"
    document = verification(verify(greeter.http()))
    return lambda rows: document | {"findings": [document["findings"][0] | row for row in rows]}


def run_of(document):
    return json.loads(sarif.render(document))["runs"][0]


def first_notice(run):
    return run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_past_25000_results_the_new_and_the_worst_stay(document_with):
    rows = [{"severity": "note", "known": False}] * 3 + [{"severity": "warning", "known": True}] * 25_000
    rows += [{"severity": "error", "known": True}, {"severity": "warning", "known": False}]
    run = run_of(document_with(rows))
    kept = [(result["level"], result["baselineState"]) for result in run["results"]]
    assert len(kept) == 25_000
    assert kept[:3] == [("warning", "new"), ("error", "unchanged"), ("warning", "unchanged")]
    assert "25,000 of 25,005" in first_notice(run) and "Left out: 2 warnings, 3 notes." in first_notice(run)
    assert run["properties"]["resultsLeftOut"] == {"warning": 2, "note": 3}


def test_a_file_that_zips_too_large_is_cut_and_keeps_its_fingerprints(document_with, monkeypatch):
    chance = random.Random(1)
    rows = [{"severity": "warning", "evidence": chance.randbytes(500).hex()} for _ in range(200)]
    document = document_with([*rows, {"severity": "error"}]) | {"hosts": [chance.randbytes(90_000).hex()]}
    whole = run_of(document)
    assert "resultsLeftOut" not in whole["properties"]
    monkeypatch.setattr(sarif_limits, "MAX_ZIPPED_BYTES", 50_000)
    assert 35_000 < len(gzip.compress(sarif.render(document).encode())) <= 50_000
    run = run_of(document)
    assert run["results"][0] == whole["results"][-1] and "of 201 results" in first_notice(run)


def test_a_result_has_no_more_locations_than_allowed(serve, monkeypatch):
    def version(text):
        files = {f"a/{number}.md": text for number in range(6)}
        return verify(serve({"a/SKILL.md": skill_md("a"), **files}).http())

    monkeypatch.setattr(sarif_limits, "MAX_LOCATIONS", 4)
    (result,) = run_of(comparison_document(compare(version(b"old\n"), version(b"new\n"))))["results"]
    assert len(result["locations"] + result["relatedLocations"]) == 4
    assert "3 more changes are left out" in result["message"]["text"]
