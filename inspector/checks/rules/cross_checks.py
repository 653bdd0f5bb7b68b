"""Checks the listing against skills/get, directory reads, resources/list and the instructions."""

import re
from collections.abc import Iterator

from inspector.checks.causes.drift.frontmatter import explain_description
from inspector.checks.context import Catalog, SkillContext
from inspector.checks.mismatch_identity import fingerprint
from inspector.checks.rule import FORMAT_SPEC, SKILLS_SPEC, Rule
from inspector.model import uris
from inspector.model.evidence.capture import DIRECTORY_TYPE, Found, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Reply
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count, shorten
from inspector.model.values import Json, differences, items, member, show_path, show_value, string

GET_FAILED = Rule(
    "get-failed",
    Severity.ERROR,
    "skills/get fails for a listed skill",
    "Hosts use it to refresh an entry and to load a skill by its URI.",
    "Make skills/get return every skill, at exactly the listed URI.",
    f"{SKILLS_SPEC}#getting-a-skill",
)
GET_DIFFERS = Rule(
    "get-differs",
    Severity.ERROR,
    "skills/get does not match skills/list",
    "A host that refreshes the entry sees a changed skill, and revokes the user's approval.",
    "Build both replies from the same data. If the server was being deployed, verify again.",
    f"{SKILLS_SPEC}#getting-a-skill",
)
DIRECTORY_READ_FAILED = Rule(
    "directory-read-failed",
    Severity.ERROR,
    "resources/directory/read fails for a skill's directory",
    "A server that declares `directoryRead` must support it for each skill's root and every folder in it.",
    "Accept the directory's URI without a trailing slash, and leave `nextCursor` out on the last page.",
    f"{SKILLS_SPEC}#reading-directories",
)
DIRECTORY_CHILD_INVALID = Rule(
    "directory-child-invalid",
    Severity.ERROR,
    "resources/directory/read returned an invalid item",
    "Clients reject such a result, or recurse forever.",
    "Return only direct children, each with `uri` and `name`."
    " Folders have the type inode/directory and no trailing slash.",
    f"{SKILLS_SPEC}#reading-directories",
)
DIRECTORY_LACKS_FILE = Rule(
    "directory-lacks-file",
    Severity.ERROR,
    "File is in the manifest but not in resources/directory/read",
    "A directory read must include every direct child. A host treats a missing one as no longer served.",
    "Build the manifest and the directory reads from the same list of files.",
    f"{SKILLS_SPEC}#directory-reads-and-the-held-entry",
)
NESTED_FILE_UNLISTED = Rule(
    "nested-file-unlisted",
    Severity.ERROR,
    "Nested skill's files are missing from its parent's manifest",
    "A nested skill's files are supporting files of the enclosing skill too.",
    "List them in both manifests.",
    f"{SKILLS_SPEC}#nested-skills",
)
RESOURCE_UNLISTED = Rule(
    "resource-unlisted",
    Severity.WARNING,
    "File is in resources/list but not in the manifest",
    "It has no digest, so it was not verified. A host that loads the skill refuses to read it.",
    "Add the file to the manifest, or remove it from resources/list.",
    f"{SKILLS_SPEC}#resources",
)
DESCRIPTION_MISREAD = Rule(
    "description-misread",
    Severity.WARNING,
    "Description in resources/list is a misreading of SKILL.md",
    "Without skills/list, a model chooses a skill by the description of its resource.",
    "Read SKILL.md as UTF-8, and parse its frontmatter with a YAML parser.",
    f"{FORMAT_SPEC}#description-field",
)
MENTIONED_SKILL_MISSING = Rule(
    "mentioned-skill-missing",
    Severity.WARNING,
    "Server instructions mention a skill that does not exist",
    "The model is sent to a skill that the host cannot load.",
    "Correct the URI in the instructions, or make skills/get return that skill.",
    f"{SKILLS_SPEC}#pointer-from-server-instructions",
)
MENTIONED_SKILL_UNLISTED = Rule(
    "mentioned-skill-unlisted",
    Severity.NOTE,
    "Server instructions mention a skill that is not in skills/list",
    "This is allowed, but a host that uses only skills/list will not offer the skill.",
    "List the skill, unless it should be found only through the instructions.",
    f"{SKILLS_SPEC}#pointer-from-server-instructions",
)

_NOT_A_FILE = re.compile(r"[?#]|/$")


def _refusals(rule: Rule, asked: list[tuple[Skill, Reply]]) -> Iterator[Finding]:
    """Yield a finding for each refused request, or a single one if all were refused."""
    refused = [
        (skill, reply)
        for skill, reply in asked
        if reply.failure and reply.failure.answered and reply.error_code != METHOD_NOT_FOUND
    ]
    if len(refused) == len(asked) > 1:
        reply = refused[0][1]
        message = f"All {len(refused):,} requests for {reply.method} failed: {reply.failure}"
        yield rule.finding(message, count=len(refused), reply=reply)
        return
    for skill, reply in refused:
        message = f"{reply.method} for {shorten(reply.params['uri'], 200)} failed: {reply.failure}"
        yield rule.finding(message, skill=skill, reply=reply)


def check_refusals(catalog: Catalog) -> Iterator[Finding]:
    skills = catalog.capture.skills
    yield from _refusals(GET_FAILED, [(skill, skill.fresh) for skill in skills if skill.fresh])
    yield from _refusals(
        DIRECTORY_READ_FAILED, [(skill, page) for skill in skills for page in skill.directories]
    )


def _comparable(entry: Entry) -> Json:
    """Return the entry in a form for comparing, which ignores `_meta` and the order of files.

    Do not rename its keys, since they appear in baselines.
    """
    resources: Json = {row.uri: {"digest": row.digest, "size": row.size} for row in entry.rows}
    if entry.dynamic:
        resources = "dynamic"
    return {
        "uri": entry.uri,
        "frontmatter": entry.frontmatter,
        "resources": resources,
        "number of rows": len(items(entry.raw, "resources")),
    }


def check_get(context: SkillContext) -> Iterator[Finding]:
    if context.fresh is None or context.fresh is context.entry:
        return
    found = list(differences(_comparable(context.entry), _comparable(context.fresh)))
    if found:
        first = found[0]
        message = (
            f"`{shorten(show_path(first.path), 120)}` is {show_value(first.left, 40)} in the listing"
            f" and {show_value(first.right, 40)} in skills/get ({count(len(found), 'difference')})."
        )
        values: dict[str, list[Json]] = {}
        for each in sorted(found, key=lambda each: show_path(each.path)):
            values.setdefault(show_path(each.path[:2]), []).extend([list(each.path), each.left, each.right])
        secrets = context.capture.secrets
        parts = [Part(None, field, fingerprint(secrets, *sides)) for field, sides in values.items()]
        yield GET_DIFFERS.finding(message, reply=context.skill.fresh, parts=parts)


def _child_problem(child: Json, folder: str, known_folders: set[str]) -> str | None:
    uri = string(child, "uri")
    if uri is None or string(child, "name") is None:
        return f"{show_value(child)} is missing `uri` or `name`"
    path = uris.relative_path(folder, uri)
    if path is None or "/" in path:
        return f"{shorten(uri, 200)} is not a direct child of {shorten(folder, 200)}"
    if uris.canonical(uri) in known_folders and child.get("mimeType") != DIRECTORY_TYPE:
        return f"the folder {shorten(uri, 200)} does not have the type {DIRECTORY_TYPE}"
    return None


def check_directories(context: SkillContext) -> Iterator[Finding]:
    skill = context.skill
    if not skill.directories:
        return
    if skill.walk_failure and skill.walk_failure.answered:
        yield DIRECTORY_READ_FAILED.finding(skill.walk_failure.message, reply=skill.directories[-1])

    folders = skill.entry.folders()
    children = [(page, child) for page in skill.directories for child in items(page.result, "resources")]
    problems = []
    for page, child in children:
        problem = _child_problem(child, page.params["uri"], folders)
        if problem:
            problems.append((page, problem))
    if problems:
        page, problem = problems[0]
        yield DIRECTORY_CHILD_INVALID.finding(f"In a result, {problem}.", count=len(problems), reply=page)

    if not skill.has_complete_walk or problems:
        return
    shown = {uris.canonical(child["uri"]) for _, child in children}
    for uri, path in context.paths.items():
        read = skill.reads.get(uri)
        # A file that cannot be read, is outside the skill, or is gone from skills/get has its own finding.
        if uris.canonical(uri) in shown or not (read and read.digest) or path == uri:
            continue
        if context.fresh is None or context.fresh.dynamic or context.fresh_row(uri):
            message = "The file can be read, but no directory read lists it."
            yield DIRECTORY_LACKS_FILE.finding(message, file=uri, reply=skill.directories[0])


def check_nested_skills(context: SkillContext) -> Iterator[Finding]:
    nested = context.shared.nested.get(uris.canonical(context.entry.root or ""))
    if not nested or not context.entry.rows or not context.is_entry_from_server:
        return
    # Files that a directory read showed are in `paths`, and `file-unlisted` reports them.
    known = {uris.canonical(uri) for uri in context.paths}
    for inner in nested:
        wanted = dict.fromkeys([inner.uri or "", *(row.uri for row in inner.rows)])
        missing = [uri for uri in wanted if uris.canonical(uri) not in known]
        if missing:
            files = count(len(missing), "file")
            message = (
                f"The manifest is missing {files} of a nested skill, such as {shorten(missing[0], 200)}."
            )
            yield NESTED_FILE_UNLISTED.finding(message, count=len(missing), parts=map(Part, missing))


def _resources_by_skill(catalog: Catalog) -> dict[str, dict[str, Reply]]:
    """Group the files in resources/list by their skill's root, each with its page."""
    by_root: dict[str, dict[str, Reply]] = {}
    for page, uri, resource in catalog.resources:
        if resource.get("mimeType") != DIRECTORY_TYPE and not _NOT_A_FILE.search(uri):
            root = next((up for up in uris.ancestors(uri) if up in catalog.by_root), None)
            if root:
                by_root.setdefault(root, {})[uri] = page
    return by_root


def check_unlisted_resources(catalog: Catalog) -> Iterator[Finding]:
    for root, pages in _resources_by_skill(catalog).items():
        skill = catalog.by_root[root]
        unlisted = [uri for uri in pages if skill.entry.row_for(uri) is None]
        if not unlisted or not skill.entry.rows or catalog.capture.lists_only_skill_files:
            continue
        # `file-unlisted` reports what a directory read showed. FastMCP's `_manifest` is not a skill file.
        known = {*map(uris.canonical, skill.file_uris()), *skill.entry.folders(), f"{root}/_manifest"}
        for uri in unlisted:
            if uris.canonical(uri) not in known:
                message = f"resources/list has {shorten(uri, 200)}, but the manifest does not."
                yield RESOURCE_UNLISTED.finding(
                    message, skill=skill, reply=pages[uri], about=skill.entry.path_of(uri)
                )


def check_resource_descriptions(catalog: Catalog) -> Iterator[Finding]:
    if not catalog.capture.draft:
        return
    described = {uri: (page, string(item, "description")) for page, uri, item in catalog.resources}
    for skill in catalog.capture.selected_skills():
        context = SkillContext(skill, catalog)
        row = skill.entry.row_for(context.skill_file or "")
        page, listed = described.get(string(row.raw, "resource") or row.uri if row else "", (None, None))
        if listed is None or context.document is None:
            continue
        if cause := explain_description(listed, context.document):
            yield DESCRIPTION_MISREAD.finding(
                f"`description` is {show_value(listed)} in resources/list"
                f" and {show_value(member(context.fields, 'description'))} in SKILL.md.",
                skill=skill,
                file=context.skill_file,
                line=context.line_of("description"),
                cause=cause,
                reply=page,
            )


def check_instructions(catalog: Catalog) -> Iterator[Finding]:
    for lookup in catalog.capture.lookups:
        reply = lookup.reply
        failure = reply.failure
        is_refusal = failure is None or (failure.answered and failure.code != METHOD_NOT_FOUND)
        if lookup.wanted_by is Found.INSTRUCTIONS and is_refusal:
            message = f"skills/get for {reply.params['uri']} returned {failure or 'no entry for it'}"
            yield MENTIONED_SKILL_MISSING.finding(message, reply=reply, about=reply.params["uri"])
    for skill in catalog.capture.skills:
        if skill.found is Found.INSTRUCTIONS:
            yield MENTIONED_SKILL_UNLISTED.finding(
                "skills/get returns this skill, but skills/list does not.", skill=skill
            )
