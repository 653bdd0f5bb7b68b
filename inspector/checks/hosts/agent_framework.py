"""Microsoft Agent Framework's `MCPSkillsSource`, which follows a draft: it reads only `skill://index.json`.

It never calls `skills/list`, and checks neither digests nor frontmatter.
"""

import json
from collections.abc import Iterator
from dataclasses import replace

from inspector.checks.hosts import fixes
from inspector.checks.hosts.evidence import Evidence
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import HostLimits
from inspector.checks.hosts.python_sdk import PYTHON_SDK
from inspector.checks.hosts.refusals import HostRefusal, check_schema, refusal_from, show_uri
from inspector.checks.schema import STRING, Array, Object, Value
from inspector.model import uris
from inspector.model.evidence.capture import DRAFT_INDEX, Capture, Handshake, Skill, StrayKind
from inspector.model.evidence.replies import ReadProblem, Reply
from inspector.model.results.result import Extent, FileResult, Loss, LossFix
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, string

_INDEX = LossFix(
    f"Also serve {DRAFT_INDEX} as text, with a row for each skill:"
    ' `{"skills": [{"type": "skill-md", "name": …, "description": …, "url": …}]}`.'
    " The `url` is that of its SKILL.md."
)
_AS_TEXT = LossFix("Return SKILL.md as `text`, not as a `blob`.")
_ONLY_INDEX = f"it reads only {DRAFT_INDEX}"
_TEXT = Value("a string", lambda value: isinstance(value, str) and value.strip())
_ROW = Object({"name": _TEXT, "description": _TEXT})
# It skips a row that lacks a field, but raises an exception for a value of another type.
_STRING_OR_EMPTY = Value(STRING.expected, lambda value: not value or isinstance(value, str))
_READABLE_ROW = Object(optional=dict.fromkeys(("type", "name", "description", "url"), _STRING_OR_EMPTY))


class AgentFramework(Host):
    reads_index = True

    def check_declaration(self, handshake: Handshake) -> None:
        """It does not look for the extension."""

    def listing_refusals(self, capture: Capture) -> Iterator[HostRefusal]:
        return iter(())

    def entry_loss(self, skill: Skill) -> Loss | None:
        return None

    def index_losses(self, capture: Capture, index: Reply | None) -> Iterator[Loss]:
        if index is None or (index.failure and not index.failure.answered):
            refusal = HostRefusal(f"{_ONLY_INDEX}, which this run did not get", _INDEX)
            yield replace(self.loss(Extent.EVERY_SKILL, refusal), is_certain=False)
            return
        try:
            rows = self._rows(index, capture.handshake)
        except HostRefusal as unusable:
            yield self.loss(Extent.EVERY_SKILL, unusable)
            return
        archives = {row.get("name") for row in rows if _type_of(row) == "archive" and row.get("name")}
        by_uri = {
            uris.canonical(row.get("url") or ""): row for row in reversed(rows) if _type_of(row) == "skill-md"
        }
        for skill in capture.skills:
            row = by_uri.get(uris.canonical(skill.entry.uri or skill.key))
            if row is None and skill.entry.name in archives:
                refusal = HostRefusal("the index has it as an archive, which was not unpacked", _INDEX)
                yield replace(self.loss(Extent.SKILL, refusal, skill.key), is_certain=False)
            elif problem := refusal_from(self._check_row, row):
                yield self.loss(Extent.SKILL, problem, skill.key)

    def _rows(self, index: Reply, handshake: Handshake | None) -> list[Json]:
        if index.failure:
            raise HostRefusal(f"{_ONLY_INDEX}, which the server does not serve", _INDEX)
        self.check_reply(index, handshake, "resources/read", f"the read of {DRAFT_INDEX}")
        texts = [string(item, "text") for item in items(index.result, "contents")]
        try:
            parsed = json.loads("\n".join(text for text in texts if text is not None))
        except (ValueError, RecursionError):
            raise HostRefusal(f"{_ONLY_INDEX}, which is not JSON text", _INDEX) from None
        rows = [row if isinstance(row, dict) else {} for row in items(parsed, "skills")]
        check_schema({"skills": rows}, Object({"skills": Array(_READABLE_ROW)}), "in the index, ", _INDEX)
        return rows

    def _check_row(self, row: Json) -> None:
        if row is None:
            raise HostRefusal(f"{_ONLY_INDEX}, which has no `skill-md` row for the skill", _INDEX)
        check_schema(row, _ROW, "in its row of the index, ", _INDEX)
        self.check_fields(row)

    def skill_losses(self, evidence: Evidence) -> list[Loss]:
        losses = list(self.file_losses(evidence))
        read = evidence.skill.reads.get(evidence.context.skill_file or "")
        if read and read.as_blob and evidence.handshake:
            refusal = HostRefusal("its SKILL.md is a blob, and it reads only text", _AS_TEXT)
            return [self.loss(Extent.SKILL, refusal, evidence.skill.key)]
        return [loss for loss in losses if loss.extent is Extent.SKILL] or losses

    def check_file(self, evidence: Evidence, file: FileResult) -> None:
        read = evidence.skill.reads.get(file.uri)
        if read and evidence.handshake and read.problem is not ReadProblem.INPUT_REQUIRED:
            request = f"the read of {show_uri(file.path)}"
            self.check_reply(read.reply, evidence.handshake, "resources/read", request)
            if read.problem in (ReadProblem.NO_CONTENTS, ReadProblem.NO_PAYLOAD):
                raise HostRefusal(f"{request} has neither text nor a blob", fixes.PAYLOAD)


def _type_of(row: Json) -> str:
    return (string(row, "type") or "").strip().lower()


AGENT_FRAMEWORK = AgentFramework(
    name="agent-framework",
    title="Agent Framework",
    version="1.26.0",
    source="Microsoft's agent-framework-core 1.26.0 (Python), MCPSkillsSource",
    date="2027-01",
    is_tested=True,
    unconfirmed=(),
    only_on_request=True,
    client_name="mcp",
    declares_extension=False,
    era=Era.AUTO,
    results=PYTHON_SDK.results,  # it borrows a client of the Python SDK
    entry_schema=Object(),
    yaml_parser=None,
    refused_responses=(StrayKind.BOM,),
    limits=HostLimits(),
    loads_dynamic_skills=True,
    needs_distinct_names=False,
    needs_one_item_per_read=False,
    invalid_entry_loses=Extent.SKILL,
    bad_file_loses=Extent.FILE,
    all_or_nothing=False,
)
