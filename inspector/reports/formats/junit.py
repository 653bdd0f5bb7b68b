"""The JUnit XML report: a suite for the server and one for each skill. Unchecked items never pass."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from inspector.model.results.comparison import review_order
from inspector.model.results.findings import Severity
from inspector.model.results.result import FileStatus, SkillStatus, Verdict
from inspector.model.text import one_line, printable
from inspector.reports import combined, wording
from inspector.reports.baseline import fixed_lines, policy_details
from inspector.reports.types import (
    ChangeRow,
    CombinedDocument,
    ComparisonDocument,
    Document,
    FindingRow,
    TargetRow,
    VerificationDocument,
)
from inspector.reports.views import field_text, file_text

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(document: Document) -> str:
    root = Element("testsuites", name="Skills Inspector")
    if document["report"] == "comparison":
        _add_comparison(root, document)
    elif document["report"] == "combined":
        _add_combined(root, document)
    else:
        _add_verification(root, document)
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _suite(root: Element, name: str) -> Element:
    return SubElement(root, "testsuite", name=one_line(name))


def _case(suite: Element, name: str, outcome: str | None = None, message: str = "", detail: str = "") -> None:
    """Add a test case. Without an outcome, it passes."""
    case = SubElement(suite, "testcase", name=one_line(name), classname=suite.attrib["name"])
    if outcome:
        SubElement(case, outcome, message=one_line(message)).text = printable(detail)
    elif detail:
        SubElement(case, "system-out").text = printable(detail)


def _server_suite(
    root: Element,
    document: VerificationDocument | ComparisonDocument,
    servers_by_prefix: dict[str, TargetRow],
    left_out: list[str],
) -> Element:
    suite = _suite(root, "server " + " → ".join(server["name"] for server in servers_by_prefix.values()))
    pairs = []
    for prefix, server in servers_by_prefix.items():
        pairs += [
            (prefix + name, value)
            for name, value in wording.target_details(server, document["inspector_version"])
        ]
    pairs += [("Verdict", document["verdict"]), ("Notice", document["notice"])]
    if document["report"] != "comparison":
        pairs += [(host["title"], f"{host['summary']} ({host['basis']})") for host in document["hosts"]]
        pairs += policy_details(document)
        pairs += [("Fixed", line) for line in fixed_lines(document)]
    pairs += [("Not checked", sentence) for sentence in left_out]
    properties = SubElement(suite, "properties")
    for name, value in pairs:
        SubElement(properties, "property", name=name, value=one_line(value))
    return suite


def _detail(finding: FindingRow) -> str:
    lines = [f"{wording.problem_label(finding)} {finding['rule']}: {finding['message']}"]
    cause = finding["cause"]
    if cause:
        lines.append(f"{wording.cause_label(cause['proven'])}: {cause['summary']}. {cause['proof']}")
    if finding["evidence"]:
        lines.append(finding["evidence"])
    lines.append(f"Fix: {finding['fix']}")
    return "\n".join(lines)


def _fails(finding: FindingRow, strict: bool) -> bool:
    if finding["incomplete"] or finding.get("known"):
        return False
    return finding["severity"] == Severity.ERROR or (strict and finding["severity"] == Severity.WARNING)


def _case_of_findings(
    suite: Element, name: str, status: str, findings: list[FindingRow], strict: bool
) -> None:
    """Add a test case whose outcome comes from its findings, or else from its status."""
    failing = [finding for finding in findings if _fails(finding, strict)]
    gaps = [finding for finding in findings if finding["incomplete"]]
    detail = "\n\n".join(map(_detail, findings))
    if failing:
        _case(suite, name, "failure", f"{failing[0]['rule']}: {failing[0]['message']}", detail)
    elif gaps:
        _case(suite, name, "error", f"{gaps[0]['rule']}: {gaps[0]['message']}", detail)
    elif status == FileStatus.VERIFIED:
        _case(suite, name, detail=detail)
    else:
        _case(suite, name, "skipped", status, detail)


def _add_combined(root: Element, document: CombinedDocument) -> None:
    """Add a summary with a test case for each target, and then each target's suites."""
    summary = _suite(root, "summary")
    outcomes = {Verdict.FAILED: "failure", Verdict.INCOMPLETE: "error"}
    for row, report in zip(document["targets"], combined.named_reports(document), strict=True):
        text = " · ".join(filter(None, (report["headline"], row["remark"])))
        _case(summary, row["name"], outcomes.get(row["verdict"]), text, text)
        _add_verification(root, report, f"{row['name']}: ")


def _add_verification(root: Element, document: VerificationDocument, skill_prefix: str = "") -> None:
    strict = document["options"]["strict"]
    by_place = defaultdict(list)
    for finding in document["findings"]:
        by_place[finding["skill"], finding["file"]].append(finding)
        for other in finding.get("consequences", ()):
            place = by_place[other["skill"], other["file"]]
            if not place or place[-1] is not finding:
                place.append(finding)

    server = _server_suite(root, document, {"": document["server"]}, wording.omissions(document))
    for finding in by_place[None, None]:
        name = f"{finding['rule']} {finding['method'] or ''}".rstrip()
        _case_of_findings(server, name, FileStatus.VERIFIED, [finding], strict)
    # An ignored finding is not in the report, but it still makes the run incomplete.
    has_gap = any(finding["incomplete"] for finding in document["findings"])
    if document["verdict"] == Verdict.INCOMPLETE and not has_gap:
        _case(server, "server", "error")
    elif not by_place[None, None]:
        _case(server, "server")

    suites = {}
    for skill in document["skills"]:
        suite = _suite(root, skill_prefix + skill["key"])
        suites[skill["key"]] = suite
        status = skill["status"]
        if status == SkillStatus.FAILED:
            status = SkillStatus.VERIFIED  # only the entry's own findings fail its test case
        _case_of_findings(suite, "entry", status, by_place.pop((skill["key"], None), []), strict)
        for file in skill["files"]:
            findings = by_place.pop((skill["key"], file["uri"]), [])
            _case_of_findings(suite, file["path"], file["status"], findings, strict)
    # A manifest row that repeats another row's URI in a different spelling has findings, but no file.
    for (key, uri), findings in by_place.items():
        if key is not None:
            _case_of_findings(suites.get(key, server), uri or key, FileStatus.UNCHECKED, findings, strict)


def _add_comparison(root: Element, document: ComparisonDocument) -> None:
    servers = {"Old ": document["old"], "New ": document["new"]}
    server = _server_suite(root, document, servers, document["not_checked"])
    remarks = (wording.LISTINGS_ONLY, *document["left_out"])
    gaps = [sentence for sentence in document["not_checked"] if sentence not in remarks]
    warnings = "\n".join(document["warnings"])
    if gaps:
        _case(server, "both sides read", "error", " ".join(gaps), warnings)
    else:
        _case(server, "both sides read", detail=warnings)
    _add_tool_changes(root, document)
    for skill in sorted(document["skills"], key=lambda skill: review_order(skill["concerns"])):
        suite = _suite(root, skill["uri"])
        details = [*wording.callouts(skill), *map(field_text, skill["frontmatter"])]
        _case(suite, "entry", "failure", _change(skill), "\n".join(details))
        for file in skill["files"]:
            _case(suite, file["path"], "failure", _change(file), file_text(file))
    _add_finding_changes(root, document)
    for uri in document["same"]:
        _case(_suite(root, uri), "entry")
    for uri in document["not_compared"]:
        _case(_suite(root, uri), "entry", "skipped", "not compared")


def _add_tool_changes(root: Element, document: ComparisonDocument) -> None:
    """Add a failure for each file that names a tool which is gone, and a passing case for other changes."""
    if not document["tools"]:
        return
    suite = _suite(root, "tools")
    for place, sentence in wording.missing_tools(document):
        _case(suite, f"{place['label']}/{place['path']}:{place['line']}", "failure", sentence)
    for tool in document["tools"]:
        if not tool["named_by"]:
            _case(suite, tool["name"], detail=wording.tool_change(tool))


def _change(row: ChangeRow) -> str:
    remarks = []
    if "renamed_from" in row or "renamed_to" in row:
        remarks.append(wording.what_happened(row))
    if row["concerns"]:
        remarks.append(wording.concern_labels(row))
    if remarks:
        return f"{row['change']}: {', '.join(remarks)}"
    return row["change"]


def _add_finding_changes(root: Element, document: ComparisonDocument) -> None:
    """Add new and fixed findings. A new error fails only if the sides differ, to match the exit status."""
    for state, findings in (("new", document["findings"]["new"]), ("fixed", document["findings"]["fixed"])):
        if not findings:
            continue
        suite = _suite(root, f"{state} findings")
        for finding in findings:
            name = f"{finding['rule']} {finding['where']}"
            if state == "fixed":
                _case(suite, name, detail=_detail(finding))
            elif document["verdict"] == "different" and _fails(finding, strict=False):
                _case(suite, name, "failure", finding["message"], _detail(finding))
            else:
                _case(suite, name, "skipped", finding["message"], _detail(finding))
