"""The JSON Schema that we ship is the one that the report's types generate, and it rejects wrong reports."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support import run_cli

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "resources/skills_inspector_data/schemas/report.schema.json"
SCHEMA = json.loads(SHIPPED.read_bytes())
MISSING = object()


def test_the_shipped_schema_is_current(tmp_path):
    generated = tmp_path / "schema.json"
    subprocess.run([sys.executable, ROOT / "packaging/report_schema.py", generated], check=True)
    assert SHIPPED.read_bytes() == generated.read_bytes(), "run packaging/report_schema.py"
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    ("words", "damages"),
    [
        (
            ("verify", "demo"),
            {
                ("format_version",): 2,
                ("complete",): MISSING,
                ("server", "era"): "auto",
                ("server", "transport"): "auto",
                ("server", "headers", "Authorization"): "Bearer secret",
                ("tokens", "loaded"): -1,
                ("findings", 0, "severity"): "fatal",
                ("skills", 0, "files", 0, "listed", "size"): "12",
            },
        ),
        (
            ("diff", "demo", "demo-next"),
            {("verdict",): "passed", ("skills", 0, "change"): "renamed", ("skills", 0, "files"): MISSING},
        ),
    ],
)
def test_a_real_report_is_valid_and_a_damaged_one_is_not(words, damages):
    validator = jsonschema.Draft202012Validator(SCHEMA)
    text = run_cli(*words, "--format=json").stdout
    validator.validate(json.loads(text) | {"a_later_key": 1})
    for (*path, last), value in damages.items():
        report = parent = json.loads(text)
        for key in path:
            parent = parent[key]
        parent[last] = value
        if value is MISSING:
            del parent[last]
        assert not validator.is_valid(report), (*path, last)
