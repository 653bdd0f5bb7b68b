"""Checks a well-known index against the proposal, and against what `npx skills` 1.7.4 accepts."""

import re
from collections import Counter
from collections.abc import Iterator

from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rule import INDEX_PROPOSAL, Rule
from inspector.model.evidence.blobs import WELL_FORMED
from inspector.model.evidence.capture import Kind
from inspector.model.results.findings import Finding, Severity
from inspector.model.site_index import SCHEMA, is_safe_path
from inspector.model.text import count
from inspector.model.values import Json, items, member, show_value, string

INDEX_MALFORMED = Rule(
    "index-malformed",
    Severity.ERROR,
    "Index is malformed",
    "Clients ignore the whole index, so they find none of the site's skills.",
    f'Publish a JSON object with "$schema": "{SCHEMA}" and a `skills` array.',
    f"{INDEX_PROPOSAL}#index-format",
)
INDEX_ENTRY_MALFORMED = Rule(
    "index-entry-malformed",
    Severity.ERROR,
    "Entry of the index is malformed",
    "`npx skills` drops the skill without a message. In the older format, it drops the whole index.",
    "Correct the entry in the index.",
    f"{INDEX_PROPOSAL}#index-format",
)
ARTEFACT_INVALID = Rule(
    "artefact-invalid",
    Severity.ERROR,
    "Skill's archive is unusable",
    "Clients must reject an archive that is unsafe to unpack, or has no SKILL.md at its root.",
    "Pack the contents of the skill's folder as a .zip or .tar.gz file: only ordinary files, each once.",
    f"{INDEX_PROPOSAL}#archive-structure",
)
INSTALLER_DROPS_SKILL = Rule(
    "installer-drops-skill",
    Severity.WARNING,
    "`npx skills` leaves the skill out",
    "The proposal allows this, but its most used client skips the skill without a message.",
    "Pack ordinary files by their names, as in `tar -czf ../NAME.tar.gz *`, or as a .zip file.",
    f"{INDEX_PROPOSAL}#client-implementation",
)
INDEX_NAME_CONFLICT = Rule(
    "index-name-conflict",
    Severity.WARNING,
    "Name in the index is repeated, or differs from SKILL.md",
    "The skill is installed in a folder with the index's name, which must be its own and match SKILL.md.",
    "Give each skill its own name, and use it in both the index and the frontmatter.",
    f"{INDEX_PROPOSAL}#index-format",
)
INDEX_DESCRIPTION_DIFFERS = Rule(
    "index-description-differs",
    Severity.NOTE,
    "Description in the index differs from SKILL.md",
    "A client may choose a skill by the index alone, so the two should match.",
    "Build the index from each skill's frontmatter.",
    f"{INDEX_PROPOSAL}#index-format",
)

_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
# An authority, if there is one, has no user and is well formed. Node's `fetch` refuses any other.
_URL = re.compile(
    r"(?is)(?!\s*([a-z][a-z0-9+.-]*:|//)).+|(https?:)?//([^\s/?#@:\[\]]+|\[[\w:.]+\])(:\d*)?([/?#].*)?"
)
_FRONTMATTER = re.compile(rb"(?s)(\xef\xbb\xbf)?---\r?\n.*?\n---")
_MAX_DESCRIPTION = 1024


def _faults(row: Json, *, is_older: bool) -> Iterator[tuple[str, str]]:
    """Yield each faulty field of a row, and what it must be."""
    if not _NAME.fullmatch(string(row, "name") or ""):
        yield "name", "1 to 64 lower-case letters and digits, with single hyphens between them"
    description = string(row, "description") or ""
    length = len(description.encode("utf-16-le", "surrogatepass")) // 2  # as JavaScript counts
    if not description or (length > _MAX_DESCRIPTION and not is_older):
        yield "description", "a text of 1 to 1,024 characters"
    if is_older:
        files = items(row, "files")
        if not all(map(is_safe_path, files)) or "skill.md" not in map(str.lower, files):
            yield "files", "an array of relative paths without `..`, one of which is SKILL.md"
        return
    if member(row, "type") not in ("skill-md", "archive"):
        yield "type", '"skill-md" or "archive"'
    if not _URL.fullmatch(string(row, "url") or ""):
        yield "url", "a relative, http or https URL, with no user or password"
    if not WELL_FORMED.fullmatch(string(row, "digest") or ""):
        yield "digest", "`sha256:` and 64 lower-case hex digits"


def _is_older(catalog: Catalog) -> bool:
    """Return whether the index has the older format, in which rows list their files."""
    index = catalog.capture.pages[0].result
    return "$schema" not in index and (
        not index["skills"] or any(member(row, "files") for row in index["skills"])
    )


def check_index(catalog: Catalog) -> Iterator[Finding]:
    capture = catalog.capture
    if capture.origin.kind is not Kind.SITE or not capture.pages:
        return
    page = capture.pages[0]
    if page.failure:
        yield INDEX_MALFORMED.finding(page.failure.message, fix=page.failure.next_step, reply=page)
        return
    rows = member(page.result, "skills")
    if not isinstance(rows, list):
        yield INDEX_MALFORMED.finding("It has no `skills` array.", reply=page)
    elif catalog.once(_is_older):
        if faulty := sum(any(_faults(row, is_older=True)) for row in rows):
            message = f"`npx skills` ignores the whole index, since it has {count(faulty, 'faulty skill')}."
            yield INDEX_MALFORMED.finding(message, fix="Correct or remove each of them.", reply=page)
    elif page.result.get("$schema") != SCHEMA:
        schema = show_value(page.result["$schema"], 120) if "$schema" in page.result else "missing"
        yield INDEX_MALFORMED.finding(f"`$schema` is {schema}, so clients ignore the index.", reply=page)
    listed = Counter(string(skill.artefact.row, "name") for skill in capture.skills if skill.artefact)
    for name, times in listed.items():
        if name and times > 1:
            message = f"The index has {times:,} skills named {show_value(name)}, and only one is installed."
            yield INDEX_NAME_CONFLICT.finding(message, about=name, reply=page)


def check_row(context: SkillContext) -> Iterator[Finding]:
    if context.skill.artefact is None:
        return
    row = context.skill.artefact.row
    for key, wanted in _faults(row, is_older=context.catalog.once(_is_older)):
        value = "missing" if member(row, key) is None else show_value(row[key], 100)
        fix = f"Set `{key}` to {wanted}."
        if context.skill.artefact.lists_files and key in ("type", "url", "digest"):
            fix += " An index that lists `files` instead must have no `$schema`."
        yield INDEX_ENTRY_MALFORMED.finding(f"In the index, `{key}` is {value}.", fix=fix, about=key)
    for key, rule in (("name", INDEX_NAME_CONFLICT), ("description", INDEX_DESCRIPTION_DIFFERS)):
        listed, own = string(row, key), string(context.fields, key)
        if listed and own and listed.split() != own.split():
            message = f"`{key}` is {show_value(listed)} in the index and {show_value(own)} in SKILL.md."
            yield rule.finding(message, file=context.skill_file, line=context.line_of(key))


def check_archive(context: SkillContext) -> Iterator[Finding]:
    artefact = context.skill.artefact
    if artefact is None or artefact.has_wrong_digest:  # `digest-mismatch` says more
        return
    if artefact.problem:
        yield ARTEFACT_INVALID.finding(artefact.problem)
    elif artefact.unsupported:
        yield INSTALLER_DROPS_SKILL.finding(f"`npx skills` drops it: the archive {artefact.unsupported}.")


def check_installable(context: SkillContext) -> Iterator[Finding]:
    if context.skill.artefact is None or context.document is None or context.document.fields is None:
        return
    if not _FRONTMATTER.match(context.content(context.skill_file) or b""):
        message = "`npx skills` drops it: it finds no frontmatter unless the first line is exactly `---`."
        fix = "Put `---` alone on the lines before and after the frontmatter."
        yield INSTALLER_DROPS_SKILL.finding(message, file=context.skill_file, line=1, fix=fix)
    elif member(context.fields, "metadata", "internal") is True:
        message = "`npx skills` hides it unless it is asked for by name: `metadata.internal` is true."
        fix = "If the skill is meant for everyone, remove that field."
        line = context.line_of("metadata", "internal")
        yield INSTALLER_DROPS_SKILL.finding(message, file=context.skill_file, line=line, fix=fix)
