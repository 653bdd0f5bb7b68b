"""The text report of a comparison. Unless it is verbose, it says each change once, with no context."""

from collections.abc import Iterator

from inspector.model import uris
from inspector.model.results.comparison import Change, Concern
from inspector.model.text import some_of
from inspector.reports import wording
from inspector.reports.diffs.unified import unified
from inspector.reports.formats.text_lines import (
    MARKS,
    Part,
    TextLine,
    and_more,
    diff_line,
    line,
    not_checked,
    prose,
    target,
    verdict,
)
from inspector.reports.types import (
    ChangeRow,
    ComparisonDocument,
    Excerpt,
    FieldChangeRow,
    FileChangeRow,
    FindingRow,
    SkillChangeRow,
)
from inspector.reports.views import in_review_order, review_points, short_values

_CHANGED_FINDINGS_SHOWN = 40
_POINTS_SHOWN = 40
_IN_FILES = "the JSON and HTML reports list them"


def comparison_lines(document: ComparisonDocument, *, verbose: bool) -> Iterator[TextLine]:
    old_name, new_name = wording.side_names(document)
    yield from target(f"Old: {old_name}", document["old"], document["inspector_version"], verbose=verbose)
    yield from target(f"New: {new_name}", document["new"], document["inspector_version"], verbose=verbose)
    yield from _changes(document, document["findings"]["new"], verbose)
    more = "" if verbose or not document["skills"] else " Add --verbose for added files and whole diffs."
    yield prose(0, (document["notice"] + more, "dim"))
    yield verdict(document)


def watch_lines(document: ComparisonDocument) -> Iterator[TextLine]:
    """Say what changed, without the target and the new findings: the report that follows has those."""
    yield from _changes(document, [], verbose=True)
    yield verdict(document)
    yield line()


def _changes(
    document: ComparisonDocument, new_findings: list[FindingRow], verbose: bool
) -> Iterator[TextLine]:
    yield from _missing_tools(document)
    yield from _review_first(document)
    for skill in in_review_order(document["skills"]):
        yield line()
        yield from _skill_change(skill, verbose)
    yield from _tool_changes(document)
    yield from _findings(("New findings", "bold red"), new_findings)
    yield from _findings(("Fixed findings", "bold green"), document["findings"]["fixed"])
    yield line()
    for warning in document["warnings"]:
        yield prose(0, ("! " + warning, "yellow"))
    yield from not_checked(document["not_checked"])


def _diff_lines(excerpt: Excerpt, *, context: bool = True) -> Iterator[TextLine]:
    yield from (diff_line(each) for each in unified(excerpt) if context or each.sign != " ")
    if excerpt["cut"]:
        yield prose(4, (f"… {excerpt['cut']}", "yellow"))


def _findings(title: Part, findings: list[FindingRow]) -> Iterator[TextLine]:
    if not findings:
        return
    yield line()
    yield line(title)
    for finding in findings[:_CHANGED_FINDINGS_SHOWN]:
        kind = f"  {wording.problem_kind(finding):<7} {finding['rule']}  "
        yield line(kind, (finding["where"], "cyan"), "  ", finding["message"], hang=4)
    yield from and_more(findings, _CHANGED_FINDINGS_SHOWN, _IN_FILES)


def _missing_tools(document: ComparisonDocument) -> Iterator[TextLine]:
    places = wording.missing_tools(document)
    if places:
        yield line()
        yield line((wording.MISSING_TOOLS, "bold"))
    for place, sentence in places[:_POINTS_SHOWN]:
        where = f"{place['label']}/{place['path']}:{place['line']}"
        yield line(("  ! ", "bold yellow"), (where, "cyan"), "  ", sentence)
    yield from and_more(places, _POINTS_SHOWN, _IN_FILES)


def _tool_changes(document: ComparisonDocument) -> Iterator[TextLine]:
    tools = document["tools"] or []
    if tools:
        yield line()
        yield line(("Tools", "bold"))
    for tool in tools[:_POINTS_SHOWN]:
        mark, style = MARKS[tool["change"]]
        yield line("  ", (f"{mark} {tool['name']}", style), f"  {wording.tool_change(tool)}")
    yield from and_more(tools, _POINTS_SHOWN, _IN_FILES)


def _review_first(document: ComparisonDocument) -> Iterator[TextLine]:
    points = review_points(document)
    revoked = [
        skill["label"] for skill in document["skills"] if Concern.APPROVAL_REVOKED in skill["concerns"]
    ]
    if points or revoked:
        yield line()
        yield line(("Review first", "bold"))
    for point in points[:_POINTS_SHOWN]:
        yield line(_concern(point.concern), (point.skill["label"], "cyan"), "  ", point.subject)
    if len(points) > _POINTS_SHOWN:
        yield line((f"  … and {len(points) - _POINTS_SHOWN:,} more, each marked below", "dim"))
    if revoked:
        yield line(_concern(Concern.APPROVAL_REVOKED), (some_of(revoked), "cyan"))
        yield prose(4, ("Hosts will ask their users to approve these again.", "dim"))


def _concern(concern: Concern) -> Part:
    return f"  ! {wording.CONCERNS[concern]:<26}", "bold yellow"


def _skill_change(skill: SkillChangeRow, verbose: bool) -> Iterator[TextLine]:
    versions = wording.skill_versions(skill)
    yield _change("", skill, skill["label"], versions and f"version {versions}")
    for sentence in wording.callouts(skill):
        # "Review first" has said these.
        if verbose or not sentence.startswith((wording.REVOKED, "It asks for new permissions")):
            yield prose(2, (sentence, "yellow"))
    for field in skill["frontmatter"]:
        if not verbose and _is_in_diff(field, skill):
            continue
        name = (f"{field['path']}: ", "cyan")
        if field["excerpt"]:
            yield line("  ", name)
            yield from _diff_lines(field["excerpt"])
        else:
            old, new = short_values(field)
            yield line("  ", name, (old, "red"), " → ", (new, "green"))
    for file in in_review_order(skill["files"]):
        yield _change("  ", file, file["path"], _status_change(file))
        if file["note"]:
            yield prose(4, (file["note"], "dim"))
        if file["excerpt"] and verbose:
            yield prose(4, (file["excerpt"]["summary"], "dim"))
            yield from _diff_lines(file["excerpt"])
        elif file["excerpt"] and file["change"] not in (Change.ADDED, Change.REMOVED):
            yield from _changed_lines(file["excerpt"])


def _changed_lines(excerpt: Excerpt) -> Iterator[TextLine]:
    """Show only the changed lines of a diff, or only its summary if that says it all."""
    says_it_all = excerpt["summary"].startswith(("Only line endings", "Only the byte order mark", "Binary"))
    if says_it_all or not excerpt["rows"]:
        yield prose(4, (excerpt["summary"], "dim"))
    if not says_it_all:
        yield from _diff_lines(excerpt, context=False)


def _is_in_diff(field: FieldChangeRow, skill: SkillChangeRow) -> bool:
    """Return whether the diff of SKILL.md has a changed line that sets this field."""
    key = field["path"].rpartition(".")[2] + ":"
    return any(
        each.sign != " " and "".join(text for text, _, _ in each.pieces).lstrip().startswith(key)
        for file in skill["files"]
        if file["path"] == uris.SKILL_FILE and file["excerpt"]
        for each in unified(file["excerpt"])
    )


def _status_change(file: FileChangeRow) -> str:
    if file["old"] and file["new"] and file["old"]["status"] != file["new"]["status"]:
        return f"(was {file['old']['status']}, now {file['new']['status']})"
    return ""


def _change(indent: str, row: ChangeRow, name: str, remark: str) -> TextLine:
    mark, style = MARKS[row["change"]]
    parts: list[Part] = [indent, (f"{mark} {name}", f"bold {style}"), f"  {wording.what_happened(row)}"]
    parts += [
        (f"  {detail}", "dim") for detail in (remark, wording.size_change(row["size_change"])) if detail
    ]
    if row["concerns"]:
        parts.append((f"  ! {wording.concern_labels(row)}", "bold yellow"))
    return line(*parts)
