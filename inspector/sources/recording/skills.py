"""Builds each skill from the last entry that the host received, and the files that it read afterwards.

A connection may last for days, and a skill may legitimately change in that time. So nothing is checked
against an entry that the host got later, and a notification excuses only the change that it announces.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from inspector.model import uris
from inspector.model.evidence.capture import Found, Handshake, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read, ReadProblem, Reply
from inspector.model.frozen import frozen
from inspector.model.values import Json, items, member, same, string
from inspector.sources.listing import SkillIndex
from inspector.sources.recording.connection import RecordedCall, RecordedConnection, last_listing, not_seen
from inspector.sources.wire.messages import LIST_CHANGED

_SAME_MOMENT_SECONDS = 30  # `skills/get` and a listing this close in time must agree
_ANNOUNCED = "The server announced a change to this file, and the host did not fetch its entry again."


@frozen
class _Version:
    raw: Json
    first: RecordedCall  # the call that first returned this entry
    last: RecordedCall


def skills_of(
    connection: RecordedConnection, pages: Sequence[Reply], handshake: Handshake | None
) -> list[Skill]:
    history = _History(connection, reads_directories=bool(handshake and handshake.reads_directories))
    index = SkillIndex()
    for page in pages:
        index.add(items(page.result, "skills"), Found.LISTED, page)
    listed = {uris.canonical(key) for key in index.skills}
    for uri, version in history.versions.items():
        if uri not in listed and version.last.method == "skills/get":
            index.add([version.raw], Found.REQUESTED, version.last.outcome)
    return [history.with_evidence(skill) for skill in index.skills.values()]


class _History:
    """The entries, reads and notifications of one connection, keyed by canonical URI."""

    def __init__(self, connection: RecordedConnection, *, reads_directories: bool) -> None:
        self.versions: dict[str, _Version] = {}
        self._notices = [(line, uris.canonical(line.uri)) for line in connection.change_notices]
        self._gets: dict[str, RecordedCall] = {}
        self._reads: dict[str, list[RecordedCall]] = defaultdict(list)
        directories: dict[str, list[RecordedCall]] = defaultdict(list)
        for call in connection.calls.values():
            uri = uris.canonical(call.uri or "")
            if call.method == "skills/list":
                for raw in items(call.outcome.result, "skills"):
                    self._note_entry(raw, call)
            elif uri and call.method == "skills/get":
                self._note_get(uri, call)
            elif uri and call.method == "resources/read":
                self._reads[uri].append(call)
            elif uri and reads_directories and call.method == "resources/directory/read":
                directories[uri].append(call)
        self._directories_below: dict[str, list[RecordedCall]] = defaultdict(list)
        for folder, calls in directories.items():
            for root in (folder, *uris.ancestors(folder)):
                self._directories_below[root] += last_listing(calls, "resources/directory/read")

    def _note_entry(self, raw: Json, call: RecordedCall) -> None:
        uri = uris.canonical(string(raw, "uri") or "")
        known = self.versions.get(uri)
        if known and same(known.raw, raw):
            self.versions[uri] = replace(known, last=call)
        else:
            self.versions[uri] = _Version(raw, call, call)

    def _note_get(self, uri: str, call: RecordedCall) -> None:
        self._gets[uri] = call
        raw = member(call.outcome.result, "skill")
        if uris.canonical(string(raw, "uri") or "") != uri:
            return
        known = self.versions.get(uri)
        if known is None or self._may_have_changed(known, call):
            self._note_entry(raw, call)

    def _may_have_changed(self, version: _Version, call: RecordedCall) -> bool:
        """Return whether the skill's entry may legitimately have changed by the time of this call."""
        if call.request.at - version.last.request.at > _SAME_MOMENT_SECONDS:
            return True
        list_changed, updated = self._announced(version, call)
        folders = uris.ancestors(string(version.raw, "uri") or "")
        if list_changed or not updated.isdisjoint(folders):
            return True
        return bool(folders) and any(uri.startswith(f"{folders[0]}/") for uri in updated)

    def _announced(self, version: _Version, call: RecordedCall) -> tuple[bool, set[str]]:
        """Return what was announced between the entry and the reply: a list change, and updated URIs."""
        since = version.last.request.at
        notices = [(line, uri) for line, uri in self._notices if since < line.at <= (call.answered_at or 0)]
        return any(line.method == LIST_CHANGED for line, _ in notices), {uri for _, uri in notices}

    def _explains(self, version: _Version, call: RecordedCall, read: Read) -> bool:
        """Return whether a notification explains a bad read. `list_changed` explains only a removed file."""
        list_changed, updated = self._announced(version, call)
        if list_changed and read.reply.failure:
            return True
        return not updated.isdisjoint((uris.canonical(read.uri), *uris.ancestors(read.uri)))

    def with_evidence(self, skill: Skill) -> Skill:
        uri = uris.canonical(skill.entry.uri or "")
        version = self.versions.get(uri)
        if not uri or version is None:
            return skill
        if version.first.method == "skills/get" and not same(version.raw, skill.entry.raw):
            skill = replace(skill, entry=Entry.of(version.raw), listed_in=version.first.outcome)
        get = self._gets.get(uri)
        if get and get.exchange >= version.first.exchange and not self._may_have_changed(version, get):
            skill = replace(skill, fresh=get.outcome)
        skill = self._with_directories(skill, version)
        reads = {file: self._read_to_judge(skill, file, version) for file in skill.file_uris()}
        return replace(skill, reads={file: read for file, read in reads.items() if read})

    def _with_directories(self, skill: Skill, version: _Version) -> Skill:
        root = uris.canonical(skill.entry.root or "")
        folders = {root, *skill.entry.folders()}
        pages = []
        for call in self._directories_below.get(root, ()):
            if call.exchange < version.first.exchange or self._may_have_changed(version, call):
                continue
            # A server may refuse a folder that the host invented, or wrote with a trailing slash.
            must_exist = uris.canonical(call.uri or "") in folders and not str(call.uri).endswith("/")
            if must_exist or not call.outcome.failure:
                pages.append(call.outcome)
        return replace(skill, directories=tuple(pages), is_walked_in_part=bool(pages))

    def _read_to_judge(self, skill: Skill, uri: str, version: _Version) -> Read | None:
        """Return a file's first bad read, or else a good read, unless the host abandoned a later one."""
        row = skill.entry.row_for(uri)
        good = None
        unanswered = None
        for call in self._reads.get(uris.canonical(uri), ()):
            read = call.read or Read(call.outcome)
            # A server only has to accept the spelling that it listed.
            if call.exchange < version.first.exchange or (read.uri != uri and not read.digest):
                continue
            if not _is_answered(read):
                unanswered = read
                if call.is_given_up:
                    good = None
            elif read.digest and (row is None or row.digest in (None, read.digest)):
                good = good or read
            elif self._explains(version, call, read):
                # The host had no digest for these bytes, so an earlier good read does not cover them.
                good = None
                unanswered = Read(call.failing(not_seen(_ANNOUNCED)))
            else:
                return read
        return good or unanswered


def _is_answered(read: Read) -> bool:
    if read.reply.failure:
        return read.reply.failure.answered
    return read.problem is not ReadProblem.INPUT_REQUIRED
