"""Resolves each path in one Markdown file of a skill against the manifests.

Half of the file names that skills mention belong to the user's project, so a path that matches nothing is
reported only if it looks like the skill's own.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from inspector.checks.context import SkillContext
from inspector.content import links
from inspector.content.mentions import Match, Mention, written_paths
from inspector.content.surroundings import Surroundings
from inspector.model import uris
from inspector.model.text import shorten

_MOST_PER_FILE = 500
# Most projects have files with these names, so a skill may mean the user's file and not its own.
_COMMON_NAME = re.compile(
    r"(__init__|agents|app|changelog|claude|config|contributing|index|install|license|main|package|pyproject|readme"
    r"|requirements|settings|setup|skill|tsconfig|utils)(\.|$)",
    re.IGNORECASE,
)
_USUAL_FOLDERS = frozenset(("assets", "reference", "references", "script", "scripts"))
_SKILL_FOLDERS = _USUAL_FOLDERS | {"examples", "resources", "rules", "templates", "workflows"}
# The start of a path to where a host has installed this skill, a plugin, or all skills.
_INSTALLED = re.compile(
    r"(?P<own>\$\{?\w*SKILL_(?:DIR|ROOT|PATH)\}?/|\{baseDir\}/)|(?P<plugin>\$\{?\w*PLUGIN_ROOT\}?/)"
    r"|(?:.*/)?skills/(?=[\w.-]+/)"
)
_FILE = re.compile(r"[\w./-]*\w\.[a-z][a-z0-9]{0,5}")
_PLACEHOLDER = re.compile(
    r"\b(foo|bar|x+|my|your|some|file|name|filename|path|topic)\b|_name\b|[a-z_-]N\b|\.\.\."
)
# Words which show that a file is an example, an output or the user's.
_NOT_EXPECTED = re.compile(
    r"\b(e\.g|examples?\W*:|for example|such as|like|creat(e|es|ed|ing)|generate[sd]?|writ(e|es|ten)"
    r"|save[sd]?|add|move|output|mkdir|touch|your|user's|project's|repo|repository|upstream|exists?|present"
    r"|no|not|todo)\b"
    r"|(?<![\w-])(>|-o|if|whether|` to)[\s`]*$",
    re.IGNORECASE,
)
_OF_ANOTHER_SKILL = re.compile(r"[`*]['\u2019]s\b|[`*)] skill\b|\bthat skill|\w's `reference")
_READ = re.compile(r"\b(see|read|load|consult|follow|refer to)\W{0,5}$", re.IGNORECASE)
_INTERPRETER = re.compile(
    r"(?<![\w.-])(python3?|bash|sh|node|bun|tsx|ts-node|ruby|pwsh|(uv|bun|deno) run) +(--?[\w-]+ +)*[\"']?$"
)
_SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?js|ts|rb|ps1)$")
_MOVES = re.compile(r"\bcd (?P<to>\S+)|\bgit clone |\b(?i:cp|copy|copied)\b[^.\n]{0,80}scripts?\b")
_STARTS_A_COMMAND = re.compile(r"(^\s*\$?|&&|\bsudo)\s*\"?$")
_INTERPRETERS = {
    ".sh": "bash",
    ".bash": "bash",
    ".py": "python",
    ".js": "node",
    ".mjs": "node",
    ".rb": "ruby",
}
_RUN_IN_PROSE = re.compile(r"\b(run|execute):? `$", re.IGNORECASE)


class PathMistake(Enum):
    """What is wrong with a path. Each has a rule in `rules/paths.py`."""

    OWN_FILE_MISSING = auto()
    FILE_NEARLY_EXISTS = auto()
    NAMED_FILE_MISSING = auto()
    PATH_OUTSIDE_SKILL = auto()
    PATH_NOT_PORTABLE = auto()
    SCRIPT_RUN_DIRECTLY = auto()


class PathProblem(NamedTuple):
    mistake: PathMistake
    about: str
    message: str
    fix: str | None


class _InstalledPath(NamedTuple):
    """A path that starts where a host has installed this skill, a plugin, or all skills."""

    below: str  # what follows that place, as written
    skill: str | None  # the folder of the skill that it leads into, or `None` if it starts in this skill
    inside: str  # the path from that skill's root
    is_in_plugin: bool


def _as_installed(written: str) -> _InstalledPath | None:
    start = _INSTALLED.match(written)
    if start is None:
        return None
    below = written[start.end() :]
    path = posixpath.normpath(below)
    if start["own"]:
        return _InstalledPath(below, None, path, is_in_plugin=False)
    skill, _, inside = path.removeprefix("skills/").partition("/")
    return _InstalledPath(below, skill, inside, is_in_plugin=bool(start["plugin"]))


def _about(mistake: PathMistake, written: str, message: str, fix: str | None = None) -> PathProblem:
    """Return a problem whose message has the written path in place of `{}`."""
    shown = shorten(written, 120)
    return PathProblem(mistake, shown, message.replace("{}", f"`{shown}`", 1), fix)


def _wrong_path(mistake: PathMistake, written: str, path: str) -> PathProblem:
    path = shorten(path, 120)
    return _about(mistake, written, f"The text says {{}}, but the file is `{path}`.", f"Write `{path}`.")


class SkillPage:
    """One Markdown file of a skill, whose paths are being resolved."""

    def __init__(self, context: SkillContext, path: str, text: str) -> None:
        self._context = context
        self._path = path
        self.around = Surroundings(text)
        self.not_expected: set[str] = set()  # paths that the text shows to be examples or outputs

    def problems(self) -> list[tuple[int, PathProblem]]:
        """Return each problem with its offset, in the order of the text."""
        return sorted(islice(self._problems(), _MOST_PER_FILE), key=lambda each: each[0])

    @cached_property
    def _links(self) -> set[str]:
        """The targets of links, which `broken-link` reports."""
        return set(links.possible_links(self.around.text))

    def _problems(self) -> Iterator[tuple[int, PathProblem]]:
        mentions = [
            mention
            for each in self._context.files.mentions(self.around.text, self._path)
            if (mention := self._with_installed_path(each))
        ]
        near = {each.path for each in mentions if each.match is not Match.EXACT}
        exact = {
            (each.path, self.around.line(each.start))
            for each in mentions
            if each.match is Match.EXACT and each.path in near
        }
        for mention in mentions:
            if mention.match is Match.EXACT:
                yield from ((mention.start, problem) for problem in self._of_own_file(mention))
            elif (mention.path, self.around.line(mention.start)) in exact:
                self.not_expected.add(mention.written)  # "Copy `assets/a.sh` to `scripts/a.sh`"
            elif self._misleads(mention):
                yield (
                    mention.start,
                    _wrong_path(PathMistake.FILE_NEARLY_EXISTS, mention.written, mention.path),
                )

        resolved = {mention.end for mention in mentions}
        for start, written in written_paths(self.around.text):
            if "." not in written and not written.startswith("skill://"):
                continue  # no file name, as in "and/or"
            if self._runs(start, written) and (problem := self._of_command(start, written)):
                yield start, problem
            if start + len(written) not in resolved and (problem := self._of_unknown_path(start, written)):
                yield start, problem

    def _runs(self, start: int, written: str) -> bool:
        """Return whether SKILL.md has a command here that runs this script."""
        around = self.around
        if self._path != uris.SKILL_FILE or not _SCRIPT.search(written) or _PLACEHOLDER.search(written):
            return False
        if around.is_sample(start) or around.is_comment(start):
            return False
        has_interpreter = _INTERPRETER.search(around.line_before(start))
        return bool(has_interpreter) or self._is_command(start, written)

    def _of_command(self, start: int, written: str) -> PathProblem | None:
        """Report a script that is plainly meant to be the skill's own, and is not where the command says."""
        context = self._context
        own, match = context.files.resolve(written, self._path) or (None, None)
        if match is Match.EXACT or context.skill.nearby.get(written) or self._is_about_skills:
            return None
        installed = _as_installed(written)
        path = installed.inside if installed else posixpath.normpath(written)
        if installed and installed.skill is not None:
            name = installed.skill
            if name not in (context.entry.name, (context.entry.root or "").rpartition("/")[2]):
                is_old_name = own == path and not installed.is_in_plugin and name not in context.shared.names
                return _wrong_path(PathMistake.OWN_FILE_MISSING, written, path) if is_old_name else None
        elif not installed and (
            re.match(r"[/~]|[A-Z_-]+/", written) or "/" not in path or self._has_moved(start)
        ):
            return None
        if own == path or ".." in path or not _FILE.fullmatch(path) or self._may_be_unread(path):
            return None
        if own and not _COMMON_NAME.match(posixpath.basename(own)):
            return _wrong_path(PathMistake.OWN_FILE_MISSING, written, own)
        has_folder = path.startswith("scripts/") and posixpath.dirname(path) in context.files_and_folders
        # Over MCP, nothing shows whether the skill's repository has the script.
        is_nowhere = written in context.skill.nearby or self._similar_file(path)
        if installed or (has_folder and is_nowhere and not self._elsewhere(written, path)):
            return self._not_a_file(PathMistake.OWN_FILE_MISSING, written, path)
        return None

    def _has_moved(self, start: int) -> bool:
        """Return whether earlier text copies scripts, or enters a folder other than the skill's."""
        name = self._context.entry.name or ""
        return any(found.start() < start and name not in (found["to"] or "") for found in self._moves)

    @cached_property
    def _moves(self) -> list[re.Match[str]]:
        return list(islice(_MOVES.finditer(self.around.text), _MOST_PER_FILE))

    def _elsewhere(self, written: str, path: str) -> str | None:
        """Say where a file that the skill lacks was found: in its repository, or in another skill."""
        if place := self._context.skill.nearby.get(written):
            return f"is not in the skill, but at `{shorten(place, 120)}` outside it"
        if root := self._context.shared.root_with_path.get(path):
            return f"is not in this skill, but in {shorten(root, 120)}"
        return None

    @property
    def _is_about_skills(self) -> bool:
        """A skill about writing skills is full of made-up paths."""
        return "skill" in (self._context.entry.name or "")

    def _with_installed_path(self, mention: Mention) -> Mention | None:
        """Correct a match by name alone, if the path starts at a plugin's root or in another skill."""
        if mention.match is not Match.OTHER_FOLDER or not (installed := _as_installed(mention.written)):
            return mention
        if installed.below == mention.path:
            return replace(mention, match=Match.EXACT)
        return mention if installed.skill is None else None

    def _of_own_file(self, mention: Mention) -> Iterator[PathProblem]:
        if "/" not in mention.written:
            return
        written, path = shorten(mention.written, 120), shorten(mention.path, 120)
        installed = _INSTALLED.match(mention.written)
        if installed and "://" not in written and not mention.path.startswith(installed[0]):
            message = "{} depends on where a host installs the skill."
            yield _about(PathMistake.PATH_NOT_PORTABLE, written, message, f"Write `{path}`.")
        interpreter = _INTERPRETERS.get(posixpath.splitext(mention.path)[1])
        is_program = interpreter or re.fullmatch(r"(scripts|bin)/[\w-]+", mention.path)
        if "/" in written and is_program and self._is_command(mention.start, mention.written):
            fix = interpreter and f"Write `{interpreter} {path}`."
            yield PathProblem(
                PathMistake.SCRIPT_RUN_DIRECTLY, path, f"The text runs `{written}` directly.", fix
            )

    def _is_command(self, start: int, written: str) -> bool:
        around = self.around
        before, after = around.line_before(start), around.line_after(start + len(written))
        language = around.language(start)
        has_arguments = re.match(r'"? [\w<"$./[-]', after) is not None
        is_explicit = has_arguments or written.startswith("./")
        if language is None:
            return bool(_RUN_IN_PROSE.search(before)) or (before.endswith("`") and is_explicit)
        if around.is_sample(start) or around.text.endswith(f"\\\n{before}", 0, start):
            return False
        return bool(_STARTS_A_COMMAND.search(before)) and (is_explicit or "sh" in language)

    def _misleads(self, mention: Mention) -> bool:
        """Return whether a path that almost matches a file would send a model to the wrong place."""
        if mention.path == self._path or mention.written in self._links:
            return False
        nearby = self._context.skill.nearby.get(mention.written)
        if nearby:
            return False
        written = posixpath.normpath(mention.written)
        folder, name = posixpath.split(written)
        if not folder and _COMMON_NAME.match(name):
            return False
        if mention.match is Match.OTHER_CASE:
            return True
        if name == uris.SKILL_FILE or not self._is_expected(mention.start, mention.written):
            return False
        before = self.around.line_before(mention.start)
        if not mention.path.endswith(f"/{written}"):
            if nearby == "" and _READ.search(before) and not _COMMON_NAME.match(name):
                return True
            # Another folder, such as `.github`, belongs to the user's project.
            first = folder.lstrip("./").partition("/")[0]
            return (
                bool(_INSTALLED.match(written))
                or first in _USUAL_FOLDERS
                or first in self._context.files_and_folders
            )
        # Prose uses short names freely. One misleads only as an instruction that gives no hint of the folder.
        left_out = mention.path.removesuffix(f"/{written}").rpartition("/")[2]
        if self._path != uris.SKILL_FILE:
            return False
        if _INTERPRETER.search(before):
            return left_out not in self._entered_folders
        return bool(_READ.search(before)) and left_out not in self._named_folders

    @cached_property
    def _entered_folders(self) -> set[str]:
        return set(re.findall(r"[\w.-]+", " ".join(re.findall(r"\bcd .*", self.around.text))))

    @cached_property
    def _named_folders(self) -> set[str]:
        return {part for _, path in written_paths(self.around.text) for part in path.split("/")[:-1]}

    def _of_unknown_path(self, start: int, written: str) -> PathProblem | None:
        if written.startswith("skill://"):
            return self._of_uri(start, written, written)
        if "://" in written:
            return None
        installed = _as_installed(written)
        if not _FILE.fullmatch(installed.below if installed else written):
            return None
        root = self._context.entry.root or ""
        if installed and installed.skill is not None:
            if installed.skill == root.rpartition("/")[2] and installed.inside:
                return self._missing(start, written, installed.inside)
            if installed.is_in_plugin or installed.skill in self._context.shared.names:
                return self._outside(start, written, "is outside the skill, in a folder that a host installs")
            return None
        if installed and not installed.inside.startswith("../"):
            return self._missing(start, written, installed.inside)
        candidates = links.candidates(written, self._path)
        if not candidates:
            return None
        if candidates[0].startswith("../"):
            return self._of_uri(start, written, uris.joined(f"{root}/{uris.SKILL_FILE}", candidates[0]))
        return self._of_relative_path(start, written, candidates[0 if written.startswith("../") else -1])

    def _of_uri(self, start: int, written: str, uri: str) -> PathProblem | None:
        """Check a URI, or a path that leaves the skill, against the other skills."""
        context = self._context
        uri = uris.canonical(uri).removesuffix("/")
        by_root = context.shared.by_root
        if re.search(r"[*{$]", uri) or uri in by_root or "://" not in uri:
            return None
        owner = next((by_root[up] for up in uris.ancestors(uri) if up in by_root), None)
        if owner and owner.root == context.entry.root:
            return self._missing(start, written, owner.path_of(uri))
        if owner and (owner.row_for(uri) or not owner.rows or not _FILE.fullmatch(owner.path_of(uri))):
            if "://" in written or uris.is_skill_uri(uri):
                return None
            return self._outside(start, written, "is in another skill, which a host may not have loaded")
        if owner and self._is_expected(start, written) and written not in self._links:
            message = f"{{}} is not a file of the skill {shorten(owner.root or '', 120)}."
            return _about(
                PathMistake.NAMED_FILE_MISSING, written, message, "Correct the path, or add the file there."
            )
        if "://" in written:
            if any(uris.canonical(listed) == uri for _, listed, _ in context.catalog.resources):
                return None
            return self._outside(start, written, "is not in any listed skill")
        is_for_skills = links.is_markdown(written) or _USUAL_FOLDERS.intersection(written.split("/"))
        if is_for_skills and written not in self._links:
            return self._outside(start, written, "leaves the skill, and is not in any listed skill")
        return None

    def _of_relative_path(self, start: int, written: str, path: str) -> PathProblem | None:
        folder = path.partition("/")[0]
        # A template's paths are for its output.
        is_template = self._path.startswith(("assets/", "templates/", "examples/"))
        if folder not in _SKILL_FOLDERS or self._is_about_skills or is_template:
            return None
        is_reference = folder.startswith("reference") and links.is_markdown(path)
        is_read = folder in _USUAL_FOLDERS and _READ.search(self.around.line_before(start))
        # Commands often run the project's scripts, so there it takes a similar name to show whose file it is.
        in_own_folder = posixpath.dirname(path) in self._context.files_and_folders
        is_own = in_own_folder and (self.around.language(start) is None or self._similar_file(path))
        if (is_reference or is_read or is_own) and not self._context.skill.nearby.get(written):
            return self._missing(start, written, path)
        is_instruction = self._path == uris.SKILL_FILE and written not in self._links
        if folder in _USUAL_FOLDERS and is_instruction and self._is_expected(start, written):
            if elsewhere := self._elsewhere(written, path):
                return self._outside(start, written, elsewhere)
            where = " or the folders above it" if written in self._context.skill.nearby else ""
            why = f"is not in the skill{where}, so it is missing unless the user's project has it"
            return self._outside(start, written, why, "Add the file to the skill, or correct the path.")
        return None

    def _similar_file(self, path: str) -> str | None:
        """Return the file whose path differs from this one only by its extension or a letter or two."""
        from rapidfuzz import fuzz, process

        stem = posixpath.splitext(path)[0]
        found = process.extractOne(stem, self._stems, scorer=fuzz.ratio, score_cutoff=90)
        return found[2] if found else None

    @cached_property
    def _stems(self) -> dict[str, str]:
        return {
            path: posixpath.splitext(path)[0] for path in self._context.paths.values() if path != self._path
        }

    def _missing(self, start: int, written: str, path: str) -> PathProblem | None:
        if path in self._context.files_and_folders or self._may_be_unread(path):
            return None
        if written in self._links or not self._is_expected(start, written):
            return None
        is_reference = self._path == uris.SKILL_FILE and path.startswith(("references/", "reference/"))
        is_plain = is_reference and not self._is_about_skills and not self._elsewhere(written, path)
        return self._not_a_file(
            PathMistake.OWN_FILE_MISSING if is_plain else PathMistake.NAMED_FILE_MISSING, written, path
        )

    def _may_be_unread(self, path: str) -> bool:
        left_out = self._context.shared.omissions.skip_reason(self._context.skill, path)
        return bool(left_out and left_out.is_gap)

    def _not_a_file(self, mistake: PathMistake, written: str, path: str) -> PathProblem:
        message = "{} is not a file of the skill."
        fix = None
        if near := self._similar_file(path):
            message += f" Did you mean `{shorten(near, 120)}`?"
            fix = "Correct the path, or add the file to the skill."
        return _about(mistake, written, message, fix)

    def _outside(self, start: int, written: str, why: str, fix: str | None = None) -> PathProblem | None:
        if self.around.is_sample(start) or _PLACEHOLDER.search(written):
            return None
        return _about(PathMistake.PATH_OUTSIDE_SKILL, written, f"{{}} {why}.", fix)

    def _is_expected(self, start: int, written: str) -> bool:
        """Return whether the text expects this skill to have the file already."""
        around = self.around
        end = start + len(written)
        if (
            around.is_sample(start)
            or _PLACEHOLDER.search(written)
            or re.match(r"`?\]\(", around.line_after(end))
        ):
            return False
        before = around.sentence_before(start)
        if around.language(start) is not None and self._runs(start, written):
            before = ""  # a comment above a command says what the script does, not what becomes of it
        if around.is_comment(start) and not _READ.search(before):
            return False
        if not _READ.search(before) and _NOT_EXPECTED.search(before):
            self.not_expected.add(written)
            return False
        sentence = f"{before} {around.sentence_after(end)}"
        if "../" in written or "://" in written:
            return True
        others = self._context.shared.names.intersection(re.findall(r"[\w-]+", sentence))
        is_elsewhere = any("-" in str(name) for name in others - {self._context.entry.name})
        return not (is_elsewhere or _OF_ANOTHER_SKILL.search(sentence))
