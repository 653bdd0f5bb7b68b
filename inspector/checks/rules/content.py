"""Checks for content that is allowed, but that misleads a model or that some hosts cannot load."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import unquote

from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rule import FORMAT_SPEC, SKILLS_SPEC, Rule
from inspector.content import invisible, links
from inspector.content.frontmatter import Document, host_parsers, repairs, yaml_1_1
from inspector.model import limits, uris
from inspector.model.evidence.capture import MISPLACED_IN_PLUGIN, Kind
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count, shorten, show_size
from inspector.model.values import ABSENT, FieldPath, Json, same, show_path, show_value, value_at

BROKEN_LINK = Rule(
    "broken-link",
    Severity.WARNING,
    "Broken Markdown link",
    "A model that follows it requests a file that is not in the manifest, which a host must refuse.",
    "Correct the link, or add the file to the skill.",
    f"{SKILLS_SPEC}#relative-references",
)
LINKS_NOT_CHECKED = Rule(
    "links-not-checked",
    Severity.WARNING,
    "Markdown file is too long to check all its links",
    "The part that was not parsed contains what looks like a link to a missing file.",
    "Correct the link, or split the file.",
    f"{SKILLS_SPEC}#relative-references",
    incomplete=True,
    verdict_only=True,
)
YAML_VERSIONS_DISAGREE = Rule(
    "yaml-versions-disagree",
    Severity.WARNING,
    "YAML 1.1 and 1.2 read this frontmatter differently",
    "No specification names a YAML version."
    " A host with the other parser, such as fast-agent, sees a mismatch with the entry and rejects the"
    " skill.",
    "Quote the value.",
    f"{SKILLS_SPEC}#frontmatter-verification",
)
YAML_FEATURE = Rule(
    "yaml-feature",
    Severity.WARNING,
    "Frontmatter uses YAML that some hosts cannot read",
    "It is valid YAML 1.2, but an official SDK or fast-agent rejects or misreads it, and does not load the"
    " skill.",
    "Write each field as `key: value` on one line, or as a `>-` block.",
    f"{FORMAT_SPEC}#frontmatter",
)
DESCRIPTION_CUT = Rule(
    "description-cut",
    Severity.WARNING,
    "Description is cut off at ` #`",
    "YAML reads the rest of the line as a comment, so the model never sees it.",
    "Put the description in quotes.",
    f"{FORMAT_SPEC}#description-field",
)
INVISIBLE_CHARACTERS = Rule(
    "invisible-characters",
    Severity.WARNING,
    "File contains invisible characters",
    "A model reads them but a reviewer cannot see them, so they can hide instructions.",
    "Remove them. The preview shows where they are.",
    f"{SKILLS_SPEC}#security-considerations",
)
STRAY_CHARACTERS = Rule(
    "stray-invisible-characters",
    Severity.NOTE,
    "File contains a few zero-width characters",
    "They are too few to hide text, and usually come from pasting or escape a code fence.",
    "Remove them unless they are deliberate. The preview shows where they are.",
    f"{SKILLS_SPEC}#security-considerations",
)
LFS_POINTER = Rule(
    "lfs-pointer",
    Severity.WARNING,
    "File is a Git LFS pointer",
    "The repository was checked out without Git LFS, so hosts get a short stub instead of the file.",
    "Run `git lfs pull` before you build. In GitHub Actions, set `lfs: true` on actions/checkout.",
    f"{SKILLS_SPEC}#resources",
)
PLUGIN_SKILL_MISPLACED = Rule(
    "plugin-skill-misplaced",
    Severity.WARNING,
    "Plugin skill is in the wrong folder",
    "Clients look only in the direct children of a plugin's `skills` folder. The skill was not checked.",
    "Move the skill to skills/NAME/SKILL.md.",
    "https://github.com/agentplugins/agent-plugins-spec/blob/main/spec/1.0.0.md#71-skills",
)
SKILL_IN_SUBFOLDER = Rule(
    "skill-in-subfolder",
    Severity.NOTE,
    "Skills are in category subfolders",
    "A server may nest skills, but loaders on disk such as Claude Code's look only one level deep.",
    "To also use the skills without a server, move or link each skill directly into the skills folder.",
    f"{FORMAT_SPEC}#directory-structure",
)

# A checkout may have changed the line endings.
_POINTER = re.compile(
    r"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    r"oid sha256:[0-9a-f]{64}\r?\nsize (?P<size>[0-9]{1,18})\s*"
)
# `[text](url)` and `[name]({path})` are placeholders, not real links.
_FILE_LIKE = re.compile(r"[^{}<>$*\[\]…]*(\.[A-Za-z]\w{0,11}|/)|(scripts|references|assets)/[\w/-]+")
_HOST_LIKE = re.compile(r"www\.|[\w.-]+\.(com|org|net|io|dev|gov|edu)(/|$)|[^/]*@")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


def check_files(context: SkillContext) -> Iterator[Finding]:
    for uri, text in context.texts():
        pointer = _POINTER.fullmatch(text)
        if pointer:
            message = f"It is a Git LFS pointer. The real file has {show_size(int(pointer['size']))}."
            yield LFS_POINTER.finding(message, file=uri)
        if not text.isascii():
            yield from _invisible(uri, text)
        if links.is_markdown(context.paths[uri]) and context.knows_all_files:
            yield from _links(context, uri, text)


def _invisible(uri: str, text: str) -> Iterator[Finding]:
    runs = list(invisible.hidden_runs(text))
    if runs:
        worst = max(runs, key=lambda run: len(run[0]))
        rule = STRAY_CHARACTERS if invisible.are_strays(runs) else INVISIBLE_CHARACTERS
        yield rule.finding(
            f"Found in {count(len(runs), 'place')}; {shorten(invisible.describe(worst[0]), 160)}.",
            file=uri,
            line=text.count("\n", 0, worst.start()) + 1,
            parts=[_hidden_part(uri, run[0]) for run in runs],
        )


def _hidden_part(uri: str | None, run: str) -> Part:
    """Return the baseline part for a run of invisible characters. A checksum tells similar runs apart."""
    checksum = hashlib.sha256(ascii(run).encode()).hexdigest()[:12]
    return Part(uri, f"{shorten(invisible.describe(run), 60)} ({checksum})")


def _exists(context: SkillContext, path: str) -> bool:
    """Return whether a link's target is a file or folder of this skill, or belongs to another skill."""
    if path in context.files_and_folders:
        return True
    # An unreadable path may well exist, and `bytes-unavailable` reports it.
    left_out = context.shared.omissions.skip_reason(context.skill, path)
    if left_out and left_out.is_gap:
        return True
    scheme, separator, root = uris.canonical(context.entry.root or "").partition("://")
    uri = scheme + separator + posixpath.normpath(posixpath.join(root, path))
    by_root = context.shared.by_root
    return uri in by_root or any(by_root[up].row_for(uri) for up in uris.ancestors(uri) if up in by_root)


def _links(context: SkillContext, uri: str, text: str) -> Iterator[Finding]:
    path = context.paths[uri]

    def is_broken(link: str) -> bool:
        own = f"{context.entry.root}/"
        if link.startswith(own):
            link = "{baseDir}/" + link.removeprefix(own)
        candidates = links.candidates(link, path)
        if not candidates or _HOST_LIKE.match(link):
            return False
        written = candidates[-1]
        if link.endswith("/"):
            written += "/"
        if not _FILE_LIKE.fullmatch(written):
            return False
        return not any(_exists(context, candidate) for candidate in candidates)

    # Parsing Markdown is slow, and most files have nothing that even looks like a broken link.
    if not any(map(is_broken, set(links.possible_links(text)))):
        return
    first_line = 1
    if uri == context.skill_file and context.document:
        text = context.document.body
        first_line = context.document.body_line
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    end = len(text)
    if end > limits.LINK_CHECK_BYTES:
        end = text.rfind("\n", 0, limits.LINK_CHECK_BYTES) + 1

    seen = set()
    for link, line in links.links(text[:end]):
        target = unquote(link)
        if target not in seen and is_broken(link):
            message = f"The link to {show_value(target, 120)} matches no file in the skill."
            near = context.files.resolve(link, path)
            if near and near[0] != uris.SKILL_FILE:
                message += f" Did you mean `{shorten(near[0], 120)}`?"
            yield BROKEN_LINK.finding(message, file=uri, line=first_line + line, about=target)
        seen.add(target)
    for link in links.possible_links(text[end:]):
        if unquote(link) not in seen and is_broken(link):
            message = (
                f"Links are checked up to the limit of {show_size(limits.LINK_CHECK_BYTES)}."
                f" A later link to {show_value(unquote(link), 120)} may be broken."
            )
            yield LINKS_NOT_CHECKED.finding(message, file=uri)
            return


def check_yaml(context: SkillContext) -> Iterator[Finding]:
    document = context.document
    if document is None or document.fields is None:
        return

    def finding(rule: Rule, path: FieldPath, message: str, fix: str | None = None) -> Finding:
        line = document.line_of(path)
        return rule.finding(message, file=context.skill_file, line=line, fix=fix, about=show_path(path))

    disagreements = list(_version_disagreements(document, context.entry.frontmatter or document.fields))
    for path, message, fix in disagreements:
        yield finding(YAML_VERSIONS_DISAGREE, path, message, fix)
    yield from _host_parser_failures(context, document, bool(disagreements))
    for path, scalar in document.scalars.items():
        # Find invisible characters that are written as YAML escapes. `check_files` finds the literal ones.
        if scalar.style == '"' and document.yaml[scalar.start : scalar.end].isascii():
            runs = [run[0] for run in invisible.hidden_runs(scalar.text)]
            if runs:
                message = f"`{show_path(path)}` contains {shorten(invisible.describe(runs[0]), 160)}."
                parts = tuple(_hidden_part(context.skill_file, run) for run in runs)
                yield replace(finding(INVISIBLE_CHARACTERS, path, message), parts=parts)
    description = document.scalars.get(("description",))
    comment = description and yaml_1_1.comment_after(document, description)
    if description and comment:
        message = f"It ends before {show_value(comment.strip())}, which YAML reads as a comment."
        line = repairs.quoted_line("description", description.text + comment.rstrip())
        yield finding(DESCRIPTION_CUT, ("description",), message, line and f"Put it in quotes: `{line}`")


def _version_disagreements(document: Document, listed: Json) -> Iterator[tuple[FieldPath, str, str]]:
    """Yield the path, message and fix of each value or key that YAML 1.1 reads differently."""
    for path, scalar in document.scalars.items():
        if document.has_tags or scalar.style:
            continue
        value = value_at(document.fields, path)
        old = yaml_1_1.as_yaml_1_1(scalar)
        # If the listed value differs too, `frontmatter-mismatch` says more.
        if not same(old[0], value) and same(value_at(listed, path), value):
            reading = "a date" if len(old) > 1 else show_value(old[0])
            message = f"`{show_path(path)}` is {show_value(value)} in YAML 1.2 and {reading} in YAML 1.1."
            line = repairs.quoted_line(path[-1], scalar.text) if isinstance(path[-1], str) else None
            yield path, message, f"Quote the value: `{line or show_value(scalar.text)}`"
    for path in yaml_1_1.keys_lost_in_1_1(document):
        if not same(value_at(listed, path), ABSENT):
            yield path, f"YAML 1.1 does not read `{show_path(path)}` as a key of that name.", "Quote the key."


def _host_parser_failures(
    context: SkillContext, document: Document, versions_disagree: bool
) -> Iterator[Finding]:
    if document.repeated_key_line:
        return
    matches_listing = same(context.entry.frontmatter, document.fields)
    losses = context.yaml_losses
    if not matches_listing:
        losses = host_parsers.losses(document)
    hosts_by_loss: dict[host_parsers.ParserFailure, list[str]] = {}
    for parser, loss in losses.items():
        # `yaml-versions-disagree` or `frontmatter-mismatch` already reports the misread value.
        if loss.is_misreading and (versions_disagree or not matches_listing):
            continue
        hosts_by_loss.setdefault(loss, []).append(parser.title_in_text)
    for loss, hosts in hosts_by_loss.items():
        yield YAML_FEATURE.finding(
            f"The skill does not load in {' or '.join(hosts)}: {loss.why}.",
            file=context.skill_file,
            line=loss.line,
            fix=loss.fix,
            about=loss.kind,
        )


def check_category_folders(catalog: Catalog) -> Iterator[Finding]:
    origin = catalog.capture.origin
    if origin.kind is not Kind.FOLDER:
        return
    parents = {
        root: uris.segments(root)[:-1]
        for root in catalog.by_root
        if not any(up in catalog.by_root for up in uris.ancestors(root))
    }
    # A repository may keep all its skills in one folder of any name, or in several named `skills`.
    is_one_folder = len(set(map(tuple, parents.values()))) == 1
    nested = [
        root
        for root, path in parents.items()
        if path and path[-1] != "skills"
        if not is_one_folder or "skills" in path or PurePath(origin.address).name == "skills"
    ]
    if nested:
        example = shorten("/".join(uris.segments(nested[0])), 200)
        message = (
            "Loaders on disk such as Claude Code's look only one level deep, so they miss"
            f" {count(len(nested), 'skill')}, starting with {example}. Over MCP, the depth does not matter."
        )
        yield SKILL_IN_SUBFOLDER.finding(message, count=len(nested))


def check_plugin_layout(catalog: Catalog) -> Iterator[Finding]:
    for item in catalog.capture.left_out:
        if item.reason == MISPLACED_IN_PLUGIN:
            message = f"{shorten(item.path, 200)} is not at skills/NAME/SKILL.md, so no client loads it."
            yield PLUGIN_SKILL_MISPLACED.finding(message, about=item.path)
