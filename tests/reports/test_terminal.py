"""The text report: how long it may be, and what it must still say."""

import io
import math
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget, demo_target
from inspector.reports.combined import combined
from inspector.reports.document import verification
from inspector.reports.formats.text import render, report_lines
from inspector.reports.formats.text_lines import print_lines
from tests.servers.scripted import skill_md
from tests.support import browse, run_cli, verify, write_tree


def at_once(result, **policy):
    """As if the server had started at once: a slow start on a busy machine is rightly reported."""
    handshake = replace(result.capture.handshake, startup_seconds=0)
    return judge(replace(result.capture, handshake=handshake), Policy(**policy))


def piped(result):
    return render(verification(result), verbose=False)


def displayed(result, width):
    screen = io.StringIO()
    lines = report_lines(verification(result), verbose=False, width=width)
    print_lines(lines, Console(file=screen, width=width, color_system=None))
    return screen.getvalue()


def height(result):
    """The most rows that the report takes at 100 columns, in a terminal or from a pipe."""
    texts = (piped(result), displayed(result, 100))
    return max(sum(math.ceil(len(line) / 100) or 1 for line in text.splitlines()) for text in texts)


def skills(number):
    return {f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(number)}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def demo():
    return at_once(verify(demo_target()))


def test_the_demo_takes_65_lines_and_says_each_thing_once(demo):
    assert height(demo) <= 65
    text = piped(demo)
    for finding in verification(demo)["findings"]:
        if finding["severity"] != "note":
            assert text.count(f"  {finding['where']}  ") == text.count(finding["fix"]) == 1
    assert text.count("device-triage") == 2 and text.count("No such resource") == 1
    assert "fast-agent and FastMCP load 5 of 9" in text
    assert "Not checked: The files of 1 dynamic skill" in text and "Add --verbose for notes" in text


def test_a_narrow_terminal_wraps_between_words_and_loses_nothing(demo):
    text = displayed(demo, 80)
    assert max(map(len, text.splitlines())) <= 80
    assert text.split() == piped(demo).split()


def test_verbose_has_what_was_held_back(tmp_path):
    brief = run_cli("verify", "demo").stdout
    run_cli("verify", "demo", "--verbose", "-o", tmp_path / "full.txt")
    full = (tmp_path / "full.txt").read_text("utf-8")
    for words in ("meeting-notes", "sha256:", "Move your own under", "tested against", "Swap the battery"):
        assert words in full and words not in brief
    assert "--verbose" not in full


def server_and_folder(serve, files):
    """The results of both. The folder is written to the current directory."""
    folder = PathTarget("skills", write_tree(Path("skills"), files))
    return at_once(verify(serve(files).http())), verify(folder)


@pytest.mark.parametrize("number", [1, 25])
def test_a_clean_pass_takes_10_lines(serve, number):
    for result in server_and_folder(serve, skills(number)):
        assert result.verdict == "passed" and not result.findings and height(result) <= 10
        assert f"All 6 hosts load {number} of {number}" in piped(result) and "proof of trust" in piped(result)


def test_400_skills_pass_in_10_lines_that_include_the_loss_and_its_fix(serve):
    # If a model could choose them, 400 skills would get a warning for being over a host's budget.
    field = b"\ndisable-model-invocation: true\n---\n"
    files = {path: content.replace(b"\n---\n", field) for path, content in skills(400).items()}
    for result in server_and_folder(serve, files):
        assert result.verdict == "passed" and height(result) <= 10
        assert piped(result).count("it accepts at most 100 skills. Fix: Serve fewer") == 1
        assert piped(result).endswith("Claude Code would lose 300 skills\n")


def test_a_cause_in_300_files_is_one_short_finding(serve):
    server = serve({"a/SKILL.md": skill_md("a")} | {f"a/{n}.md": b"%d\nx\n" % n for n in range(299)})
    server.served = {path: content.replace(b"\n", b"\r\n") for path, content in server.files.items()}
    result = at_once(verify(server.http()))
    assert height(result) <= 25 and "… and 296 more; --verbose lists them" in piped(result)
    assert render(verification(result), verbose=True).count("Listed as sha256") == 300


def test_an_error_does_not_hide_a_loss_that_it_does_not_explain(serve):
    server = serve(skills(101))
    server.served = {path: content + b" " for path, content in server.files.items()}
    result = at_once(verify(server.http()))
    reasons = {loss["reason"] for loss in verification(result)["unexplained_losses"]}
    assert reasons == {"it accepts at most 100 skills"}
    assert piped(result).count("at most 100 skills. Fix: Serve fewer") == 1


def test_what_was_ignored_is_said_for_one_target_and_for_several(greeter):
    greeter.files["greet/SKILL.md"] = skill_md("greet", "[a](gone.md)")
    result = at_once(verify(greeter.http()), ignore=frozenset({"broken-link"}))
    sentence = "The rule broken-link was ignored on request (1 finding)."
    assert sentence in piped(result)
    assert f"Not checked in a, b: {sentence}" in render(combined(["a", "b"], [result] * 2), verbose=False)


@pytest.mark.parametrize("folder", ["repo", "repo/skills", "repo/other"])
def test_a_place_in_a_folder_opens_from_the_current_directory(tmp_path, monkeypatch, folder):
    files = {"skills/a/SKILL.md": skill_md("a", "[b](gone.md)"), "other/x": b"", ".git/x": b""}
    write_tree(tmp_path / "repo", files)
    monkeypatch.chdir(tmp_path / folder)
    [line] = [
        line
        for line in piped(verify(PathTarget("skills", tmp_path / "repo/skills"))).splitlines()
        if "gone.md" in line
    ]
    path, _, number = line.strip().partition("  ")[0].rpartition(":")
    assert "gone.md" in (tmp_path / folder / path).read_text("utf-8").splitlines()[int(number) - 1]


def test_list_gives_each_skill_one_line():
    result = browse(demo_target())
    lines = displayed(result, 80).splitlines()
    assert next(line for line in lines if "meeting-notes" in line).endswith("…")
    assert sum(line.startswith(("· ", "~ ")) for line in lines) == 9 and max(map(len, lines)) <= 80


def test_a_recording_has_a_line_for_a_harmless_connection_and_each_fix_once():
    result = verify(PathTarget("recording", Path(__file__).parents[1] / "data" / "recording-v1.skillsrec"))
    text = piped(result)
    assert "never asked for skills\n· Connection 2" in text and "each connection" in text
    assert text.count("Hash the same bytes") == text.count("Correct the field") == 1


def test_a_few_notes_are_in_full_and_more_get_a_line_with_their_first_place(tmp_path):
    def report(number):
        files = {f"s{n}/SKILL.md": skill_md(f"s{n}", "Read `assets/a.json`.\n") for n in range(number)}
        return piped(verify(PathTarget("skills", write_tree(tmp_path / "skills", files))))

    few = report(3)
    assert "s2/SKILL.md:" in few and "Fix: Add the file" in few and "--verbose for notes" not in few
    (note,) = (line for line in report(4).splitlines() if "named-file-missing" in line)
    assert "s0/SKILL.md:" in note and "`assets/a.json` is not a file of the skill. (and 3 more)" in note


def test_a_comparison_says_each_change_once():
    brief, verbose = (run_cli("diff", "demo", "demo-next", *more).stdout for more in ([], ["--verbose"]))
    assert len(brief.splitlines()) <= 80
    assert brief.count("issue it and write the reply") == brief.count("Hosts will ask") == 1
    assert "scripts/next_stage.sh  added" in brief
    assert "#!/bin/sh" in verbose and "#!/bin/sh" not in brief
