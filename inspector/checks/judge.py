"""Turns a capture into statuses, findings and a verdict. The same capture always gets the same result."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from inspector.checks import apply_policy
from inspector.checks.cache import JudgeCache
from inspector.checks.causes.dropped_files import with_dropped_files_cause
from inspector.checks.connections import build_timelines
from inspector.checks.consequences import folded, folded_on_server
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.field_notes import portability_notes
from inspector.checks.hosts import HOSTS
from inspector.checks.hosts.findings import host_findings
from inspector.checks.hosts.losses import losses_by_host, losses_of_skill
from inspector.checks.hosts.verdicts import host_verdict, undecided_skills
from inspector.checks.over_budget import catalog_findings, losses_for_size
from inspector.checks.replicas.judging import Assessment, shared_assessment, with_change_as_cause
from inspector.checks.replicas.versions import split_of
from inspector.checks.rules import (
    FORMAT_CHECKS,
    LOOSE_SERVER_CHECKS,
    RULES,
    SERVER_CHECKS,
    SITE_CHECKS,
    SITE_SKILL_CHECKS,
    SKILL_CHECKS,
    TEXT_CHECKS,
    integrity,
    replicas,
    source_folder,
    tenants,
)
from inspector.checks.shared_evidence import SharedEvidence
from inspector.checks.site_wording import for_site, not_checked_on_site
from inspector.model.evidence.capture import Capture, Depth, Found, Kind, Skill
from inspector.model.evidence.edits import Budget
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import (
    FileStatus,
    Policy,
    Result,
    SkillResult,
    SkillStatus,
    Verdict,
    is_complete,
)
from inspector.model.text import count, show_time
from inspector.model.values import Json

# No host loads a skill that breaks these rules, so ignoring the finding does not make the skill verified.
_BREAK_VERIFICATION = {"frontmatter-mismatch", "frontmatter-invalid", "entry-malformed"}


def judge(
    capture: Capture,
    policy: Policy,
    checkpoint: Callable[[], None] | None = None,
    cache: JudgeCache | None = None,
) -> Result:
    """Run all checks on a capture. `checkpoint` is called before each skill, and may raise to stop."""
    result = _judge(capture, policy, checkpoint, cache)
    if capture.visit is None:
        return result
    connections = capture.connections or (capture,)
    judge_connection = partial(_judge, policy=Policy(), checkpoint=checkpoint, cache=cache)
    return replace(result, timelines=build_timelines(connections, capture.visit.number, judge_connection))


def _judge(
    capture: Capture, policy: Policy, checkpoint: Callable[[], None] | None, cache: JudgeCache | None
) -> Result:
    split = split_of(capture)
    assess_version = partial(_assess, checkpoint=checkpoint, cache=None)
    if split and split.is_lasting:
        assessment = shared_assessment(capture, split, assess_version)
        with capture.secrets.activate():
            assessment.server_findings[:0] = replicas.check_replicas(Catalog(capture))
    else:
        assessment = _assess(capture, None, checkpoint, cache)
    if split and not split.is_lasting:
        assessment = with_change_as_cause(assessment, split, assess_version)
    return _conclude(capture, assessment, policy)


def _assess(
    capture: Capture,
    only: Collection[str] | None,
    checkpoint: Callable[[], None] | None,
    cache: JudgeCache | None,
) -> Assessment:
    """Run the checks of the server, and of its skills or `only` those with these URIs."""
    catalog = Catalog(capture, cache)
    judged = []
    for skill in capture.selected_skills():
        if checkpoint:
            checkpoint()
        if only is None or skill.entry.uri in only:
            judged.append(judge_skill(skill, catalog))
    for_hosts = Catalog(capture.without_loose_skills()) if capture.has_loose_skills else catalog
    server_findings: list[Finding] = []
    is_site = capture.origin.kind is Kind.SITE
    with capture.secrets.activate():
        for check in SITE_CHECKS if is_site else SERVER_CHECKS:
            server_findings += check(catalog if check in LOOSE_SERVER_CHECKS else for_hosts)
    if is_site:
        server_findings = for_site(server_findings)
    all_reads_failed = integrity.all_reads_failed(catalog)
    if all_reads_failed:
        server_findings.append(all_reads_failed)
        judged = [_without_rule(result, all_reads_failed.rule) for result in judged]
    return Assessment(catalog, judged, server_findings)


def judge_skill(skill: Skill, catalog: Catalog) -> SkillResult:
    """Run the checks of one skill, or return its cached result. No policy is applied yet."""
    result = catalog.cached.results.get(skill.key)
    if result and result.skill is skill:
        return result
    context = SkillContext(skill, catalog)
    with catalog.capture.secrets.activate():
        result = _judge_skill(context)
    if context.is_cacheable:
        catalog.cached.results[skill.key] = result
    return result


def _judge_skill(context: SkillContext) -> SkillResult:
    files, findings = integrity.judge_files(context)
    is_loose = context.shared.has_loose_skills
    drift, drift_findings = ([], []) if is_loose else integrity.judge_frontmatter(context, files)
    files, disk_findings = source_folder.compare_with_disk(context, files)
    findings += drift_findings + disk_findings
    is_site = context.shared.kind is Kind.SITE
    checks = SITE_SKILL_CHECKS if is_site else SKILL_CHECKS
    if is_loose:
        checks = TEXT_CHECKS if context.is_excerpt(context.skill_file) else [*FORMAT_CHECKS, *TEXT_CHECKS]
    for check in checks:
        findings += check(context)
    findings = with_dropped_files_cause(context, findings)
    if is_site:
        findings = for_site(findings)
    skill = context.skill
    findings = [replace(each, skill=skill.key, reply=each.reply or skill.listed_in) for each in findings]

    result = SkillResult(
        skill=skill,
        status=SkillStatus.UNCHECKED,
        files=tuple(files),
        findings=tuple(findings),
        served_frontmatter=_served_frontmatter(context, has_drift=bool(drift)),
        drift=tuple(drift),
        losses=() if is_loose or is_site else (*losses_of_skill(context, files), *losses_for_size(context)),
    )
    return replace(result, status=_status(result, context.shared))


def _served_frontmatter(context: SkillContext, *, has_drift: bool) -> dict[str, Json] | None:
    if context.document is None or context.document.fields is None:
        return None
    if has_drift or not context.entry.frontmatter:
        return context.document.fields
    return context.entry.frontmatter  # equal to the served fields, so keep only one copy


def _with_policy(
    result: SkillResult, catalog: Catalog, policy: Policy, more: Sequence[Finding] = ()
) -> SkillResult:
    """Add `more` findings to a skill, apply the policy, and update the skill's status."""
    if not result.findings and not more:
        return result
    kept, ignored = _kept_and_ignored([*result.findings, *more], result, catalog.capture, policy)
    kept = source_folder.without_repeats(kept, result)
    result = replace(result, findings=kept, ignored=ignored)
    return replace(result, status=_status(result, catalog.shared))


def _conclude(recorded: Capture, assessment: Assessment, policy: Policy) -> Result:
    """Run the host checks, apply the policy, and build the result."""
    catalog = assessment.catalog
    capture = catalog.capture  # of the most frequent version, if replicas differ
    judged = assessment.skills
    server_findings = assessment.server_findings
    by_skill = _by_skill(server_findings)
    skills = [_with_policy(result, catalog, policy, by_skill.get(result.key, ())) for result in judged]

    with capture.secrets.activate():
        has_hosts = not (capture.has_loose_skills or capture.origin.kind is Kind.SITE)
        losses = losses_by_host(capture, skills, policy.hosts) if has_hosts else {}
    undecided = undecided_skills(skills, recorded)
    hosts = [host_verdict(HOSTS[name], own, capture, undecided) for name, own in losses.items()]
    host_results = _by_skill(host_findings(losses, policy.hosts, skills, server_findings))
    with capture.secrets.activate():
        host_results[None] += catalog_findings(hosts, capture)
        if capture.origin.kind is not Kind.SITE:
            host_results[None] += portability_notes(skills, policy.hosts)
    for position, skill in enumerate(skills):
        if skill.key in host_results:
            skills[position] = _with_policy(
                skill, catalog, policy, [*skill.ignored, *host_results[skill.key]]
            )

    kept, ignored = _kept_and_ignored([*by_skill[None], *host_results[None]], None, capture, policy)
    with capture.secrets.activate():
        kept, skills = folded_on_server(kept, [folded(skill, capture.blobs) for skill in skills])
    kept += tuple(finding for skill in skills for finding in skill.findings)
    ignored += tuple(finding for skill in skills for finding in skill.ignored)
    separate = _worst_first(kept)
    result = Result(
        capture=recorded,
        policy=policy,
        verdict=verdict_of(capture, kept, ignored, policy),
        skills=tuple(skills),
        findings=source_folder.merged_by_cause(separate, skills, capture),
        separate_findings=separate,
        ignored=ignored,
        not_checked=tuple(_not_checked(recorded, skills)),
        hosts=tuple(hosts),
    )
    return replace(result, fixed=tuple(apply_policy.fixed_since_baseline(result)))


def _without_rule(result: SkillResult, rule: str) -> SkillResult:
    return replace(result, findings=tuple(finding for finding in result.findings if finding.rule != rule))


def _by_skill(findings: Iterable[Finding]) -> defaultdict[str | None, list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.skill].append(finding)
    return groups


def _worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=Finding.rank))


def _kept_and_ignored(
    findings: list[Finding], skill: SkillResult | None, capture: Capture, policy: Policy
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    kept = []
    ignored = []
    for finding in findings:
        if apply_policy.is_ignored(finding, skill, policy):
            ignored.append(finding)
        else:
            kept.append(finding)
    return _worst_first(apply_policy.with_known_marked(kept, skill, capture, policy)), tuple(ignored)


def _status(result: SkillResult, shared: SharedEvidence) -> SkillStatus:
    statuses = {file.status for file in result.files}
    if (
        any(status.failed for status in statuses)
        or any(f.severity is Severity.ERROR and not RULES[f.rule].verdict_only for f in result.findings)
        or any(finding.rule in _BREAK_VERIFICATION for finding in result.ignored)
    ):
        return SkillStatus.FAILED
    if result.varies:
        return SkillStatus.UNCHECKED
    if result.skill.entry.dynamic:
        return SkillStatus.UNVERIFIABLE
    has_gap = any(
        finding.incomplete and not RULES[finding.rule].verdict_only
        for finding in (*result.findings, *result.ignored)
    )
    if has_gap or not statuses or FileStatus.UNCHECKED in statuses or _may_hide_files(result.skill, shared):
        return SkillStatus.UNCHECKED
    if shared.lists_only_skill_files or FileStatus.UNVERIFIABLE in statuses:
        return SkillStatus.UNVERIFIABLE
    return SkillStatus.VERIFIED


def _may_hide_files(skill: Skill, shared: SharedEvidence) -> bool:
    """Return whether expected directory reads are missing, so that an unlisted file could go unnoticed."""
    if any(page.failure and not page.failure.answered for page in skill.directories):
        return True
    if shared.is_recording:
        return False  # hosts do not have to read directories
    is_due = (
        shared.depth is Depth.FULL and shared.handshake is not None and shared.handshake.reads_directories
    )
    return is_due and not skill.directories and skill.found is not Found.DRAFT


def verdict_of(
    capture: Capture, kept: Sequence[Finding], ignored: Sequence[Finding], policy: Policy
) -> Verdict:
    failing = [Severity.ERROR]
    if policy.strict:
        failing.append(Severity.WARNING)
    new = (finding for finding in kept if not finding.is_known)
    if any(finding.severity in failing and not finding.incomplete for finding in new):
        return Verdict.FAILED
    # Ignoring the finding for an interrupted listing does not make the run complete.
    if is_complete(capture, (*kept, *ignored)):
        return Verdict.PASSED
    return Verdict.INCOMPLETE


def _not_recorded(capture: Capture) -> Iterator[str]:
    connection = capture.visit
    if connection is None or not connection.number:
        return
    yield (
        "Only what the host requested was checked. To check the files and folders that it did not read,"
        " error handling and other protocol versions, verify the server itself."
    )
    if len(capture.connections) > 1:
        yield f"The skills and findings are from connection {connection.number}. The others have a timeline."
    if connection.earlier:
        yield connection.earlier


def _not_checked(capture: Capture, skills: Sequence[SkillResult]) -> Iterator[str]:
    if capture.depth is Depth.LISTING:
        yield "Only the listing was checked, not the files' digests, sizes or frontmatter."
    else:
        files = (file for skill in skills if not skill.varies for file in skill.files)
        unread = Counter(file.status for file in files)[FileStatus.UNCHECKED]
        if unread and not capture.visit:
            yield f"{count(unread, 'file')} could not be read, so the content is unchecked."
    if varying := sum(skill.varies for skill in skills):
        yield f"{count(varying, 'skill')} could not be verified, since the replicas serve different versions."
    if capture.pending_clients:
        yield "The client checks are pending. Any finding about other clients may be from an earlier run."
    yield from replicas.sampling_gaps(capture)
    yield from _not_recorded(capture)
    yield from tenants.not_checked(capture)
    cut_short = [search for search in capture.edit_searches.values() if search.ended_by is Budget.RUN]
    if cut_short:
        yield (
            f"The search for edits used up the run's budget,"
            f" so it stopped early in {count(len(cut_short), 'file')}."
            " Each finding says where. Narrow the run to a skill, or set the source folder."
        )
    if capture.carried_from:
        yield (
            "Only the selection and the changed skills were read again."
            f" The other files are from previous runs, at {show_time(capture.carried_from)} or later."
        )
    if capture.only:
        yield (
            f"The run was narrowed to {count(len(capture.only), 'skill')}:"
            " other skills and error handling were not checked."
        )
    dynamic = [skill for skill in skills if skill.skill.entry.dynamic]
    if dynamic:
        yield f"The files of {count(len(dynamic), 'dynamic skill')} have no digests to check."
    if capture.origin.kind is Kind.FOLDER and skills:
        served = "the archive's skills are" if capture.origin.archive else "the folder is"
        yield f"The verdict holds if {served} served over MCP. Loading skills from disk was not checked."
    if capture.origin.site_index:
        yield f"The folder has a site's index. To check that, open or verify {capture.origin.site_index}."
    if capture.origin.kind is Kind.SITE:
        yield from not_checked_on_site(capture)
    elif capture.origin.kind is not Kind.SERVER:
        yield "No server was contacted, so the protocol rules do not apply."
    elif capture.has_loose_skills:
        yield "Skills that are plain resources or prompts have no digests, so only their text was checked."
        if capture.lists_only_skill_files:
            yield "They may have further files, such as behind a tool, so missing files cannot be detected."
        return
    elif skills and capture.handshake and not capture.handshake.reads_directories:
        yield "The server has no directory reads, so files missing from a manifest cannot be detected."
    if capture.lists_only_skill_files:
        yield "The draft's index names only each SKILL.md, so the other files of its skills are unknown."
