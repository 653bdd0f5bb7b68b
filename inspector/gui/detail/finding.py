"""A finding's title, location, banner and details page."""

from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from inspector.checks.rules import RULES
from inspector.gui import theme
from inspector.gui.widgets.rich import Links, RichView
from inspector.gui.widgets.templates import render
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result
from inspector.reports.document import describe_finding


def title_of(finding: Finding) -> str:
    if finding.cause:
        return finding.cause.summary
    return RULES[finding.rule].title


def where_of(result: Result, finding: Finding) -> str:
    return str(describe_finding(result, finding)["where"])


def banner_markup(finding: Finding, others: int = 0, path: str = "") -> str:
    """Return a short form of the finding for a banner, which also counts the `others`."""
    values = {"finding": finding, "title": title_of(finding), "path": path, "others": others}
    return render("finding_banner.html", colours=theme.colours(), **values)


def show_finding(view: RichView, finding: Finding) -> None:
    rule = RULES[finding.rule]
    links = Links()
    spec = links.to(partial(QDesktopServices.openUrl, QUrl(rule.spec)))
    view.show_page(finding, render("finding.html", finding=finding, rule=rule, spec=spec), links.actions)
