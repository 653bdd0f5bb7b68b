"""Puts one reply where a run would have it, so that the same rules judge it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from inspector.checks.cache import JudgeCache
from inspector.checks.judge import judge
from inspector.checks.rules import completeness, cross_checks, declaration, envelopes
from inspector.inspection.queue import Checkpoint
from inspector.inspection.run.edit_search import EditHunt
from inspector.model import uris
from inspector.model.evidence.capture import Capture, Found, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Failure, FailureKind, Reply
from inspector.model.results.findings import Finding
from inspector.model.results.result import FileResult, Policy
from inspector.model.values import Json, items, member, string
from inspector.sources.decode_read import read_of
from inspector.sources.listing import SkillIndex

READ = "resources/read"
DIRECTORY_READ = "resources/directory/read"
HELD_TO_THE_LISTING = (READ, "skills/get", DIRECTORY_READ)
_OF_THE_CONNECTION = (
    envelopes.STRAY_OUTPUT.name,
    envelopes.STRAY_RESPONSE.name,
    envelopes.RESPONSE_MALFORMED.name,
)
_OF_LISTING_AT_ALL = (declaration.DECLARATION_MISSING.name, declaration.DRAFT_SERVER.name)


@dataclass(frozen=True)
class Judged:
    has_rules: bool
    findings: tuple[Finding, ...]
    is_unlisted: bool = False
    file: FileResult | None = None
    served: bytes | None = None
    listed: bytes | None = None


def judge_reply(
    reply: Reply,
    connection: Capture,
    listing: Sequence[Skill],
    run: Capture | None,
    policy: Policy,
    checkpoint: Checkpoint,
) -> Judged:
    """`connection` has the handshake and the stray output. `run` tells which requests are probes."""
    uri = string(reply.params, "uri") or ""
    owner, listed_uri = _owner(reply.method, uri, listing)
    if listed_uri != uri and not _gives_what_was_asked(reply, connection):
        owner = None  # a server need not know another spelling than the one that it listed
        listed_uri = None
    skill = None
    capture = _with_probe(reply, connection, run)
    if capture is None and reply.method in HELD_TO_THE_LISTING:
        skill = _skill_with(reply, owner, listed_uri or uri, connection)
    elif capture is None:
        capture = _with_page(reply, connection)
    if skill:
        skills = {each.key: each for each in (*listing, skill)}
        capture = replace(connection, skills=tuple(skills.values()), only=(skill.entry.uri or "",))

    cache = JudgeCache()
    hunt = EditHunt(capture or connection, cache)
    hunt.search((), checkpoint)
    result = judge(hunt.capture(), replace(policy, hosts=(), baseline=None), checkpoint, cache)
    file = None
    if reply.method == READ and owner and skill:
        file = result.by_key[owner.key].file(listed_uri)
    findings = [each for each in result.findings if _is_about(each, reply, file)]
    if (
        reply.method == DIRECTORY_READ
        and owner
        and cross_checks.DIRECTORY_LACKS_FILE.name not in policy.ignore
    ):
        findings += _lacking_files(reply, owner)

    is_unlisted = reply.method in HELD_TO_THE_LISTING and owner is None
    judged = Judged(capture is not None, tuple(findings), is_unlisted, file)
    if reply.method == READ and skill:
        judged = replace(judged, served=connection.blobs.get(skill.reads[listed_uri or uri].digest))
    if file and file.served and file.listed and file.listed.digest != file.served.digest:
        judged = replace(judged, listed=file.content(file.listed, connection.blobs))
    return judged


def skills_around(uri: str, skills: Sequence[Skill]) -> list[Skill]:
    """Those in whose folder the URI lies, the innermost first."""
    path = uris.canonical(uri) + "/"
    around = [each for each in skills if path.startswith(uris.canonical(each.entry.root or "?") + "/")]
    return sorted(around, key=_depth, reverse=True)


def _owner(method: str, uri: str, skills: Sequence[Skill]) -> tuple[Skill | None, str | None]:
    """The innermost skill that the URI belongs to, and how its entry spells the URI."""
    wanted = uris.canonical(uri)
    for skill in skills_around(uri, skills):
        known = skill.file_uris()
        if method == "skills/get":
            known = [skill.entry.uri or ""]
        elif method != READ:
            known = [skill.entry.root or "", *skill.entry.folders()]
        for listed in known:
            if uris.canonical(listed) == wanted:
                return skill, listed
    return None, None


def _depth(skill: Skill) -> int:
    return len(skill.entry.root or "")


def _gives_what_was_asked(reply: Reply, connection: Capture) -> bool:
    if reply.method == READ and string(reply.params, "uri"):
        return read_of(reply, connection.blobs).digest is not None
    return reply.failure is None


def _with_probe(reply: Reply, connection: Capture, run: Capture | None) -> Capture | None:
    """If the run sent the same request as one that a server must refuse."""
    if run is None or reply.error_code == METHOD_NOT_FOUND:
        return None
    for probe, earlier in run.probes.items():
        if (earlier.method, earlier.params) == (reply.method, reply.params):
            return replace(connection, pages=run.pages, probes={probe: reply})
    return None


def _lacking_files(reply: Reply, owner: Skill) -> Iterator[Finding]:
    """A run says this after it has walked the skill. A folder that fits on one page shows it too."""
    is_whole = "cursor" not in reply.params and member(reply.result, "nextCursor") is None
    children = member(reply.result, "resources")
    if not is_whole or not isinstance(children, list):
        return
    shown = {uris.canonical(string(child, "uri") or "") for child in children}
    for row in owner.entry.rows:
        path = uris.relative_path(reply.params["uri"], row.uri)
        if path and "/" not in path and uris.canonical(row.uri) not in shown:
            message = "The manifest lists the file, but its folder's read does not show it."
            yield cross_checks.DIRECTORY_LACKS_FILE.finding(message, skill=owner, file=row.uri, reply=reply)


def _skill_with(reply: Reply, owner: Skill | None, uri: str, connection: Capture) -> Skill | None:
    """An error for what the listing lacks is no fault, so it gets no skill."""
    if not uri or (reply.failure and owner is None):
        return None
    if reply.method == "skills/get":
        if owner:
            return replace(owner, fresh=reply)
        (skill,) = SkillIndex().add([member(reply.result, "skill")], Found.REQUESTED, reply)
        return replace(skill, fresh=reply)
    if reply.method == READ:
        return replace(owner or _stand_in(uri, [{"uri": uri}]), reads={uri: read_of(reply, connection.blobs)})
    return replace(owner or _stand_in(uri, "dynamic"), directories=(reply,))


def _stand_in(uri: str, resources: Json) -> Skill:
    """For what no skill owns, since the rules on results look only at the replies of skills."""
    key = f"{uri}/{uris.SKILL_FILE}"
    return Skill(key, Entry.of({"uri": key, "resources": resources}), Found.REQUESTED)


def _with_page(reply: Reply, connection: Capture) -> Capture | None:
    if reply.method == "skills/list":
        skills = SkillIndex().add(items(reply.result, "skills"), Found.LISTED, reply)
        return replace(connection, pages=(reply,), skills=tuple(skills), listing_failure=_loop_in(reply))
    if reply.method == "resources/list":
        return replace(connection, resource_pages=(reply,))
    if reply.method == "tools/list" and not reply.failure:
        return replace(connection, tool_pages=(reply,))
    if connection.handshake and connection.handshake.reply is reply:
        return connection
    return None


def _loop_in(page: Reply) -> Failure | None:
    cursor = string(page.result, "nextCursor")
    if cursor is None or cursor != page.params.get("cursor"):
        return None
    return Failure(FailureKind.MALFORMED, f"{page.method} gave back the cursor that it was sent.")


def _is_about(finding: Finding, reply: Reply, file: FileResult | None) -> bool:
    if finding.rule == completeness.NOTHING_LISTED.name and "cursor" in reply.params:
        return False  # a last page may be empty
    if finding.reply is not None and finding.reply.exchange == reply.exchange:
        return True
    if finding.rule in _OF_THE_CONNECTION or (file and finding.file == file.uri):
        return True
    return reply.method == "skills/list" and finding.rule in _OF_LISTING_AT_ALL
