"""Sentences that the window and every report share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from inspector.checks.apply_policy import is_new
from inspector.model.evidence.capture import Capture, Depth, Kind
from inspector.model.results.comparison import CONCERN_OF_KIND, Change, Comparison, Concern
from inspector.model.results.findings import Severity
from inspector.model.results.result import FileStatus, HostResult, Result, SkillStatus, Verdict
from inspector.model.text import count, one_line, shorten, show_size, some_of
from inspector.model.versions import commit_of, server_version
from inspector.reports.baseline import ignore_sentences
from inspector.reports.git_rows import commit_text, git_details
from inspector.reports.replicas import samples_text
from inspector.reports.review_views import items_sentence, labels_of
from inspector.reports.types import (
    ChangeRow,
    ComparisonDocument,
    ComparisonVerdict,
    FindingRow,
    HostRow,
    OtherClientRow,
    ProblemRow,
    ReleaseRow,
    SkillChangeRow,
    TargetRow,
    ToolChangeRow,
    ToolMentionRow,
    VerificationDocument,
)

NOTICE = "Matching digests show only consistency. They are not a signature, or proof of trust."
LISTINGS_ONLY = (
    "One side is a saved listing, so only the listings were compared, not the bytes that are served."
)
NOT_LISTED = "not listed"
SAME_SKILLS = "the same skills"  # the value of `offered` for a client that got this run's listing
REVOKED = "Hosts will ask their users to approve it again."
MISSING_TOOLS = "Skills that name a removed or renamed tool"
CONCERNS = {
    Concern.NEW_PERMISSIONS: "New permissions",
    Concern.NEW_COMMAND: "New command",
    Concern.NEW_HIDDEN_TEXT: "New hidden text",
    Concern.NEW_SCRIPT: "New script",
    Concern.CHANGED_SCRIPT: "Changed script",
    Concern.APPROVAL_REVOKED: "Users must approve again",
}

_MAX_VERSION_LENGTH = 40
_PLURAL_VERBS = {"loads": "load", "does": "do", "has": "have"}
_LOST = {"skill": "lost", "files": "partly lost", "perhaps": "may be lost"}
_CHANGE_LABELS = {
    Change.ADDED: "added",
    Change.REMOVED: "removed",
    Change.CHANGED: "changed",
    Change.RENAMED: "renamed",
    Change.UNKNOWN: "not compared",
    Change.SAME: "the same",
}


class HostLine(NamedTuple):
    """What a group of hosts that agree would load."""

    names: str  # "Claude Code (per its docs) and FastMCP", or "All 6 hosts"
    outcome: str  # continues `names`: "load 5 of 9"
    reason: str  # why they would or may load nothing; otherwise empty
    loses: Literal["nothing", "some", "all"]
    hosts: list[HostRow]

    @property
    def text(self) -> str:
        return f"{self.names} {self.outcome}"


def verdict_word(result: Result) -> str:
    """Return the verdict for display. A listing that passed is only "Listed"."""
    if result.verdict is Verdict.PASSED and result.capture.depth is Depth.LISTING:
        return "Listed"
    return result.verdict.capitalize()


def headline(result: Result) -> str:
    """Summarise a result in one line, which leads with the problem if there is one."""
    findings = ", ".join(_counted_findings(result))
    # The counts leave out what was not checked, so "7 of 7 files verified" alone would look complete.
    gaps = sum(finding.incomplete for finding in result.findings)
    unchecked = f"{count(gaps, 'part')} not checked" if gaps and result.skills else ""
    verified = _what_was_verified(result)
    failed = result.skill_counts[SkillStatus.FAILED]
    refusing = sum(bool(host.server_refusals) for host in result.hosts)
    if result.verdict is not Verdict.FAILED or result.timelines:
        parts = [verified, findings, unchecked]
    elif failed:
        verb = "fails" if failed == 1 else "fail"
        parts = [f"{failed:,} of {_skills_in(result)} {verb}{_earlier(result)}", findings, unchecked]
    else:
        parts = [findings, verified[0].lower() + verified[1:] if findings else verified, unchecked]
    if result.capture.pending_clients:
        parts.append("client checks pending")
    failing = [timeline for timeline in result.timelines if timeline.causes and not timeline.is_judged]
    if failing:
        parts.append(f"a likely problem in {count(len(failing), 'other connection')}")
    if result.verdict is Verdict.PASSED:
        if any(host.is_for_folder for host in result.hosts) and result.capture.depth is Depth.FULL:
            parts.append("holds if served over MCP")
        parts += host_losses(result)
        if dropped := {each.skill for each in result.findings if each.rule == "installer-drops-skill"}:
            parts.append(f"npx skills drops {len(dropped):,}")
    elif refusing and failed < len(result.skills):
        parts.append(f"{count(refusing, 'host')} would load no skill")
    return " · ".join(filter(None, parts))


def _counted_findings(result: Result) -> list[str]:
    if result.policy.baseline is None:
        counts = result.severity_counts
        return [count(counts[severity], severity) for severity in Severity if counts[severity]]
    new = Counter(finding.severity for finding in filter(is_new, result.findings))
    known = Counter(finding.severity for finding in result.findings if finding.is_known)
    parts = [count(new[severity], f"new {severity}") for severity in Severity if new[severity]]
    parts += [count(known[severity], f"known {severity}") for severity in Severity if known[severity]]
    if result.fixed:
        parts.append(f"{len(result.fixed):,} fixed")
    return parts


def host_losses(result: Result) -> list[str]:
    """Say what each host would lose. Hosts that lose the same amount share a phrase."""
    titles_by_loss: dict[str, list[str]] = {}
    for host in result.hosts:
        loss = " and ".join(filter(None, (_loss_in(host, result), _undescribed_in(host))))
        if loss:
            titles_by_loss.setdefault(loss, []).append(host.title)
    return [f"{joined(titles)} {loss}" for loss, titles in titles_by_loss.items()]


def _loss_in(host: HostResult, result: Result) -> str | None:
    if host.server_refusals:
        return "would load no skill"
    refused = {key for key in host.refusals if key in result.by_key} - result.unlisted
    losses = []
    if refused - host.in_part:
        losses.append(count(len(refused - host.in_part), "skill"))
    if refused & host.in_part:
        losses.append(f"files of {count(len(refused & host.in_part), 'skill')}")
    if losses:
        return f"would lose {' and '.join(losses)}"
    if host.server_doubts:
        return "may load no skill"
    if doubted := len(host.doubts.keys() & result.by_key.keys() - result.unlisted):
        return f"may lose {count(doubted, 'skill')}"
    if host.risks:
        return "may miss the skills"
    return None


def _undescribed_in(host: HostResult) -> str | None:
    if host.server_refusals or host.catalog is None or not host.catalog.undescribed:
        return None
    verb = "would" if host.is_tested else "may"
    return f"{verb} not describe {count(host.catalog.undescribed, 'skill')} to its model"


def host_lines(hosts: Sequence[HostRow]) -> list[HostLine]:
    """Say what the hosts would load, with the worst first. Hosts that agree share a line."""
    groups: dict[str, list[HostRow]] = {}
    for host in hosts:
        groups.setdefault(_outcome_and_reason(host)[0], []).append(host)
    lines = [_host_line(group, is_every_host=len(groups) == 1) for group in groups.values()]
    return sorted(lines, key=lambda line: ("all", "some", "nothing").index(line.loses))


def _outcome_and_reason(host: HostRow) -> tuple[str, str]:
    outcome, _, reason = host["summary"].replace("within its limits:", "has room for").partition(": ")
    outcome = outcome.replace(", and ", ", plus ")
    return outcome.replace("; it may load", "; may load").replace(" none", " no skills"), reason


def _host_line(hosts: list[HostRow], *, is_every_host: bool) -> HostLine:
    first = hosts[0]
    names = joined([host["title"] + ("" if host["tested"] else " (per its docs)") for host in hosts])
    if is_every_host and len(hosts) > 2:
        names = f"All {len(hosts)} hosts"
    outcome, reason = _outcome_and_reason(first)
    reasons = {host["title"]: _outcome_and_reason(host)[1] for host in hosts}
    if len(set(reasons.values())) > 1:
        reason = "; ".join(f"{title}: {own}" for title, own in reasons.items())
    elif len(hosts) > 1 and reason.startswith("it "):
        reason = f"each {reason.removeprefix('it ')}"
    if len(hosts) > 1:
        verb, _, rest = outcome.partition(" ")
        outcome = f"{_PLURAL_VERBS.get(verb, verb)} {rest}"
    if first["server_refusals"]:
        if is_every_host and len(hosts) > 2:
            names, outcome = f"None of the {len(hosts)} hosts", "loads any skill"
        return HostLine(names, outcome, reason, "all", hosts)
    if any(host["refused"] or host["at_risk"] or host["risks"] for host in hosts):
        return HostLine(names, outcome, reason, "some", hosts)
    return HostLine(names, outcome, reason, "nothing", hosts)


def host_details(document: VerificationDocument) -> list[str]:
    """Say which skills the hosts lose, and why. Each loss is mentioned once."""
    labels = labels_of(document["skills"])
    # By skill and reasons, and then by how much is lost.
    titles: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: {loses: [] for loses in _LOST})
    details = []
    for host in document["hosts"]:
        details += [f"{host['title']}, also: {reason}" for reason in host["server_refusals"][1:]]
        for row in host["refused"]:
            if row["loses"] == "skill" or not host["server_refusals"]:
                titles[labels[row["skill"]], "; ".join(row["reasons"])][row["loses"]].append(host["title"])
        for risk in host["at_risk"]:
            titles[labels[risk["skill"]], "; ".join(risk["reasons"])]["perhaps"].append(host["title"])
    labels_by_text: dict[str, list[str]] = {}
    for (label, reasons), by_loss in sorted(titles.items()):
        losses = (
            f"{_LOST[loses]} in {'every host' if len(hosts) == len(document['hosts']) else joined(hosts)}"
            for loses, hosts in by_loss.items()
            if hosts
        )
        labels_by_text.setdefault(f"{'; '.join(losses)}: {reasons}", []).append(label)
    for text, alike in labels_by_text.items():
        skills = alike[0]
        if len(alike) > 1:
            skills += f" and {count(len(alike) - 1, 'other skill')}"
        details.append(f"{skills}, {text}")
    return details


def unexplained_losses(document: VerificationDocument) -> list[tuple[str, str]]:
    """Return a sentence and a fix for each loss in a host that no finding explains."""
    labels = labels_of(document["skills"])
    titles = {host["name"]: host["title"] for host in document["hosts"]}
    losses = []
    for row in document["unexplained_losses"]:
        verb = "would" if row["certain"] else "may"
        what = "load no skill"
        if row["loses"] != "all":
            what = f"lose {'files of ' if row['loses'] == 'files' else ''}{labels[row['skills'][0]]}"
            if len(row["skills"]) > 1:
                what += f" and {len(row['skills']) - 1:,} more"
        hosts = joined([titles[name] for name in row["hosts"]])
        losses.append((f"{hosts} {verb} {what}: {row['reason']}.", row["fix"]))
    return losses


def joined(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _what_was_verified(result: Result) -> str:
    verified = result.file_counts[FileStatus.VERIFIED]
    for timeline in result.timelines:
        if timeline.is_judged:  # the host is not named: a headline has no untrusted text
            return f"The host {timeline.summary}" + (f" · {verified:,} verified" if verified else "")
    if result.capture.visit and not result.capture.visit.number:
        return "No host has connected yet"
    if not result.skills:
        return "Nothing was verified"
    skills = _skills_in(result)
    files = count(result.file_counts.total(), "file")
    if result.capture.depth is Depth.LISTING:
        return f"{skills} and {files} listed, not verified"
    if result.capture.origin.kind in (Kind.FOLDER, Kind.SITE):  # "verified" would read as safe
        valid = result.skill_counts[SkillStatus.VERIFIED]
        return f"{skills} valid" if valid == len(result.skills) else f"{valid:,} of {skills} valid"
    return f"{verified:,} of {files} verified in {skills}{_earlier(result)}"


def _skills_in(result: Result) -> str:
    skills = count(len(result.skills), "skill")
    if unlisted := result.unlisted.intersection(result.by_key):
        return f"{skills} ({len(unlisted):,} {NOT_LISTED})"
    return skills


def _earlier(result: Result) -> str:
    return ", partly in an earlier run" if result.capture.carried_from else ""


def comparison_verdict(comparison: Comparison) -> ComparisonVerdict:
    if comparison.differs:
        return "different"
    if comparison.complete:
        return "same"
    return "incomplete"


def comparison_headline(comparison: Comparison, *, counts_approvals: bool = True) -> str:
    if not comparison.skills:
        return "No skills"
    skills = Counter(skill.change for skill in comparison.skills)
    text = f"{count(skills.total(), 'skill')}: {_counted_changes(skills)}"
    broken = {mention.skill for tool in comparison.tools or () for mention in tool.named_by}
    if broken:
        verb = "names" if len(broken) == 1 else "name"
        text = f"{count(len(broken), 'skill')} still {verb} a removed or renamed tool · {text}"
    concerns = _counted_concerns(comparison)
    if counts_approvals and (revoked := sum(skill.approval_revoked for skill in comparison.skills)):
        concerns.append(f"users must approve {count(revoked, 'skill')} again")
    if concerns:
        text += f" · {', '.join(concerns)}"
    tools = Counter(tool.change for tool in comparison.tools or ())
    if tools:
        text += f" · tools: {_counted_changes(tools)}"
    if not comparison.complete and not skills[Change.UNKNOWN]:
        text += " · not everything was compared"
    return text


def _counted_changes(counts: Counter[Change]) -> str:
    return ", ".join(
        f"{counts[change]:,} {label}" for change, label in _CHANGE_LABELS.items() if counts[change]
    )


def _counted_concerns(comparison: Comparison) -> list[str]:
    skills = comparison.skills
    files = Counter(concern for skill in skills for file in skill.files for concern in file.concerns)
    permissions = sum(len(skill.permissions) for skill in skills)
    parts = []
    if permissions:
        parts.append(count(permissions, "new permission"))
    items = Counter(CONCERN_OF_KIND.get(item.kind) for skill in skills for item in skill.new_facts)
    amounts = {concern: items[concern] for concern in (Concern.NEW_COMMAND, Concern.NEW_HIDDEN_TEXT)}
    amounts |= {concern: files[concern] for concern in (Concern.NEW_SCRIPT, Concern.CHANGED_SCRIPT)}
    parts += [count(number, CONCERNS[concern].lower()) for concern, number in amounts.items() if number]
    return parts


def what_happened(row: ChangeRow) -> str:
    """Describe a change, as in "added" or "renamed from notes.md"."""
    if "renamed_from" in row:
        return f"renamed from {row['renamed_from']}"
    if "renamed_to" in row:
        return f"renamed to {row['renamed_to']}"
    return row["change"]


def tool_change(tool: ToolChangeRow) -> str:
    """Describe a change to a tool, as in "renamed to get_order" or "changed (inputSchema)"."""
    text = f"renamed to {tool['renamed_to']}" if tool["renamed_to"] else tool["change"].value
    if tool["fields"]:
        text += f" ({'' if tool['change'] is Change.CHANGED else 'changed: '}{some_of(tool['fields'])})"
    return text


def missing_tools(document: ComparisonDocument) -> list[tuple[ToolMentionRow, str]]:
    """Return each place where a skill names a tool that is gone, with a sentence on what happened to it."""
    places = []
    for tool in document["tools"] or ():
        fate = f"renamed to {tool['renamed_to']}" if tool["renamed_to"] else "removed"
        places += [(mention, f"The tool {tool['name']} was {fate}.") for mention in tool["named_by"]]
    return sorted(places, key=lambda place: (place[0]["label"], place[0]["path"], place[0]["line"]))


def concern_labels(row: ChangeRow) -> str:
    return ", ".join(CONCERNS[concern].lower() for concern in row["concerns"])


def version_change(old: str | None, new: str | None) -> str:
    """Return "2.3 → 2.4", or a single version if the two are equal or one is missing."""
    versions = dict.fromkeys(shorten(version, _MAX_VERSION_LENGTH) for version in (old, new) if version)
    return " → ".join(versions)


def skill_versions(skill: SkillChangeRow) -> str:
    return version_change(skill["old_version"], skill["new_version"])


def describe_release(capture: Capture) -> ReleaseRow:
    return {"version": server_version(capture), "commit": commit_of(capture)}


def history_summary(result: Result) -> str:
    """Summarise a run, as in "Passed, version 1.1.0, commit 3f2a1c9: 7 of 7 files verified in 2 skills"."""
    title = verdict_word(result)
    with result.capture.secrets.activate():
        release = release_name(describe_release(result.capture))
    if release:
        title += f", {one_line(result.capture.secrets.mask(release))}"
    return f"{title}: {headline(result)}"


def release_name(release: ReleaseRow) -> str:
    """Return "version 1.1.0, commit 3f2a1c9", leaving out what is not known."""
    parts = []
    if release["version"]:
        parts.append(f"version {shorten(release['version'], _MAX_VERSION_LENGTH)}")
    if release["commit"]:
        parts.append(f"commit {release['commit'][:7]}")
    return ", ".join(parts)


def side_names(document: ComparisonDocument) -> tuple[str, str]:
    """Return the names of the old and the new side, each with its version and commit."""
    old = _side_name(document["old"], document["old_release"])
    new = _side_name(document["new"], document["new_release"])
    return old, new


def _side_name(target: TargetRow, release: ReleaseRow) -> str:
    if release_name(release):
        return f"{target['name']} ({release_name(release)})"
    return target["name"]


def size_change(size: int) -> str:
    if size > 0:
        return f"+{show_size(size)}"
    if size < 0:
        return f"-{show_size(-size)}"
    return ""


def cause_label(proven: bool) -> str:
    return "Proven" if proven else "Likely"


def problem_kind(row: ProblemRow | FindingRow) -> str:
    if row["incomplete"]:
        return "not checked"
    return row["severity"]


def problem_label(row: ProblemRow | FindingRow) -> str:
    """Return the severity, with "new" or "known" if there is a baseline."""
    kind = problem_kind(row)
    if "known" not in row or kind not in (Severity.ERROR, Severity.WARNING):
        return kind
    if row["known"]:
        return f"known {kind}"
    return f"new {kind}"


def callouts(skill: SkillChangeRow) -> list[str]:
    """Say what a change to a skill means for its users."""
    sentences = [
        *skill["callouts"],
        *items_sentence("New in its review", skill["new_facts"]),
        *items_sentence("No longer in its review", skill["removed_facts"]),
    ]
    if skill["approval_revoked"]:
        return [REVOKED, *sentences]
    return sentences


def target_basics(server: TargetRow) -> list[tuple[str, str]]:
    """Describe the target and how it was reached, as names and values."""
    protocol = None
    if server["protocol"]:
        protocol = f"MCP {server['protocol']} over {server['transport']}"
    elif server["kind"] is Kind.SITE:
        protocol = "Well-known index (a proposal)"
    pairs = [
        ("Archive" if "archive" in server else server["kind"].capitalize(), server["address"]),
        ("Software", server["software"]),
        ("Protocol", protocol),
        ("Replicas", samples_text(server.get("samples"))),
        ("Client name", server["client_name"]),
        ("Headers", ", ".join(f"{name}: {value}" for name, value in server["headers"].items())),
        ("Environment", ", ".join(f"{name}={value}" for name, value in server["env"].items())),
        ("Commit", commit_text(server)),
        ("Source", server.get("source_folder")),
        ("Waited", _waited(server)),
        ("Reopened from", server["reopened_from"]),
    ]
    return [(name, value) for name, value in pairs if value]


def _waited(server: TargetRow) -> str | None:
    if "waited" not in server:
        return None
    waited = server["waited"]
    text = f"{waited['seconds']} s, {count(waited['attempts'], 'attempt')}"
    if waited["still_awaited"]:
        text += f", and gave up waiting for {waited['still_awaited']}"
    return text


def target_details(server: TargetRow, version: str) -> list[tuple[str, str]]:
    """Describe the target and the run that checked it, as names and values."""
    checked = None
    if "checked_at" in server:
        checked = f"{server['checked_at']} in {server['seconds']} s"
    pairs = [
        *target_basics(server),
        *git_details(server),
        ("Checked", checked),
        ("Inspector", f"Skills Inspector {version}"),
        ("Client check", _client_check(server["looks"])),
    ]
    return [(name, value) for name, value in pairs if value]


def brief_details(server: TargetRow, version: str) -> list[str]:
    """Describe the target and its run in a few phrases, without the routine details."""
    routine = {"Headers", "Environment", "Client check"}
    if not server["reopened_from"]:
        routine.add("Checked")
    if "samples" in server and server["samples"]["answered"] and not server["samples"]["versions"]:
        routine.add("Replicas")
    obvious = {"Server", "Software", "Protocol", "Inspector"}
    return [
        value if name in obvious else f"{name}: {value}"
        for name, value in target_details(server, version)
        if name not in routine and value != server["name"]
    ]


def _client_check(rows: list[OtherClientRow]) -> str:
    """Say what other clients were offered, in one short sentence if they all got the same skills."""
    if rows and all(row["offered"] == SAME_SKILLS for row in rows):
        return f"Other clients see {SAME_SKILLS}"
    return "; ".join(f"as {row['client']}: {row['offered']}" for row in rows)


def omissions(document: VerificationDocument) -> list[str]:
    """Say what a verification did not check, or was told to ignore."""
    ignored = (
        f"The rule {row['rule']} was ignored on request ({count(row['count'], 'finding')})."
        for row in document["ignored"]
    )
    return [*document["not_checked"], *ignored, *ignore_sentences(document)]
