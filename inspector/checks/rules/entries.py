"""Checks an entry's structure, URIs and size. None of this needs a file to be read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from inspector.checks.causes.wrong_shape import explain_fault
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.rules.skill_format import is_valid_name
from inspector.checks.schema import ENTRY, SchemaFault
from inspector.content.frontmatter import repairs
from inspector.model import uris
from inspector.model.evidence.capture import Kind
from inspector.model.limits import MIB
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count, shorten
from inspector.model.values import show_value, string

MOST_FILES = 512
MOST_BYTES = 16 * MIB

ENTRY_MALFORMED = Rule(
    "entry-malformed",
    Severity.ERROR,
    "Skill entry is malformed",
    "Hosts must not load such an entry, and some drop the whole listing with it.",
    'Send {uri, frontmatter, resources}, where resources is an array of {uri, digest, size} or "dynamic".',
    f"{SKILLS_SPEC}#skill-entries",
)
SKILL_URI_INVALID = Rule(
    "skill-uri-invalid",
    Severity.ERROR,
    "Skill URI is invalid",
    "Hosts get the skill's directory and name from the URI of its SKILL.md.",
    "Use the form skill://<prefix>/<name>/SKILL.md, with no query, fragment, empty or dot segment.",
    f"{SKILLS_SPEC}#resource-mapping",
)
NAME_MISMATCH = Rule(
    "name-mismatch",
    Severity.ERROR,
    "Skill name does not match its directory",
    "Hosts must be able to get the name from the URI alone, and reject a skill if the two differ.",
    "Rename the directory, or change `name` in the frontmatter.",
    f"{SKILLS_SPEC}#resource-mapping",
)
OTHER_SCHEME = Rule(
    "other-scheme",
    Severity.NOTE,
    "Skill URIs do not use skill://",
    "Any scheme is allowed, but skill:// is recommended.",
    "No change is needed if the scheme is native to your server.",
    f"{SKILLS_SPEC}#resource-mapping",
)
DIGEST_MALFORMED = Rule(
    "digest-malformed",
    Severity.ERROR,
    "File digest is missing or malformed",
    "Hosts compare digests as strings, or reject the whole entry.",
    "Write `sha256:` and 64 lower-case hex digits.",
    f"{SKILLS_SPEC}#integrity-and-verification",
)
SIZE_MALFORMED = Rule(
    "size-malformed",
    Severity.ERROR,
    "File size is missing or not a whole number",
    "Hosts use the sizes to check their limits before they read, and reject an entry without them.",
    "Set each file's `size` to its length in bytes, as a JSON integer.",
    f"{SKILLS_SPEC}#resources",
)
SKILL_FILE_UNLISTED = Rule(
    "skill-file-unlisted",
    Severity.ERROR,
    "SKILL.md is missing from the manifest",
    "Every host reads SKILL.md, and cannot verify it without a digest.",
    "Add SKILL.md to `resources`, with exactly the same URI as the entry.",
    f"{SKILLS_SPEC}#resources",
)
FILE_LISTED_TWICE = Rule(
    "file-listed-twice",
    Severity.ERROR,
    "File is listed more than once in the manifest",
    "Each file must be listed exactly once, or hosts reject the entry.",
    "Remove the duplicates from `resources`.",
    f"{SKILLS_SPEC}#resources",
)
FILE_OUTSIDE_SKILL = Rule(
    "file-outside-skill",
    Severity.ERROR,
    "Listed URI is not a file in the skill's directory",
    "A host that saves the skill could be made to write outside its directory, so hosts reject the entry.",
    "List only files below the skill's directory, with no `..`, empty segment or trailing slash.",
    f"{SKILLS_SPEC}#resources",
)
SKILL_TOO_LARGE = Rule(
    "skill-too-large",
    Severity.WARNING,
    "Skill has over 512 files or over 16 MiB",
    "Hosts must accept skills up to these limits, and may reject larger ones.",
    "Split the skill, or move large assets out of it.",
    f"{SKILLS_SPEC}#limits",
)
DYNAMIC_SKILL = Rule(
    "dynamic-skill",
    Severity.WARNING,
    "Dynamic skill has no digests to verify",
    "This is allowed, but a user's approval cannot be tied to its content, and several hosts reject it.",
    "List the files with digests if you can, and move changing content into a tool or a resource.",
    f"{SKILLS_SPEC}#resources",
)
DUPLICATE_NAME = Rule(
    "duplicate-name",
    Severity.WARNING,
    "Two skills have the same name",
    "Hosts must distinguish them by URI, but users and models pick skills by name."
    " Identical copies are not reported.",
    "Rename one of them.",
    f"{SKILLS_SPEC}#names",
)
DUPLICATE_NAME_IN_FOLDER = Rule(
    "duplicate-name-in-folder",
    Severity.NOTE,
    "Two skills in a folder have the same name",
    "Separate plugins often reuse a name. From one server, some hosts would load only one of the skills.",
    "If one server is to serve both, rename one of them.",
    f"{SKILLS_SPEC}#names",
)

_ROW_RULES: dict[str | int, Rule] = {"digest": DIGEST_MALFORMED, "size": SIZE_MALFORMED}


def check_entry_schema(context: SkillContext) -> Iterator[Finding]:
    if not context.is_entry_from_server:
        return
    raw = context.entry.raw
    in_rows: dict[Rule, list[SchemaFault]] = defaultdict(list)
    for fault in context.entry_faults:
        if len(fault.path) <= 1:
            yield ENTRY_MALFORMED.finding(
                f"In the entry, {fault}.",
                cause=explain_fault(ENTRY, raw, fault),
                parts=[Part(None, ".".join(map(str, fault.path)))],
            )
        # skill_format.py checks the frontmatter's fields.
        elif fault.path[0] == "resources":
            rule = _ROW_RULES.get(fault.path[-1], ENTRY_MALFORMED)
            if rule is ENTRY_MALFORMED or string(raw["resources"][fault.path[1]], "uri"):
                in_rows[rule].append(fault)
    for rule, faults in in_rows.items():
        files = [string(raw["resources"][fault.path[1]], "uri") or None for fault in faults]
        finding = rule.finding_for_files(f"In the entry, {faults[0]}.", files)
        cause = explain_fault(ENTRY, raw, faults[0])
        yield replace(finding, cause=cause, fix=cause.fix) if cause else finding


def check_skill_uri(context: SkillContext) -> Iterator[Finding]:
    uri = context.entry.uri
    if uri is None:
        return
    if not uris.is_skill_uri(uri):
        message = f"{show_value(uri, 200)} does not have the form <scheme>://…/<name>/SKILL.md."
        if not uris.has_valid_authority(uri):
            message = (
                f"In {show_value(uri, 200)}, the part after // is not a valid authority."
                " It cannot contain spaces or brackets, and only digits may follow a colon."
            )
        meant = re.sub(r"(?i)(/skill\.md)?/?$", "", uri) + f"/{uris.SKILL_FILE}"
        fix = None
        if uris.is_skill_uri(meant) and uris.segments(meant)[-2] == context.entry.name:
            fix = f"List the URI of its SKILL.md, in this letter case: `{shorten(meant, 200)}`."
        yield SKILL_URI_INVALID.finding(message, fix=fix)
        return
    path = uris.segments(uri)
    name = string(context.entry.frontmatter or context.fields, "name")
    if name and name != path[-2]:
        message = f"The skill is named {show_value(name)}, but its directory is {show_value(path[-2])}."
        fix = None
        if string(context.fields, "name") == path[-2]:
            fix = "List the `name` that SKILL.md has."
        elif is_valid_name(path[-2]):
            fix = f"Write `{repairs.string_line('name', path[-2])}`."
            if is_valid_name(name):
                fix += f" Or rename the directory to `{name}`."
        elif is_valid_name(name):
            fix = f"Rename the directory to `{name}`."
        yield NAME_MISMATCH.finding(message, file=context.skill_file, line=context.line_of("name"), fix=fix)


def check_manifest(context: SkillContext) -> Iterator[Finding]:
    entry = context.entry
    if not context.is_entry_from_server:
        return
    last = {uris.canonical(row.uri): row.uri for row in entry.rows}
    if len(last) < len(entry.rows):
        times = Counter(uris.canonical(row.uri) for row in entry.rows)
        repeated = [uri for canonical, uri in last.items() if times[canonical] > 1]
        yield FILE_LISTED_TWICE.finding_for_files("`resources` repeats this file.", repeated)
    if entry.uri and entry.root:
        others = [row.uri for row in entry.rows if row.uri != entry.uri]
        outside = [uri for uri in others if not uris.relative_path(entry.root, uri)]
        if outside:
            message = f"It is not a file below {shorten(entry.root, 200)}."
            finding = FILE_OUTSIDE_SKILL.finding_for_files(message, outside)
            if path := uris.intended_path(entry.root, outside[0]):
                uri = f"{entry.root}/{quote(path, errors='replace')}"
                finding = replace(finding, fix=f"Give each file its full URI in the skill, as in `{uri}`.")
            yield finding
        if isinstance(entry.raw.get("resources"), list) and len(others) == len(entry.rows):
            message = "No item in `resources` has the entry's URI."
            yield SKILL_FILE_UNLISTED.finding(message, file=context.skill_file)


def check_size_limits(context: SkillContext) -> Iterator[Finding]:
    rows = context.entry.rows
    if context.entry.dynamic:
        message = 'Its resources are "dynamic", so its files have no digests to check.'
        yield DYNAMIC_SKILL.finding(message)
    if len(rows) > MOST_FILES:
        yield SKILL_TOO_LARGE.finding(
            f"It has {len(rows):,} files; the limit is {MOST_FILES}.", about="files"
        )
    size = sum(row.size or 0 for row in rows)
    if size > MOST_BYTES:
        message = f"Its files add up to {size:,} bytes; the limit is {MOST_BYTES:,}."
        yield SKILL_TOO_LARGE.finding(message, about="bytes")


def check_duplicate_names(catalog: Catalog) -> Iterator[Finding]:
    rule = DUPLICATE_NAME_IN_FOLDER if catalog.capture.origin.kind is Kind.FOLDER else DUPLICATE_NAME
    by_name = defaultdict(list)
    for skill in catalog.by_root.values():
        by_name[skill.entry.name].append(skill)
    for name, (first, *others) in by_name.items():
        for skill in others:
            # Plugins often ship copies of one skill, and then it does not matter which one is picked.
            if not skill.entry.is_copy_of(first.entry):
                yield rule.finding(f"{first.key} is also named {show_value(name)}.", skill=skill)


def check_schemes(catalog: Catalog) -> Iterator[Finding]:
    others = [root for root in catalog.by_root if "://" in root and not root.startswith("skill://")]
    if others and catalog.capture.origin.kind is not Kind.FOLDER:
        message = f"{shorten(others[0], 200)} uses another scheme ({count(len(others), 'skill')} in all)."
        yield OTHER_SCHEME.finding(message, count=len(others))
