"""What bites although it is legal."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from urllib.parse import unquote

from inspector.checks.context import Catalog, SkillContext
from inspector.checks.rule import FORMAT_SPEC, SKILLS_SPEC, Rule
from inspector.content import invisible, links
from inspector.content.frontmatter import Document, host_parsers, yaml_1_1
from inspector.model import limits, uris
from inspector.model.evidence.capture import MISPLACED_IN_PLUGIN
from inspector.model.evidence.skipped_files import folders_above
from inspector.model.results.findings import Finding, Part, Severity
from inspector.model.text import count, shorten, show_size
from inspector.model.values import ABSENT, same, show_path, show_value, value_at

BROKEN_LINK = Rule(
    "broken-link",
    Severity.WARNING,
    "A Markdown link leads to a file that the skill lacks",
    "A model that follows it asks for a file outside the manifest, which a host must refuse.",
    "Correct the link, or add the file to the skill.",
    f"{SKILLS_SPEC}#relative-references",
)
LINKS_NOT_CHECKED = Rule(
    "links-not-checked",
    Severity.WARNING,
    "A Markdown file is too long for all its links to be checked",
    "Past the part that is parsed, something looks like a link to a file that the skill lacks.",
    "Correct the link, or split the file.",
    f"{SKILLS_SPEC}#relative-references",
    incomplete=True,
    verdict_only=True,
)
YAML_VERSIONS_DISAGREE = Rule(
    "yaml-versions-disagree",
    Severity.WARNING,
    "YAML 1.1 and 1.2 read a value differently",
    "No spec names a YAML version."
    " A host with the other parser, such as fast-agent, finds that the entry differs, and refuses it.",
    "Quote the value.",
    f"{SKILLS_SPEC}#frontmatter-verification",
)
YAML_FEATURE = Rule(
    "yaml-feature",
    Severity.WARNING,
    "The frontmatter uses YAML that not every parser takes",
    "It is valid YAML 1.2, but an official SDK or fast-agent refuses or misreads it, and loses the skill.",
    "Write each field as `key: value` on one line, or as a `>-` block.",
    f"{FORMAT_SPEC}#frontmatter",
)
DESCRIPTION_CUT = Rule(
    "description-cut",
    Severity.WARNING,
    "The description is cut short by ` #`",
    "YAML takes the rest of the line for a comment, so the model never sees it.",
    "Put the description in quotes.",
    f"{FORMAT_SPEC}#description-field",
)
INVISIBLE_CHARACTERS = Rule(
    "invisible-characters",
    Severity.WARNING,
    "A file holds invisible characters",
    "A model reads them and a reviewer does not, so they can hide instructions.",
    "Remove them. The preview shows where they are.",
    f"{SKILLS_SPEC}#security-considerations",
)
LFS_POINTER = Rule(
    "lfs-pointer",
    Severity.WARNING,
    "A file is a Git LFS pointer",
    "The repository was checked out without Git LFS, so hosts get a short stub in place of the file.",
    "Run `git lfs pull` before you build. In GitHub Actions, set `lfs: true` on actions/checkout.",
    f"{SKILLS_SPEC}#resources",
)
PLUGIN_SKILL_MISPLACED = Rule(
    "plugin-skill-misplaced",
    Severity.WARNING,
    "No client loads a skill of the plugin",
    "Clients look only in the direct children of a plugin's `skills` folder. The skill was not checked.",
    "Move the skill to skills/NAME/SKILL.md.",
    "https://github.com/agentplugins/agent-plugins-spec/blob/main/spec/1.0.0.md#71-skills",
)

# A checkout may have changed the line endings.
_POINTER = re.compile(
    r"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    r"oid sha256:[0-9a-f]{64}\r?\nsize (?P<size>[0-9]{1,18})\s*"
)
# `[text](url)` and `[name]({path})` show what to write; they are not meant to lead anywhere.
_FILE_LIKE = re.compile(r"[^{}<>$*\[\]…]*(\.[A-Za-z]\w{0,11}|/)|(scripts|references|assets)/[\w/-]+")
_HOST_LIKE = re.compile(r"www\.|[\w.-]+\.(com|org|net|io|dev|gov|edu)(/|$)|[^/]*@")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


def _files(context: SkillContext) -> Iterator[Finding]:
    known = _KnownPaths(context)
    for uri, text in context.texts():
        pointer = _POINTER.fullmatch(text)
        if pointer:
            message = f"It is a Git LFS pointer, not the file of {show_size(int(pointer['size']))}."
            yield LFS_POINTER.finding(message, skill=context.skill, file=uri)
        if not text.isascii():
            yield from _invisible(context, uri, text)
        if links.is_markdown(context.paths[uri]) and context.knows_all_files:
            yield from _links(context, uri, text, known)


def _invisible(context: SkillContext, uri: str, text: str) -> Iterator[Finding]:
    runs = list(invisible.hidden_runs(text))
    if runs:
        worst = max(runs, key=lambda run: len(run[0]))
        yield INVISIBLE_CHARACTERS.finding(
            f"Found in {count(len(runs), 'place')}; {shorten(invisible.describe(worst[0]), 160)}.",
            skill=context.skill,
            file=uri,
            line=text.count("\n", 0, worst.start()) + 1,
            parts=[_hidden_part(uri, run[0]) for run in runs],
        )


def _hidden_part(uri: str | None, run: str) -> Part:
    """The checksum tells apart runs whose descriptions read alike."""
    checksum = hashlib.sha256(ascii(run).encode()).hexdigest()[:12]
    return Part(uri, f"{shorten(invisible.describe(run), 60)} ({checksum})")


class _KnownPaths:
    """Where a link may lead: the skill's files and folders, and other skills of the same server."""

    def __init__(self, context: SkillContext) -> None:
        self._context = context

    @cached_property
    def _paths(self) -> set[str]:
        files = set(self._context.paths.values())
        folders = {folder.removesuffix("/") for path in files for folder in folders_above(path)}
        return files | folders | {"."}

    def __contains__(self, path: object) -> bool:
        assert isinstance(path, str)
        if path in self._paths:
            return True
        # What a folder could not read may well be there, and is named by a rule of its own.
        left_out = self._context.shared.omissions.hiding(self._context.skill, path)
        if left_out and left_out.is_gap:
            return True
        scheme, separator, root = uris.canonical(self._context.entry.root or "").partition("://")
        uri = scheme + separator + posixpath.normpath(posixpath.join(root, path))
        by_root = self._context.shared.by_root
        return uri in by_root or any(by_root[up].row_for(uri) for up in uris.ancestors(uri) if up in by_root)


def _links(context: SkillContext, uri: str, text: str, known: _KnownPaths) -> Iterator[Finding]:
    path = context.paths[uri]

    def is_dead(link: str) -> bool:
        own = f"{context.entry.root}/"
        if link.startswith(own):
            link = "{baseDir}/" + link.removeprefix(own)
        meant = links.candidates(link, path)
        if not meant or _HOST_LIKE.match(link):
            return False
        written = meant[-1]
        if link.endswith("/"):
            written += "/"
        if not _FILE_LIKE.fullmatch(written):
            return False
        return not any(candidate in known for candidate in meant)

    # Parsing Markdown is slow, and most files have nothing that even looks like a dead link.
    if not any(map(is_dead, set(links.link_like(text)))):
        return
    first_line = 1
    if uri == context.skill_file and context.document:
        text = context.document.body
        first_line = context.document.body_line
    text = _COMMENT.sub(_its_line_breaks, text)
    parsed, rest = _cut_at_a_line(text, limits.LINK_CHECK_BYTES)

    seen = set()
    for link, line in links.links(parsed):
        target = unquote(link)
        if target not in seen and is_dead(link):
            message = f"The link to {show_value(target, 120)} leads to no file of the skill."
            near = context.files.resolve(link, path)
            if near:
                message += f" It has `{shorten(near[0], 120)}`."
            yield BROKEN_LINK.finding(
                message, skill=context.skill, file=uri, line=first_line + line, about=target
            )
        seen.add(target)
    for link in links.link_like(rest):
        if unquote(link) not in seen and is_dead(link):
            message = (
                f"Links are checked up to the limit of {show_size(limits.LINK_CHECK_BYTES)}."
                f" After that comes {show_value(unquote(link), 120)}, which may be a dead one."
            )
            yield LINKS_NOT_CHECKED.finding(message, skill=context.skill, file=uri)
            return


def _its_line_breaks(comment: re.Match[str]) -> str:
    return "\n" * comment[0].count("\n")


def _cut_at_a_line(text: str, most: int) -> tuple[str, str]:
    end = len(text)
    if end > most:
        end = text.rfind("\n", 0, most) + 1
    return text[:end], text[end:]


def _yaml(context: SkillContext) -> Iterator[Finding]:
    document = context.document
    if document is None or document.fields is None:
        return

    def finding(rule: Rule, message: str, about: str, line: int | None, fix: str | None = None) -> Finding:
        return rule.finding(
            message, skill=context.skill, file=context.skill_file, line=line, fix=fix, about=about
        )

    def disagreements() -> Iterator[Finding]:
        for path, scalar in document.scalars.items():
            value = value_at(document.fields, path)
            old = yaml_1_1.as_yaml_1_1(scalar)
            if scalar.style or same(old[0], value):
                continue
            listed = value_at(context.entry.frontmatter or document.fields, path)
            # Where the listing already differs, that error says more.
            if same(listed, value):
                reading = show_value(old[0])
                if len(old) > 1:
                    reading = "a date"
                message = f"`{show_path(path)}` is {show_value(value)} in YAML 1.2 and {reading} in YAML 1.1."
                fix = f"Quote the value: `{yaml_1_1.portable_spelling(path, scalar)}`"
                yield finding(YAML_VERSIONS_DISAGREE, message, show_path(path), document.line_of(path), fix)

    versions_disagree: list[Finding] = []
    if not document.has_tags:
        versions_disagree.extend(disagreements())
    for path in yaml_1_1.keys_lost_in_1_1(document):
        if not same(value_at(context.entry.frontmatter or document.fields, path), ABSENT):
            message = f"YAML 1.1 does not read `{show_path(path)}` as a key of that name."
            line = document.line_of(path)
            versions_disagree.append(
                finding(YAML_VERSIONS_DISAGREE, message, show_path(path), line, "Quote the key.")
            )
    yield from versions_disagree
    yield from _lost_by_readers(context, document, bool(versions_disagree))
    for path, scalar in document.scalars.items():
        # The file's own characters are checked with the file; these were written as escapes.
        if scalar.style == '"' and document.yaml[scalar.start : scalar.end].isascii():
            runs = [run[0] for run in invisible.hidden_runs(scalar.text)]
            if runs:
                message = f"`{show_path(path)}` holds {shorten(invisible.describe(runs[0]), 160)}."
                found = finding(INVISIBLE_CHARACTERS, message, show_path(path), document.line_of(path))
                yield replace(found, parts=tuple(_hidden_part(context.skill_file, run) for run in runs))
    description = document.scalars.get(("description",))
    comment = description and yaml_1_1.comment_after(document, description)
    if comment:
        message = f"It ends before {show_value(comment.strip())}, which YAML reads as a comment."
        yield finding(DESCRIPTION_CUT, message, "description", document.line_of(("description",)))


def _lost_by_readers(context: SkillContext, document: Document, versions_disagree: bool) -> Iterator[Finding]:
    if document.repeated_key_line:
        return
    is_listed_rightly = same(context.entry.frontmatter, document.fields)
    losses = context.yaml_losses
    if not is_listed_rightly:
        losses = host_parsers.losses(document)
    readers_by_loss: dict[host_parsers.ParserFailure, list[str]] = {}
    for reader, loss in losses.items():
        # Another finding already names that value.
        if loss.is_misreading and (versions_disagree or not is_listed_rightly):
            continue
        readers_by_loss.setdefault(loss, []).append(reader.title_in_text)
    for loss, readers in readers_by_loss.items():
        yield YAML_FEATURE.finding(
            f"The skill does not load in {' or '.join(readers)}: {loss.why}.",
            skill=context.skill,
            file=context.skill_file,
            line=loss.line,
            fix=loss.fix,
            about=loss.kind,
        )


def _misplaced_in_plugin(catalog: Catalog) -> Iterator[Finding]:
    for item in catalog.capture.left_out:
        if item.reason == MISPLACED_IN_PLUGIN:
            message = f"{shorten(item.path, 200)} is not at skills/NAME/SKILL.md, so no client loads it."
            yield PLUGIN_SKILL_MISPLACED.finding(message, about=item.path)


SKILL_CHECKS = (_files, _yaml)
SERVER_CHECKS = (_misplaced_in_plugin,)
