"""Puts one reply where a run would have it, so that the same rules judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspector.checks.judge import judge
from inspector.checks.rules import envelopes
from inspector.inspection.edit_hunt import EditHunt
from inspector.inspection.turns import Checkpoint
from inspector.model import uris
from inspector.model.capture import Capture, Found, Skill
from inspector.model.entry import Entry
from inspector.model.findings import Finding
from inspector.model.replies import Reply
from inspector.model.results import FileResult, Policy
from inspector.model.values import Json, items, member, string
from inspector.sources.listing import SkillIndex
from inspector.sources.reading import read_of

READ = "resources/read"
HELD_TO_THE_LISTING = (READ, "skills/get", "resources/directory/read")
_OF_THE_CONNECTION = (
    envelopes.STRAY_OUTPUT.name,
    envelopes.STRAY_RESPONSE.name,
    envelopes.RESPONSE_MALFORMED.name,
)


@dataclass(frozen=True)
class Judged:
    has_rules: bool
    findings: tuple[Finding, ...]
    is_listed: bool = False
    file: FileResult | None = None
    served: bytes | None = None
    listed: bytes | None = None


def judge_reply(
    reply: Reply, connection: Capture, listing: Sequence[Skill], policy: Policy, checkpoint: Checkpoint
) -> Judged:
    """`connection` has the handshake, and the stray output so far."""
    skills = {each.key: Skill(each.key, each.entry, each.found) for each in listing}
    uri = string(reply.params, "uri") or ""
    owner, listed_uri = _owner(reply.method, uri, list(skills.values()))
    skill = None
    capture = None
    if reply.method in HELD_TO_THE_LISTING:
        skill = _skill_with(reply, owner, listed_uri or uri, connection)
    if skill:
        skills[skill.key] = skill
        capture = replace(connection, skills=tuple(skills.values()), only=(skill.entry.uri or "",))
    elif reply.method not in HELD_TO_THE_LISTING:
        capture = _with_page(reply, connection)

    hunt = EditHunt(capture or connection)
    hunt.search((), checkpoint)
    result = judge(hunt.capture(), replace(policy, hosts=(), baseline=None), checkpoint)
    file = None
    if reply.method == READ and owner:
        file = result.by_key[owner.key].file(listed_uri)
    findings = tuple(each for each in result.findings if _is_about(each, reply, file))

    judged = Judged(capture is not None, findings, owner is not None, file)
    if reply.method == READ and skill:
        judged = replace(judged, served=connection.blobs.get(skill.reads[listed_uri or uri].digest))
    if file and file.served and file.listed and file.listed.digest != file.served.digest:
        judged = replace(judged, listed=file.content(file.listed, connection.blobs))
    return judged


def _owner(method: str, uri: str, skills: Sequence[Skill]) -> tuple[Skill | None, str | None]:
    """The innermost skill that the URI belongs to, and how its entry spells the URI."""
    wanted = uris.canonical(uri)
    below = [each for each in skills if f"{wanted}/".startswith(uris.canonical(each.entry.root or "?") + "/")]
    for skill in sorted(below, key=_depth, reverse=True):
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
        return replace(connection, pages=(reply,), skills=tuple(skills))
    if reply.method == "resources/list":
        return replace(connection, resource_pages=(reply,))
    if reply.method == "tools/list" and not reply.failure:
        return replace(connection, tool_pages=(reply,))
    if connection.handshake and connection.handshake.reply is reply:
        return connection
    return None


def _is_about(finding: Finding, reply: Reply, file: FileResult | None) -> bool:
    if finding.incomplete:
        return False
    if finding.rule in _OF_THE_CONNECTION or (file and finding.file == file.uri):
        return True
    return finding.reply is not None and finding.reply.exchange == reply.exchange
