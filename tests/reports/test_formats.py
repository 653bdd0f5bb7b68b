import html
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import resources

import jsonschema
import junitparser
import pytest
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from inspector import __version__
from inspector.checks.judge import judge
from inspector.diff.captures import compare
from inspector.model.evidence.traffic import Exchange, TrafficLog
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget, ServerTarget, demo_target
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.document import narrowed, verification
from inspector.reports.formats.markdown import MAX_CHARACTERS, bug_report
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import browse, finding, needs, run_cli, verify, write_tree

SECRET = "tok-9f8e7d6c5b4a"


def run_of_demo():
    """As if it had started at once: a slow start on a busy machine is rightly reported."""
    capture = verify(demo_target()).capture
    return judge(replace(capture, handshake=replace(capture.handshake, startup_seconds=0)), Policy())


@pytest.fixture(scope="module")
def demo():
    return run_of_demo()


@pytest.fixture(scope="module")
def demo_again():
    return run_of_demo()


@pytest.fixture(scope="module")
def releases(demo):
    return compare(demo, verify(demo_target("demo-next")))


def render(name, result):
    return FORMATS[name].render(verification(result))


def markup(url):
    return (
        f"</td></title>\"'><script>document.title='RAN';fetch('{url}')</script><img"
        f" src={url} onerror=\"document.title='RAN'\">"
        f"<link rel=stylesheet href={url}> ]]> | `` ``` ![a]({url}) [b]({url})"
        f" <{url}> @someone \x1b[2J\x1b]0;t\x07 \0 \u202e\n# head\n```\n"
    )


@pytest.fixture
def hostile(serve):
    """A server with markup in every text, and the documents of it; `watcher` would see any request."""
    watcher = serve({})
    text = markup(watcher.http().url)
    server = serve(
        {"a/SKILL.md": skill_md("a"), "a/x.md": f"{text}\r\n".encode(), f"a/{text.replace('/', '')}": b"x"}
    )
    clean = verify(server.stdio())
    server.served["a/x.md"] = f"{text}\n".encode()
    server.frontmatter["a"] = {"name": text, "description": text + "\ud800", text: [text]}
    server.edit(
        "server/discover",
        lambda result, _: result["_meta"].update({"io.modelcontextprotocol/serverInfo": {"name": text}}),
    )
    server.edit("skills/list", lambda result, _: result["skills"].append({"uri": text + "\ud800"}))
    server.answer("skills/get", lambda _: RpcError(-32603, text))
    result = verify(server.stdio())
    return result, [verification(result), comparison_document(compare(clean, result))], watcher


def test_html_runs_no_script_and_makes_no_request(hostile, tmp_path):
    needs(browser := shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    _, documents, watcher = hostile

    def title_in_browser(page):
        (tmp_path / "page.html").write_text(page, "utf-8")
        flags = (
            "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
            " --disable-component-update --disable-sync"
        )
        as_root = ["--no-sandbox"] if sys.platform == "linux" and os.geteuid() == 0 else []
        command = [
            browser,
            *flags.split(),
            *as_root,
            f"--user-data-dir={tmp_path / 'profile'}",
            "--dump-dom",
            (tmp_path / "page.html").as_uri(),
        ]
        return re.search(
            "<title>(.*?)</title>",
            subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout,
        )[1]

    for document in documents:
        page = FORMATS["html"].render(document)
        # Without its policy too, so that the escaping is what is tested.
        for variant in (page, re.sub("<meta http-equiv.*", "", page)):
            assert "Skills Inspector" in title_in_browser(variant) and not watcher.http_headers
    assert title_in_browser(html.unescape(variant)) == "RAN" and watcher.http_headers


def test_markdown_keeps_a_servers_text_as_text(hostile):
    result, documents, _ = hostile
    pages = [FORMATS["markdown"].render(document) for document in documents] + [
        bug_report(result, each) for each in result.findings
    ]
    for page in pages:
        blocks = MarkdownIt("commonmark").enable("table").parse(page)
        tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
        assert not {"html_block", "html_inline", "image", "table_open"} & {token.type for token in tokens}
        assert all(
            token.attrs["href"].startswith("https://") for token in tokens if token.type == "link_open"
        )
        assert not [
            token
            for token in tokens
            if token.type == "text" and re.search("http://|@someone|^head$", token.content)
        ]


@pytest.mark.parametrize("name", FORMATS)
def test_no_control_character_reaches_any_format(hostile, name):
    for document in hostile[1]:
        assert not re.search("[\x00-\x08\x0b-\x1f\u202e\ud800]", FORMATS[name].render(document))


def test_json_follows_its_schema(demo, releases, hostile, tmp_path):
    schema = json.loads(
        (resources.files("skills_inspector_data") / "schemas" / "report.schema.json").read_bytes()
    )
    unreachable = verify(ServerTarget("gone", command=(str(tmp_path / "gone"),)))
    documents = [
        verification(each)
        for each in (demo, unreachable, browse(demo_target()), narrowed(demo, demo.skills[0].key))
    ]
    for document in (*documents, comparison_document(releases), *hostile[1]):
        jsonschema.validate(json.loads(FORMATS["json"].render(document)), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(documents[0] | {"verdict": "fine"}, schema)


def test_junit_is_read_back_and_unchecked_is_never_a_pass(demo, releases, hostile):
    suites = {suite.name: suite for suite in junitparser.JUnitXml.fromstring(render("junit", demo).encode())}
    assert len(suites) == len(demo.skills) + 1 and sum(suite.failures for suite in suites.values()) == 5
    assert not any(case.is_passed for case in suites["skill://daily-report/SKILL.md"])
    listed = junitparser.JUnitXml.fromstring(render("junit", browse(demo_target())).encode())
    assert not any(case.is_passed for suite in listed for case in suite if suite.name.startswith("skill://"))
    for document in (comparison_document(releases), *hostile[1]):
        assert junitparser.JUnitXml.fromstring(FORMATS["junit"].render(document).encode()).failures


def test_junit_has_an_error_if_an_ignored_finding_makes_the_run_incomplete(serve):
    files = {"a/SKILL.md": skill_md("a") + b"See [the guide](missing.md).\n", "b/SKILL.md": skill_md("b")}
    server = serve(files, page_size=1)
    server.answer("skills/list", lambda params: RpcError(-32603) if "cursor" in params else None)
    result = verify(server.http(), ignore=frozenset({"listing-failed"}))
    assert result.verdict == "incomplete" and finding(result, "broken-link")
    assert junitparser.JUnitXml.fromstring(render("junit", result).encode()).errors == 1


def test_sarif_is_read_back_with_repository_paths(greeter, tmp_path, releases):
    greeter.files["greet/SKILL.md"] = skill_md("greet", "[a](gone.md)")
    source = write_tree(tmp_path / "skills", greeter.files)
    (tmp_path / ".git").mkdir()
    (run,) = Sarif.model_validate_json(render("sarif", verify(greeter.stdio(source=source)))).runs
    place = run.results[0].locations[0].physical_location
    assert (run.results[0].rule_id, place.artifact_location.uri, place.region.start_line) == (
        "broken-link",
        "skills/greet/SKILL.md",
        5,
    )
    assert run.tool.driver.rules[0].help_uri

    def fingerprint():
        return json.loads(render("sarif", verify(PathTarget("skills", source))))["runs"][0]["results"][0][
            "partialFingerprints"
        ]

    before = fingerprint()
    write_tree(source, {"greet/SKILL.md": skill_md("greet", "\n\n[a](gone.md)")})
    assert fingerprint() == before
    assert Sarif.model_validate_json(FORMATS["sarif"].render(comparison_document(releases))).runs[0].results


@pytest.mark.parametrize("name", FORMATS)
def test_every_report_says_what_was_checked_and_is_stable(demo, demo_again, name):
    def timeless(result):
        times = r'\d{4}-\d\d-\d\d(T| at )[\d:+]+|in [\d.]+ s|"seconds": [\d.]+'
        return re.sub(times, "", render(name, result))

    page = render(name, demo)
    assert all(words in page for words in ("2026-07-28", "stdio", __version__, "dynamic skill", "trust"))
    assert timeless(demo) == timeless(demo_again)
    assert "dynamic-skill" in render(name, judge(demo.capture, Policy(ignore=frozenset({"dynamic-skill"}))))


def test_one_cause_is_said_once_and_markdown_says_what_it_cut(serve):
    server = serve(
        {f"{'long-' * 10}{n}/SKILL.md": skill_md(f"{'long-' * 10}{n}") for n in range(900)},
        directory_read=False,
    )
    server.served = {path: content.replace(b"\n", b"\r\n") for path, content in server.files.items()}
    result = verify(server.stdio())
    page, text = render("markdown", result), render("text", result)
    assert (
        len(page) < MAX_CHARACTERS
        and re.search(r"Cut to fit.* \d+ skills", page)
        and page.rstrip().endswith("trust._")
    )
    assert text.count("the server sends CRLF") == 1 and "(900 times)" in text


def test_html_puts_fixes_first_and_collapses_passing_skills(demo):
    page = render("html", demo)
    assert page.index("What to fix") < page.index("Would a host") < page.index("<h2>Skills")
    assert "<code>default-country</code>" in page and ">[BOM]<" in page
    assert page.count('<details class="card">') == demo.skill_counts["verified"]


def test_html_shows_the_code_in_a_rule_without_backticks(greeter):
    greeter.files["greet/SKILL.md"] = b"---\nname: greet\ndescription: Greets.\nallowed-tools: [Bash]\n---\n"
    page = render("html", verify(greeter.stdio()))
    assert "<h3><code>allowed-tools</code> is not a string</h3>" in page and "`" not in page


def test_bug_report_has_request_and_response(demo):
    page = bug_report(demo, finding(demo, "file-unreadable"))
    assert '"method": "resources/read"' in page and '"code": -32602' in page


def test_no_secret_in_any_output(greeter, tmp_path):
    greeter.files["greet/notes.md"], greeter.served["greet/notes.md"] = (
        f"key {SECRET}{end}".encode() for end in ("\r\n", "\n")
    )
    greeter.files["greet/b.md"] = b"x"
    greeter.answer(
        "resources/read",
        lambda p: (
            Http(500, f"{'x' * 390}{SECRET}".encode(), {"X-Echo": SECRET}) if "b.md" in p["uri"] else None
        ),
    )
    greeter.answer("skills/get", lambda _: RpcError(-32603, f"bad token {SECRET}"))
    names = [f"out{format.suffixes[0]}" for format in FORMATS.values()]
    outputs = [
        *(word for name in names for word in ("-o", tmp_path / name)),
        "--trace",
        tmp_path / "trace",
        "--save",
        tmp_path / "snap",
    ]
    for target in (
        [
            greeter.http().url + "?key=url-secret-77",
            "--header",
            f"Authorization: Bearer {SECRET}",
            "--header",
            "X-Short: abc12",
        ],
        [
            "--env",
            f"KEY={SECRET}",
            "--",
            sys.executable,
            "-c",
            "import os, sys; sys.exit('bad ' + os.environ['KEY'])",
            "--password",
            "url-secret-77",
        ],
    ):
        done = run_cli("verify", *outputs, *target)
        written = (
            b"".join(path.read_bytes() for path in tmp_path.iterdir()) + (done.stdout + done.stderr).encode()
        )
        assert b"***" in written and not re.search(b"tok-9f8e|url-secret|abc12", written)
    assert {path.name for path in tmp_path.iterdir()} == {*names, "trace", "snap", "snap.incomplete"}


def test_traffic_log_is_bounded():
    log = TrafficLog()
    for number in range(1, 2001):
        log.add(Exchange(number, 0, 0, "m", None, "", "x" * 60_000, 60_000))
    assert log.get(1) is None and log.get(2000) and len(log.exchanges()) < 500


def test_junit_fails_a_file_whose_finding_is_folded_into_another_rule(greeter):
    greeter.edit_entries(lambda entry: entry["resources"][1].update(uri="skill://greet/Notes.md"))
    result = verify(greeter.http())
    assert "file-unlisted" in [other.rule for each in result.findings for other in each.consequences]
    suites = junitparser.JUnitXml.fromstring(render("junit", result).encode())
    (notes,) = (case for suite in suites for case in suite if case.name == "notes.md")
    assert notes.is_failure and not notes.is_skipped
