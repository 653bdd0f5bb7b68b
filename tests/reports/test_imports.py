"""A passing run loads no library for its text report."""

import os

from tests.support import arguments, run_cli


def test_passing_run_into_a_pipe(greeter):
    done = run_cli("verify", *arguments(greeter.stdio()), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "PASSED" in done.stdout and "inspector.reports.views" in imported
    assert not imported & {"rich", "rapidfuzz", "jinja2", "xml.etree", "pydantic"}
