import json

from tests.support import run_cli


def test_demo_has_each_of_its_problems():
    done = run_cli("verify", "demo", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["format_version"], report["verdict"], report["server"]["protocol"]) == (
        1,
        1,
        "failed",
        "2026-07-28",
    )
    assert [
        (each["rule"], each["file"], each["cause"] and each["cause"]["name"]) for each in report["findings"]
    ] == [
        ("digest-mismatch", "skill://device-triage/references/error-codes.md", "line-endings"),
        ("digest-mismatch", "skill://device-triage/references/power.md", "text-added"),
        ("file-unreadable", "skill://incident-review/templates/timeline.md", "file-missing"),
        ("digest-mismatch", "skill://release-notes/SKILL.md", "bom"),
        ("frontmatter-mismatch", "skill://shipping-forms/SKILL.md", "yaml-1.1"),
        ("dynamic-skill", None, None),
        ("field-not-portable", None, None),
    ]
