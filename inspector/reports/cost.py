"""Estimates the tokens that skills add to a model's context, for each skill and for the server."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from inspector.content import tokens
from inspector.content.binary import has_binary_name, is_binary
from inspector.model import limits, uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Found
from inspector.model.results.result import FileResult, Result, SkillResult
from inspector.model.text import count
from inspector.model.values import string
from inspector.reports.types import TokenBasisRow, TokensRow, VerificationDocument


class FileCost(NamedTuple):
    tokens: int
    # Set if the estimate is not based on the file's text.
    counted_as: Literal["files_by_size", "files_binary", "files_unknown"] | None = None


@dataclass(slots=True)
class Cost:
    """The estimated tokens of a skill or a server."""

    listed: int = 0  # name and description, which are always in context
    loaded: int = 0  # the SKILL.md
    on_demand: int = 0  # every other text file
    basis: TokenBasisRow = field(
        default_factory=lambda: TokenBasisRow(
            files_by_size=0, files_binary=0, files_unknown=0, dynamic_skills=0
        )
    )

    def add_file(self, file: FileCost, *, is_skill_file: bool) -> None:
        if is_skill_file:
            self.loaded += file.tokens
        else:
            self.on_demand += file.tokens
        if file.counted_as:
            self.basis[file.counted_as] += 1

    def tokens(self) -> TokensRow:
        return {"listed": self.listed, "loaded": self.loaded, "on_demand": self.on_demand}


@dataclass
class Costs:
    """Running token totals. A file shared by nested skills counts for each skill, and once for the server."""

    blobs: Blobs
    by_digest: dict[str, FileCost] = field(default_factory=dict)  # may come from an earlier run
    server: Cost = field(default_factory=Cost)
    _counted: dict[str, FileCost] = field(default_factory=dict)  # by canonical URI
    _skill_files: set[str] = field(default_factory=set)

    def add(self, skill: SkillResult) -> Cost:
        """Add a skill to the server's total, and return its own cost."""
        cost = Cost(listed=_listed_tokens(skill))
        self.server.listed += cost.listed
        if skill.skill.entry.dynamic:
            cost.basis["dynamic_skills"] = 1
            self.server.basis["dynamic_skills"] += 1
        own_uri = skill.skill.skill_file_uri
        for file in skill.files:
            file_cost = self._cost_of(file)
            is_skill_file = file.uri == own_uri
            cost.add_file(file_cost, is_skill_file=is_skill_file)
            self._add_to_server(uris.canonical(file.uri), file_cost, is_skill_file=is_skill_file)
        return cost

    def _add_to_server(self, uri: str, file: FileCost, *, is_skill_file: bool) -> None:
        if uri not in self._counted:
            self._counted[uri] = file
            self.server.add_file(file, is_skill_file=is_skill_file)
        elif is_skill_file and uri not in self._skill_files:
            # The enclosing skill came first, and counted this SKILL.md as an ordinary file.
            self.server.on_demand -= self._counted[uri].tokens
            self.server.loaded += self._counted[uri].tokens
        if is_skill_file:
            self._skill_files.add(uri)

    def _cost_of(self, file: FileResult) -> FileCost:
        digest = file.served and file.served.digest
        if not digest:
            return _cost_of_unread(file)
        if digest not in self.by_digest:
            content = self.blobs.get(digest)
            if content is None:
                return _cost_of_unread(file)
            self.by_digest[digest] = _cost_of_content(content)
        return self.by_digest[digest]


def add_costs(document: VerificationDocument, result: Result) -> None:
    costs = Costs(result.capture.blobs)
    by_key = {skill.key: costs.add(skill) for skill in result.skills}
    document["tokens"] = costs.server.tokens()
    document["token_basis"] = costs.server.basis
    for row in document["skills"]:
        row["tokens"] = by_key[row["key"]].tokens()
        row["token_basis"] = by_key[row["key"]].basis


def caveats(basis: TokenBasisRow) -> list[str]:
    """Return a sentence for each way in which the estimate is not based on a file's text."""
    sentences = []
    if basis["files_by_size"]:
        sentences.append(f"Uses the listed size for {count(basis['files_by_size'], 'unread file')}.")
    if basis["files_binary"]:
        sentences.append(f"Leaves out {count(basis['files_binary'], 'binary file')}.")
    if basis["files_unknown"]:
        sentences.append(f"Leaves out {count(basis['files_unknown'], 'unread file')} of unknown size.")
    if basis["dynamic_skills"]:
        sentences.append(f"{count(basis['dynamic_skills'], 'dynamic skill')} may serve more.")
    return sentences


def rounded(number: int) -> str:
    """Format a number to three significant digits, since an estimate is no more precise than that."""
    return f"{round(number, 3 - len(str(number))):,}"


def _listed_tokens(skill: SkillResult) -> int:
    if skill.skill.found not in (Found.LISTED, Found.DRAFT):
        return 0
    text = f"{skill.skill.entry.name or ''}: {string(skill.fields, 'description') or ''}"
    return tokens.estimate(text.encode(errors="replace"))


def _cost_of_content(content: bytes) -> FileCost:
    if is_binary(content):
        return FileCost(0, "files_binary")
    return FileCost(tokens.estimate(content))


def _cost_of_unread(file: FileResult) -> FileCost:
    if has_binary_name(file.path):
        return FileCost(0, "files_binary")
    if file.listed is None or file.listed.size is None or file.listed.size > limits.MESSAGE_BYTES:
        return FileCost(0, "files_unknown")
    return FileCost(tokens.estimate_by_size(file.listed.size), "files_by_size")
