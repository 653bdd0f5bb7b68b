"""A finding's title and location, and how the console and Compare show it."""

from inspector.checks.rules import RULES
from inspector.gui import theme
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.templates import render
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result
from inspector.model.text import count
from inspector.reports.document import describe_finding


def title_of(finding: Finding) -> str:
    if finding.cause:
        return finding.cause.summary
    return finding.title or RULES[finding.rule].title


def where_of(result: Result, finding: Finding) -> str:
    return str(describe_finding(result, finding)["where"])


def where_of_all(result: Result, findings: list[Finding]) -> str:
    """Return the location of a single finding, or else the number of places."""
    if len(findings) == 1:
        return where_of(result, findings[0])
    return count(len(findings), "place")


def banner_markup(finding: Finding, others: int = 0) -> str:
    """Return a banner's HTML for the finding. `others` is the number of further findings to mention."""
    values = {"finding": finding, "title": title_of(finding), "others": others}
    return render("finding_banner.html", colours=theme.colours(), **values)


def show_finding(view: RichView, finding: Finding) -> None:
    view.show_template(finding, "finding.html", finding=finding, rule=RULES[finding.rule])
