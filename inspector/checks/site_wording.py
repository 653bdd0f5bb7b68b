"""Adapts the findings of the shared rules, which speak of MCP servers, to a site."""

import re
from collections.abc import Iterable
from dataclasses import replace

from inspector.checks.rules import RULES
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import FailureKind
from inspector.model.results.findings import Finding
from inspector.model.site_index import INDEX_PATHS
from inspector.model.values import string

_WORDS = {
    "server": "site",
    "Server": "Site",
    "listing": "index",
    "manifest": "index",
    "A host hashes each file that it reads, and must reject one": "Clients silently drop a skill",
    "Over MCP, a host": "A client",
    "the skill's manifest": "the skill",
    "as a blob": "unchanged",
    "Rebuild and restart": "Rebuild and deploy",
    ' If the file is generated, list the skill as "dynamic".': "",
    "If the server fetches the file, use its raw URL, and check the status and the content type.": (
        "Deploy the file, and check the rule that answers every path with a page."
    ),
}
_WORD = re.compile(rf"(?:(?= )|\b)({'|'.join(map(re.escape, _WORDS))})(?!\w)")
_ONLY_OVER_MCP = {"yaml-feature", "script-run-directly", "skill-not-shown"}
_EXPLAIN_UNREAD = {"index-entry-malformed", "artefact-invalid", "digest-mismatch"}


def in_site_words(text: str) -> str:
    """Reword fixed text. Never pass it a message or a proof, which may quote the user's files."""
    return _WORD.sub(lambda found: _WORDS[found[1]], text)


def for_site(findings: Iterable[Finding]) -> list[Finding]:
    """Reword one skill's or the index's findings, and drop those that do not apply or add nothing."""
    kept = [finding for finding in findings if finding.rule not in _ONLY_OVER_MCP]
    if any(finding.rule in _EXPLAIN_UNREAD for finding in kept):
        kept = [finding for finding in kept if not _has_nothing_to_read(finding)]
    return list(map(_reworded, kept))


def _has_nothing_to_read(finding: Finding) -> bool:
    failure = finding.reply.failure if finding.reply else None
    return finding.rule == "file-unreadable" and failure is not None and failure.kind is FailureKind.MALFORMED


def _reworded(finding: Finding) -> Finding:
    rule, cause, fix = RULES[finding.rule], finding.cause, finding.fix
    is_mismatch = finding.rule in ("digest-mismatch", "source-differs")  # their advice is fixed text
    if cause and is_mismatch:
        summary = cause.summary if cause.quotes else in_site_words(cause.summary)
        cause = replace(cause, summary=summary, fix=in_site_words(cause.fix))
    if is_mismatch or fix == rule.fix:
        fix = in_site_words(fix)
    return replace(finding, fix=fix, title=in_site_words(finding.title or rule.title), cause=cause)


def not_checked_on_site(capture: Capture) -> Iterable[str]:
    yield "The well-known index is a proposal, and may change. MCP's rules and hosts do not apply to it."
    if capture.origin.transport and not any(path in capture.origin.address for path in INDEX_PATHS):
        yield f"`npx skills` finds this index only if it is also served at {INDEX_PATHS[0]}."
    artefacts = [skill.artefact for skill in capture.skills if skill.artefact]
    if any(artefact.lists_files for artefact in artefacts):
        yield "The index has the older format, which has no digests, so a changed file cannot be detected."
    if not capture.origin.transport and any(
        not each.lists_files and "//" in (string(each.row, "url") or "") for each in artefacts
    ):
        yield "Absolute URLs were not requested. Their paths were looked for in the site's folder."
