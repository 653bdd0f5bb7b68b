import json
from pathlib import Path

import jsonschema
import pytest
from junitparser import JUnitXml

from tests.servers.scripted import SILENCE, skill_md
from tests.support import arguments, run_cli, write_tree

MAIN = "greet/SKILL.md"
ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "resources/skills_inspector_data/schemas/report.schema.json").read_text("utf-8"))
TOKEN = "tok_8f3a9c2e71b64d05a1"


class Gate:
    def __init__(self, server, path):
        self.server = server
        self.path = path
        self._target = server.http()

    def say(self, body):
        self.server.files[MAIN] = skill_md("greet", body)

    def run(self, *options):
        return run_cli("verify", "--strict", "--baseline", self.path, *options, *arguments(self._target))

    def report(self, *options):
        ran = self.run("--format", "json", *options)
        report = json.loads(ran.stdout)
        jsonschema.validate(report, SCHEMA)
        return ran.returncode, report


@pytest.fixture
def gate(greeter, tmp_path):
    """Two dead links and a stale file are known."""
    made = Gate(greeter, tmp_path / "baseline.json")
    made.say("[b](b.md)\n[a](a.md)\n")
    greeter.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    assert made.run("--update-baseline").returncode == 0
    return made


def test_the_file_is_small_sorted_and_as_the_sample(gate):
    assert gate.path.read_bytes() == (ROOT / "tests/data/baseline-v2.json").read_bytes()


def test_known_findings_pass_wherever_their_lines_move(gate):
    gate.say("# More\n\nText.\n\n[a](a.md) and [b](b.md)\n")
    status, report = gate.report()
    assert (status, report["verdict"], report["skills"][0]["status"]) == (0, "passed", "failed")
    assert (report["baseline"]["known"], report["baseline"]["new"]) == (3, 0)
    assert "1 known error, 2 known warnings" in report["headline"] and "would lose" in report["headline"]


def test_one_more_fails_though_another_is_fixed(gate):
    gate.say("[a](a.md) [c](c.md)\n")
    status, report = gate.report()
    assert status == 1
    assert [each["message"] for each in report["findings"] if not each["known"]] == [
        'The link to "c.md" matches no file in the skill.'
    ]
    assert report["baseline"]["fixed"] == [
        {"rule": "broken-link", "skill": "greet", "file": "SKILL.md", "about": "b.md"}
    ]
    assert gate.run("--no-strict").returncode == 0


def test_one_more_row_in_a_finding_that_counts_rows_fails(gate):
    def without_sizes(entry):
        for row in entry["resources"][1:]:
            del row["size"]

    gate.server.edit_entries(without_sizes)
    assert gate.run("--update-baseline").returncode == 0
    gate.server.files["greet/more.md"] = b"x"
    assert gate.run().returncode == 1


def test_a_server_wide_finding_stays_known_as_files_are_added(gate):
    gate.server.edit("resources/read", lambda result, _: result.pop("ttlMs"))
    assert gate.run("--update-baseline").returncode == 0
    gate.server.files["greet/more.md"] = b"x"
    assert gate.run().returncode == 0
    gate.server.edit("skills/get", lambda result, _: result.pop("ttlMs"))
    assert gate.run().returncode == 1


def test_every_format_distinguishes_new_known_and_fixed_findings(gate, tmp_path):
    gate.say("[a](a.md) [c](c.md)\n")
    outputs = [tmp_path / f"report.{suffix}" for suffix in ("txt", "md", "html", "xml", "sarif")]
    gate.run(*(word for path in outputs for word in ("-o", path)))
    for path in outputs[:4]:
        text = path.read_text("utf-8").lower()
        assert "new warning" in text and "broken-link in greet/skill.md (b.md)" in text, path
        assert "1 new, 2 known, 1 fixed" in text
    assert JUnitXml.fromfile(str(outputs[3])).failures == 1
    results = json.loads(outputs[4].read_text("utf-8"))["runs"][0]["results"]
    assert [each["baselineState"] for each in results] == ["new", "unchanged", "unchanged"]


def test_an_incomplete_run_neither_passes_nor_rewrites_nor_fixes(gate):
    before = gate.path.read_bytes()
    gate.server.answer("resources/read", lambda params: SILENCE if "notes" in params["uri"] else None)
    status, report = gate.server.until_silence(lambda timeout: gate.report("--timeout", timeout))
    assert (status, report["baseline"]["fixed"]) == (3, [])
    ran = gate.server.until_silence(lambda timeout: gate.run("--timeout", timeout, "--update-baseline"))
    assert (ran.returncode, gate.path.read_bytes()) == (3, before) and "was not changed" in ran.stderr


def test_what_a_run_did_not_look_for_is_neither_fixed_nor_dropped(gate, tmp_path):
    source = write_tree(tmp_path / "skills", gate.server.files | {"greet/extra.md": b"x"})
    gate.run("--source", source, "--update-baseline")
    assert gate.report()[1]["baseline"]["fixed"] == []
    gate.run("--update-baseline")
    assert gate.run("--source", source).returncode == 0


def test_a_missing_or_foreign_file_is_refused_and_kept(gate):
    gate.path.write_text('{"name": "my-package"}')
    ran = gate.run("--update-baseline")
    assert (ran.returncode, gate.path.read_text("utf-8")) == (2, '{"name": "my-package"}')
    gate.path.unlink()
    ran = gate.run()
    assert ran.returncode == 2 and "--update-baseline" in ran.stderr


def test_a_file_as_an_editor_saves_it(gate):
    text = gate.path.read_text("utf-8").replace("[\n", "[ // ours\n").replace("}\n  ]", "},\n  ]")
    gate.path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert gate.run().returncode == 0


def test_a_secret_in_a_finding_stays_out_of_the_file(gate):
    gate.say(f"[a]({TOKEN}.md)")
    header = ("--header", f"X-Api-Key: {TOKEN}")
    gate.run(*header, "--update-baseline")
    assert TOKEN not in gate.path.read_text("utf-8")
    assert gate.run(*header).returncode == 0
