"""The report of several targets, in every format."""

import json
import re
from dataclasses import replace

import jsonschema
import junitparser
import pytest
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from inspector.model.settings.target import ServerTarget, demo_target
from inspector.reports import FORMATS
from inspector.reports.combined import combined
from inspector.reports.formats.markdown import MAX_CHARACTERS
from inspector.reports.formats.text import render as render_text
from tests.reports.test_formats import markup
from tests.reports.test_schema import SCHEMA
from tests.servers.scripted import skill_md
from tests.support import verify, verify_together

TOKEN = "tok-Zq81hV0c2mXw94Lp"


@pytest.fixture(scope="module")
def results():
    down = ServerTarget("down", command=("no-such-command",))
    return verify_together(demo_target(), demo_target("demo-next"), down)


@pytest.fixture(scope="module")
def document(results):
    return combined(["demo", "demo", "next", "down"], [results[0], *results])


def test_json_follows_the_schema(document):
    report = json.loads(FORMATS["json"].render(document))
    jsonschema.validate(report, SCHEMA)
    assert [row["name"] for row in report["targets"]] == ["demo", "demo (2)", "next", "down"]
    assert (report["verdict"], report["complete"]) == ("failed", False)


@pytest.mark.parametrize("name", ["text", "markdown", "html", "junit"])
def test_the_summary_comes_first_and_says_why_a_target_is_down(document, name):
    text = FORMATS[name].render(document)
    if name == "junit":
        text = text.partition("</testsuite>")[0]
    else:
        text = text.partition("digest-mismatch")[0]
    assert "demo (2)" in text and "no-such-command was not found" in text and "would lose 1 skill" in text


def test_text_is_short_for_targets_that_pass(results):
    lines = render_text(combined(["a", "b"], [results[1]] * 2), verbose=False).splitlines()
    assert len(lines) < 20 and lines[-1].startswith("PASSED") and "a host may lose skills" in lines[-1]


def test_html_anchors_are_unique_and_every_link_has_one(document):
    page = FORMATS["html"].render(document)
    anchors = re.findall(r' id="([^"]*)"', page)
    links = set(re.findall(r' href="#([^"]*)"', page))
    assert len(anchors) == len(set(anchors)) and len(links) > 4 and links <= set(anchors)


def test_junit_has_no_two_cases_of_one_name(document):
    suites = junitparser.JUnitXml.fromstring(FORMATS["junit"].render(document).encode())
    cases = [(case.classname, case.name) for suite in suites for case in suite]
    summary = next(iter(suites))
    assert len(cases) == len(set(cases)) and (summary.tests, summary.failures, summary.errors) == (4, 2, 1)


def test_sarif_has_one_run_whose_results_name_their_target(document):
    text = FORMATS["sarif"].render(document)
    Sarif.model_validate_json(text)
    (run,) = json.loads(text)["runs"]
    assert not run["invocations"][0]["executionSuccessful"]
    names = {result["message"]["text"].partition(":")[0] for result in run["results"]}
    assert names == {"demo", "demo (2)", "next", "down"}
    assert len({str(result["partialFingerprints"]) for result in run["results"]}) == len(run["results"])


def test_markdown_of_many_targets_fits_and_keeps_every_row(results):
    text = FORMATS["markdown"].render(combined(["a"] * 60, [results[0]] * 60, reads_files=False))
    page = MarkdownIt().enable("table").render(text)
    assert len(text) <= MAX_CHARACTERS and page.count("<tr>") == 61 and "Cut to fit" in text


def test_a_name_stays_text_in_every_format(results):
    document = combined([markup("http://127.0.0.1/"), "`a|b`"], results[:2])
    for format in FORMATS.values():
        assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", format.render(document))
    markdown = MarkdownIt().enable("table").render(FORMATS["markdown"].render(document))
    assert markdown.count(">🟡 passed</td>") == markdown.count(">❌ failed</td>") == 1
    assert "<script" not in markdown + FORMATS["html"].render(document)


def test_one_targets_secret_is_masked_in_the_report_of_another(greeter, serve):
    leaking = serve({"a/SKILL.md": skill_md("a", description=f"Uses {TOKEN} to sign in.")})
    results = [verify(greeter.http(headers={"Authorization": f"Bearer {TOKEN}"})), verify(leaking.http())]
    document = combined(["a", "b"], results)
    assert "Uses *** to" in FORMATS["json"].render(document)
    assert not [name for name, format in FORMATS.items() if TOKEN in format.render(document)]


@pytest.mark.parametrize("query", ["", f"?token={TOKEN}"])
def test_a_finding_that_spans_targets_is_shown_once(greeter, query):
    def filter_for_the_second(request, message):
        greeter.hidden = {"extra"} if request.headers["X-Tenant-Key"].endswith("2") else set()

    greeter.files["extra/SKILL.md"] = skill_md("extra")
    greeter.on_http = filter_for_the_second
    greeter.edit("skills/list", lambda result, _: result.update(cacheScope="public"))
    url = greeter.http()
    tenants = [replace(url, name=f"t{n}", headers={"X-Tenant-Key": f"{TOKEN}{n}"}) for n in (1, 2)]
    tenants[0] = replace(tenants[0], url=url.url + query)
    document = combined(["t1", "t2"], verify_together(*tenants))
    targets = {finding["rule"]: finding["targets"] for finding in document["findings"]}
    assert targets["cache-scope-leak"] == ["t1", "t2"]
    for name in ("text", "markdown", "html"):
        assert FORMATS[name].render(document).count("skills/list differs between t1 and t2") == 1
