"""The HTML report: one self-contained page, with no script and a policy that forbids every request."""

import functools
import hashlib
import re
from collections import defaultdict
from importlib import resources

import jinja2
from markupsafe import Markup, escape

from inspector.model.results.findings import Severity
from inspector.model.text import CODE_SPAN, count, printable, short_digest, show_size
from inspector.model.values import ABSENT, Json, member, show_value
from inspector.reports import (
    baseline,
    catalogs,
    combined,
    cost,
    review_views,
    timelines,
    views,
    wording,
)
from inspector.reports.formats import summary
from inspector.reports.marks import words as marks
from inspector.reports.types import Document, RefusalRow, RiskRow, StampRow, VerificationDocument


def render(document: Document) -> str:
    if document["report"] == "comparison":
        page = _templates().get_template("comparison.html").render(report=document)
    elif document["report"] == "combined":
        sections = [_section(report, number) for number, report in enumerate(combined.sections(document), 1)]
        page = _templates().get_template("combined.html").render(report=document, sections=sections)
    else:
        page = _verification(document, layout="page.html")
    return printable(page) + "\n"


def _verification(document: VerificationDocument, **values: str) -> str:
    template = _templates().get_template("verification.html")
    return template.render(values, report=document, refused=_refusals(document), flagged=_flagged(document))


def _section(document: VerificationDocument, number: int) -> Markup:
    """Render one of several targets. Its anchors get a prefix, since targets may have the same skills."""
    section_id = f"target-{number}"
    section = _verification(document, layout="section.html", id=section_id)
    # A server's text cannot match, because its quotes are escaped.
    return Markup(re.sub(r'( id="| href="#)(?=skill-|problem-)', rf"\1{section_id}-", section))


def _refusals(document: VerificationDocument) -> dict[str, dict[str, RefusalRow | RiskRow]]:
    """Index the certain and possible refusals by skill, and then by host."""
    refusals: dict[str, dict[str, RefusalRow | RiskRow]] = defaultdict(dict)
    for host in document["hosts"]:
        rows: list[RefusalRow | RiskRow] = [*host["refused"], *host["at_risk"]]
        for row in rows:
            refusals[row["skill"]][host["name"]] = row
    return refusals


def _flagged(document: VerificationDocument) -> set[str | None]:
    """Return the keys of the skills that have an error or a warning."""
    return {finding["skill"] for finding in document["findings"] if finding["severity"] != Severity.NOTE}


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(resources.files("skills_inspector_data") / "templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        wording=wording,
        baseline=baseline,
        reviews=review_views,
        views=views,
        timelines=timelines,
        cost=cost,
        marks=marks,
        summary=summary,
        catalogs=catalogs,
        combined=combined,
        count=count,
        fields=_fields,
        ABSENT=ABSENT,
    )
    environment.filters.update(value=_value, stamp=_stamp, prose=_prose, json=_json, anchor=_anchor)
    return environment


def _anchor(uri: str) -> str:
    """Return an element id that contains none of the server's text."""
    return "skill-" + hashlib.sha256(ascii(uri).encode()).hexdigest()[:12]


def _json(value: Json) -> str:
    return show_value(value, 2000)


def _value(value: Json) -> str:
    """Return text as it is, unless quotes are needed to show where it begins and ends."""
    if isinstance(value, str) and value == value.strip():
        return value
    return _json(value)


def _stamp(stamp: StampRow) -> str:
    parts = []
    if stamp["size"] is not None:
        parts.append(show_size(stamp["size"]))
    if stamp["digest"]:
        parts.append(short_digest(stamp["digest"]))
    return " · ".join(parts) or "—"


def _prose(text: str) -> Markup:
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escape(text))))


def _fields(entry: Json) -> list[tuple[str, Json]]:
    frontmatter = member(entry, "frontmatter")
    if isinstance(frontmatter, dict):
        return list(frontmatter.items())
    return []
