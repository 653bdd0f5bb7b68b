"""How a property is run, and what must hold of any result. `FUZZ_SCALE=50` tries fifty times as much."""

import json
import os
from xml.etree import ElementTree

from hypothesis import given, settings

from inspector.model.text import printable
from inspector.reports import FORMATS
from inspector.reports.document import verification

SECRET = "tok-9fQ2xL7pZr41"


def examples(number):
    return settings(max_examples=number * int(os.environ.get("FUZZ_SCALE", "1")))


def share_of(gets_through, strategy, number):
    """Run a property, and return the share of inputs for which it returned true.

    A test requires a minimum share, since inputs that are all refused at once would prove little.
    """
    outcomes = []

    @examples(number)
    @given(strategy)
    def run(value):
        outcomes.append(bool(gets_through(value)))

    run()
    share = sum(outcomes) / len(outcomes)
    print(f"{share:.0%} of {len(outcomes):,} inputs got through")
    return share


def check_reports(result):
    """Check that each format renders and parses, without control codes or secrets. Return the document."""
    document = verification(result)
    reports = {name: format.render(document) for name, format in FORMATS.items()}
    for report in reports.values():
        assert SECRET.encode() not in report.encode()
    assert printable(reports["text"]) == reports["text"]
    assert ElementTree.fromstring(reports["junit"].encode()).tag == "testsuites"
    assert json.loads(reports["json"], parse_constant=_refuse)["verdict"] == document["verdict"]
    assert json.loads(reports["sarif"], parse_constant=_refuse)["runs"]
    return document


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
