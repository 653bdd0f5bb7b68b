"""Judges the reply to a manual request by the same rules as a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.checks.cache import JudgeCache
from inspector.checks.judge import judge
from inspector.checks.rules import completeness, cross_checks, declaration, envelopes
from inspector.inspection.queue import Checkpoint
from inspector.inspection.run.edit_search import CaptureEditSearch
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Found, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Failure, FailureKind, Reply
from inspector.model.manual_request import Answer
from inspector.model.results.findings import Finding, unfolded
from inspector.model.results.result import FileResult, Policy
from inspector.model.values import Json, items, member, string
from inspector.sources.decode_read import read_of
from inspector.sources.listing import SkillIndex

READ = "resources/read"
DIRECTORY_READ = "resources/directory/read"
CHECKED_AGAINST_LISTING = (READ, "skills/get", DIRECTORY_READ)
_CONNECTION_RULES = (
    envelopes.STRAY_OUTPUT.name,
    envelopes.STRAY_RESPONSE.name,
    envelopes.RESPONSE_MALFORMED.name,
)
_DECLARATION_RULES = (declaration.DECLARATION_MISSING.name, declaration.DRAFT_SERVER.name)


def judge_reply(
    answer: Answer,
    connection: Capture,
    listing: Sequence[Skill],
    run: Capture | None,
    policy: Policy,
    checkpoint: Checkpoint,
) -> Answer:
    """Add findings to an answer. `connection` has the handshake and stray output; `run` has the probes."""
    reply = answer.reply
    uri = string(reply.params, "uri") or ""
    owner, listed_uri = _owner(reply.method, uri, listing)
    if listed_uri != uri and not _is_successful(reply, connection):
        owner = None  # a server need not accept a spelling that it did not list
        listed_uri = None
    skill = None
    capture = _with_probe(reply, connection, run)
    if capture is None and reply.method in CHECKED_AGAINST_LISTING:
        skill = _skill_with(reply, owner, listed_uri or uri, connection)
    elif capture is None:
        capture = _with_page(reply, connection)
    if skill:
        skills = {each.key: each for each in (*listing, skill)}
        capture = replace(connection, skills=tuple(skills.values()), only=(skill.entry.uri or "",))

    cache = JudgeCache()
    searches = CaptureEditSearch(capture or connection, cache)
    searches.search((), checkpoint)
    result = judge(searches.capture(), replace(policy, hosts=(), baseline=None), checkpoint, cache)
    file = None
    if reply.method == READ and owner and skill:
        file = result.by_key[owner.key].file(listed_uri)
    findings = [
        finding
        for finding in result.findings
        if any(_is_about(each, reply, file) for each in unfolded([finding]))
    ]
    if reply.method == DIRECTORY_READ and owner:
        findings += [each for each in _missing_files(reply, owner) if each.rule not in policy.ignore]

    is_unlisted = reply.method in CHECKED_AGAINST_LISTING and owner is None
    is_judged = capture is not None
    answer = replace(
        answer, is_judged=is_judged, is_unlisted=is_unlisted, findings=tuple(findings), file=file
    )
    if reply.method == READ and skill:
        answer = replace(answer, served=connection.blobs.get(skill.reads[listed_uri or uri].digest))
    if file and file.served and file.listed and file.listed.digest != file.served.digest:
        answer = replace(answer, listed=file.content(file.listed, connection.blobs))
    return answer


def enclosing_skills(uri: str, skills: Sequence[Skill]) -> list[Skill]:
    """Return the skills whose folder contains the URI, the innermost first."""
    path = uris.canonical(uri) + "/"
    enclosing = [each for each in skills if path.startswith(uris.canonical(each.entry.root or "?") + "/")]
    return sorted(enclosing, key=lambda skill: len(skill.entry.root or ""), reverse=True)


def _owner(method: str, uri: str, skills: Sequence[Skill]) -> tuple[Skill | None, str | None]:
    """Return the innermost skill that has the URI, and the URI as its entry spells it."""
    wanted = uris.canonical(uri)
    for skill in enclosing_skills(uri, skills):
        known = skill.file_uris()
        if method == "skills/get":
            known = [skill.entry.uri or ""]
        elif method != READ:
            known = [skill.entry.root or "", *skill.entry.folders()]
        for listed in known:
            if uris.canonical(listed) == wanted:
                return skill, listed
    return None, None


def _is_successful(reply: Reply, connection: Capture) -> bool:
    if reply.method == READ and string(reply.params, "uri"):
        return read_of(reply, connection.blobs).digest is not None
    return reply.failure is None


def _with_probe(reply: Reply, connection: Capture, run: Capture | None) -> Capture | None:
    """Return a capture with the reply as a probe, if one of the run's probes was the same request."""
    if run is None or reply.error_code == METHOD_NOT_FOUND:
        return None
    for probe, earlier in run.probes.items():
        if (earlier.method, earlier.params) == (reply.method, reply.params):
            return replace(connection, pages=run.pages, probes={probe: reply})
    return None


def _missing_files(reply: Reply, owner: Skill) -> Iterator[Finding]:
    """Report the listed files that a one-page directory read is missing."""
    is_only_page = "cursor" not in reply.params and member(reply.result, "nextCursor") is None
    children = member(reply.result, "resources")
    if not is_only_page or not isinstance(children, list):
        return
    shown = {uris.canonical(string(child, "uri") or "") for child in children}
    for row in owner.entry.rows:
        path = uris.relative_path(reply.params["uri"], row.uri)
        if path and "/" not in path and uris.canonical(row.uri) not in shown:
            message = "The manifest lists the file, but the directory read of its folder does not."
            yield cross_checks.DIRECTORY_LACKS_FILE.finding(message, skill=owner, file=row.uri, reply=reply)


def _skill_with(reply: Reply, owner: Skill | None, uri: str, connection: Capture) -> Skill | None:
    """Return a skill with the reply as its evidence, or `None` for an error about an unlisted URI."""
    if not uri or (reply.failure and owner is None):
        return None
    if reply.method == "skills/get":
        if owner:
            return replace(owner, fresh=reply)
        (skill,) = SkillIndex().add([member(reply.result, "skill")], Found.REQUESTED, reply)
        return replace(skill, fresh=reply)
    if reply.method == READ:
        return replace(
            owner or _placeholder(uri, [{"uri": uri}]), reads={uri: read_of(reply, connection.blobs)}
        )
    return replace(owner or _placeholder(uri, "dynamic"), directories=(reply,))


def _placeholder(uri: str, resources: Json) -> Skill:
    """Make a placeholder skill for an unlisted URI, since the rules check only replies of skills."""
    key = f"{uri}/{uris.SKILL_FILE}"
    return Skill(key, Entry.of({"uri": key, "resources": resources}), Found.REQUESTED)


def _with_page(reply: Reply, connection: Capture) -> Capture | None:
    if reply.method == "skills/list":
        skills = SkillIndex().add(items(reply.result, "skills"), Found.LISTED, reply)
        return replace(connection, pages=(reply,), skills=tuple(skills), listing_failure=_cursor_loop(reply))
    if reply.method == "resources/list":
        return replace(connection, resource_pages=(reply,))
    if reply.method == "tools/list" and not reply.failure:
        return replace(connection, tool_pages=(reply,))
    if connection.handshake and connection.handshake.reply is reply:
        return connection
    return None


def _cursor_loop(page: Reply) -> Failure | None:
    cursor = string(page.result, "nextCursor")
    if cursor is None or cursor != page.params.get("cursor"):
        return None
    return Failure(FailureKind.MALFORMED, f"{page.method} returned the same cursor that it was sent.")


def _is_about(finding: Finding, reply: Reply, file: FileResult | None) -> bool:
    if finding.rule == completeness.NOTHING_LISTED.name and "cursor" in reply.params:
        return False  # a last page may be empty
    if finding.reply is not None and finding.reply.exchange == reply.exchange:
        return True
    if finding.rule in _CONNECTION_RULES or (file and finding.file == file.uri):
        return True
    return reply.method == "skills/list" and finding.rule in _DECLARATION_RULES
