"""The shape of an entry, its URIs and its limits. None of this needs a read."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from inspector.checks import schema
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.schema import SchemaFault
from inspector.model import uris
from inspector.model.evidence.capture import Kind
from inspector.model.evidence.entry import ManifestRow
from inspector.model.limits import MIB
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count, shorten
from inspector.model.values import show_value, string

MOST_FILES = 512
MOST_BYTES = 16 * MIB

ENTRY_MALFORMED = Rule(
    "entry-malformed",
    Severity.ERROR,
    "An entry does not have the required shape",
    "Hosts must not load such an entry, and some drop the whole listing with it.",
    'Send {uri, frontmatter, resources}, where resources is an array of {uri, digest, size} or "dynamic".',
    f"{SKILLS_SPEC}#skill-entries",
)
SKILL_URI_INVALID = Rule(
    "skill-uri-invalid",
    Severity.ERROR,
    "A skill's URI is not that of a SKILL.md",
    "Hosts take the skill's root and name from the URI.",
    "Use the form skill://<prefix>/<name>/SKILL.md, with no query, fragment, empty or dot segment.",
    f"{SKILLS_SPEC}#resource-mapping",
)
NAME_MISMATCH = Rule(
    "name-mismatch",
    Severity.ERROR,
    "A skill's name is not that of its directory",
    "The name must be recoverable from the URI alone, and hosts refuse a skill where the two differ.",
    "Rename the directory, or change `name` in the frontmatter.",
    f"{SKILLS_SPEC}#resource-mapping",
)
OTHER_SCHEME = Rule(
    "other-scheme",
    Severity.NOTE,
    "Skills are served under a scheme other than skill://",
    "Any scheme is legal, and skill:// is the recommended one.",
    "Nothing, if the scheme is native to your server.",
    f"{SKILLS_SPEC}#resource-mapping",
)
DIGEST_MALFORMED = Rule(
    "digest-malformed",
    Severity.ERROR,
    "A digest is missing or not in the required form",
    "Hosts compare digests as strings, or refuse the entry outright.",
    "Write `sha256:` and 64 lower-case hex digits.",
    f"{SKILLS_SPEC}#integrity-and-verification",
)
SIZE_MALFORMED = Rule(
    "size-malformed",
    Severity.ERROR,
    "A size is missing or not a whole number",
    "Hosts check limits by the sizes before they read, and refuse an entry without them.",
    "Give each row a `size`: the number of the file's bytes, as a JSON integer.",
    f"{SKILLS_SPEC}#resources",
)
SKILL_FILE_UNLISTED = Rule(
    "skill-file-unlisted",
    Severity.ERROR,
    "The manifest lacks the SKILL.md",
    "Without its row, the one file that every host reads cannot be verified.",
    "Add a row whose URI is the entry's own, in the same spelling.",
    f"{SKILLS_SPEC}#resources",
)
FILE_LISTED_TWICE = Rule(
    "file-listed-twice",
    Severity.ERROR,
    "The manifest lists a file more than once",
    "Each file must be listed exactly once; hosts refuse the entry otherwise.",
    "Keep one row for each file.",
    f"{SKILLS_SPEC}#resources",
)
FILE_OUTSIDE_SKILL = Rule(
    "file-outside-skill",
    Severity.ERROR,
    "The manifest lists something that is not a file inside the skill",
    "A host that saves the skill could be led to write elsewhere, so hosts refuse the entry.",
    "List only files below the skill's directory, with no `..`, empty segment or trailing slash.",
    f"{SKILLS_SPEC}#resources",
)
SKILL_TOO_LARGE = Rule(
    "skill-too-large",
    Severity.WARNING,
    "A skill has over 512 files or over 16 MiB",
    "Hosts must accept skills up to these limits, and may refuse larger ones.",
    "Split the skill, or move large assets out of it.",
    f"{SKILLS_SPEC}#limits",
)
DYNAMIC_SKILL = Rule(
    "dynamic-skill",
    Severity.WARNING,
    "A dynamic skill cannot be verified",
    "It is legal, but an approval cannot be bound to its content, and several hosts refuse it.",
    "List files and digests if you can, and move what changes into a tool or a resource.",
    f"{SKILLS_SPEC}#resources",
)
DUPLICATE_NAME = Rule(
    "duplicate-name",
    Severity.WARNING,
    "Two skills share a name",
    "Hosts must tell them apart by URI, but users and models pick skills by name.",
    "Rename one of them.",
    f"{SKILLS_SPEC}#names",
)

_ROW_RULES: dict[str | int, Rule] = {"digest": DIGEST_MALFORMED, "size": SIZE_MALFORMED}


def _shape(context: SkillContext) -> Iterator[Finding]:
    if not context.entry_is_the_servers:
        return
    raw = context.entry.raw
    in_rows: dict[Rule, list[SchemaFault]] = defaultdict(list)
    for fault in schema.ENTRY.faults(raw):
        if len(fault.path) <= 1:
            yield ENTRY_MALFORMED.finding(
                f"In the entry, {fault}.",
                skill=context.skill,
                parts=[Part(None, ".".join(map(str, fault.path)))],
            )
        # The rules of the skill format judge the frontmatter's fields.
        elif fault.path[0] == "resources":
            rule = _ROW_RULES.get(fault.path[-1], ENTRY_MALFORMED)
            if rule is ENTRY_MALFORMED or string(raw["resources"][fault.path[1]], "uri"):
                in_rows[rule].append(fault)
    for rule, faults in in_rows.items():
        message = f"In the entry, {faults[0]}."
        if len(faults) > 1:
            message += f" The same goes for {count(len(faults) - 1, 'more row')}."
        parts = [Part(string(raw["resources"][fault.path[1]], "uri") or None) for fault in faults]
        yield rule.finding(message, skill=context.skill, file=parts[0].file, count=len(faults), parts=parts)


def _uri(context: SkillContext) -> Iterator[Finding]:
    uri = context.entry.uri
    if uri is None:
        return
    if not uris.is_skill_uri(uri):
        message = f"{show_value(uri, 200)} does not have the form <scheme>://…/<name>/SKILL.md."
        if not uris.has_valid_authority(uri):
            message = (
                f"In {show_value(uri, 200)}, the part after // does not parse as an authority,"
                " which has no space or bracket, and only digits after a colon."
            )
        yield SKILL_URI_INVALID.finding(message, skill=context.skill)
        return
    path = uris.segments(uri)
    name = string(context.entry.frontmatter or context.fields, "name")
    if name and name != path[-2]:
        message = f"The skill is named {show_value(name)}, but its directory is {show_value(path[-2])}."
        yield NAME_MISMATCH.finding(
            message, skill=context.skill, file=context.skill_file, line=context.line_of("name")
        )


def _manifest(context: SkillContext) -> Iterator[Finding]:
    entry = context.entry
    if not context.entry_is_the_servers:
        return

    def once(rule: Rule, rows: list[ManifestRow], message: str) -> Finding:
        if len(rows) > 1:
            message += f" The same goes for {count(len(rows) - 1, 'more row')}."
        parts = [Part(row.uri) for row in rows]
        return rule.finding(message, skill=context.skill, file=rows[0].uri, count=len(rows), parts=parts)

    if len(entry.rows) > len({uris.canonical(row.uri) for row in entry.rows}):
        times = Counter(uris.canonical(row.uri) for row in entry.rows)
        repeated = {uris.canonical(row.uri): row for row in entry.rows if times[uris.canonical(row.uri)] > 1}
        yield once(FILE_LISTED_TWICE, list(repeated.values()), "The file has more than one row.")
    if entry.uri and entry.root:
        outside = [
            row for row in entry.rows if row.uri != entry.uri and not uris.relative_path(entry.root, row.uri)
        ]
        if outside:
            yield once(FILE_OUTSIDE_SKILL, outside, f"It is not a file below {shorten(entry.root, 200)}.")
        if isinstance(entry.raw.get("resources"), list) and all(row.uri != entry.uri for row in entry.rows):
            message = "No row has the URI of the entry."
            yield SKILL_FILE_UNLISTED.finding(message, skill=context.skill, file=context.skill_file)


def _limits(context: SkillContext) -> Iterator[Finding]:
    rows = context.entry.rows
    if context.entry.dynamic:
        message = 'Its resources are "dynamic", so there are no digests to hold its files to.'
        yield DYNAMIC_SKILL.finding(message, skill=context.skill)
    if len(rows) > MOST_FILES:
        yield SKILL_TOO_LARGE.finding(
            f"It has {len(rows):,} files; the limit is {MOST_FILES}.", skill=context.skill, about="files"
        )
    size = sum(row.size or 0 for row in rows)
    if size > MOST_BYTES:
        message = f"Its files add up to {size:,} bytes; the limit is {MOST_BYTES:,}."
        yield SKILL_TOO_LARGE.finding(message, skill=context.skill, about="bytes")


def _names(catalog: Catalog) -> Iterator[Finding]:
    by_name = defaultdict(list)
    for skill in catalog.by_root.values():
        by_name[skill.entry.name].append(skill)
    for name, (first, *others) in by_name.items():
        for skill in others:
            yield DUPLICATE_NAME.finding(f"{first.key} is also named {show_value(name)}.", skill=skill)


def _schemes(catalog: Catalog) -> Iterator[Finding]:
    others = [root for root in catalog.by_root if "://" in root and not root.startswith("skill://")]
    if others and catalog.capture.origin.kind is not Kind.FOLDER:
        message = (
            f"Another scheme is used by {count(len(others), 'skill')}, such as {shorten(others[0], 200)}."
        )
        yield OTHER_SCHEME.finding(message, count=len(others))


SKILL_CHECKS = (_shape, _uri, _manifest, _limits)
SERVER_CHECKS = (_names, _schemes)
