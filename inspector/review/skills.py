"""Builds the review of a skill from the files that were read."""

from collections.abc import Iterator
from functools import cached_property

from inspector.checks.context import Catalog
from inspector.checks.rules.skill_format import PERMISSION_FIELDS
from inspector.content import frontmatter, links
from inspector.content.file_kinds import binary_format, decode_text, is_script
from inspector.content.frontmatter.problems import FIRST_LINE
from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.results.result import FileResult, SkillResult
from inspector.model.results.review import Review, ReviewKind
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import count, show_size, some_of
from inspector.model.uris import SKILL_FILE
from inspector.model.values import FieldPath, Json
from inspector.review import commands, hidden, names
from inspector.review.grants import actions, frontmatters, grants
from inspector.review.matches import MAX_PER_KIND, Collector
from inspector.review.paths import credential_paths, home_paths
from inspector.review.references import References
from inspector.review.variables import Variables

SCANNED_BYTES = 4 * limits.MIB
_USUAL_FRONTMATTER = 4 * limits.KIB
_FROM_FRONTMATTER = frozenset((ReviewKind.PERMISSION, ReviewKind.HOOK))
_FROM_SKILL_FILE = _FROM_FRONTMATTER | {ReviewKind.LOAD_COMMAND}
_FROM_ALL_FILES = frozenset(ReviewKind) - _FROM_SKILL_FILE
_IN_ANY_TEXT = (
    (ReviewKind.PIPED_DOWNLOAD, commands.piped_downloads),
    (ReviewKind.HIDDEN_TEXT, hidden.invisible_characters),
    (ReviewKind.HOST, names.hosts),
    (ReviewKind.CREDENTIAL_PATH, credential_paths),
    (ReviewKind.HOME_PATH, home_paths),
)


class Reviewer:
    """Reviews the skills of one capture. `secrets` are masked before any text is split or cut."""

    def __init__(self, capture: Capture, secrets: Secrets, *, is_masked: bool = False) -> None:
        self._catalog = Catalog(capture)
        self._secrets = secrets
        self._unmasked = Secrets() if is_masked else secrets  # secrets that files may still contain

    def review(self, skill: SkillResult) -> Review:
        with self._secrets.activate():
            return _SkillScan(skill, self._catalog, self._unmasked).review()


class _SkillScan:
    """The review of one skill, in progress."""

    def __init__(self, skill: SkillResult, catalog: Catalog, secrets: Secrets) -> None:
        self._skill = skill
        self._catalog = catalog
        self._secrets = secrets
        self._skill_uri = skill.skill.skill_file_uri or skill.key
        self._skill_text = ""
        self._found = Collector()
        self._references = References([file.path for file in skill.files], skill.skill.entry.root or "")
        self._variables = Variables()
        self._texts: list[tuple[str, str, str]] = []  # each with its URI and path
        self._unread: list[str] = []
        self._cut: list[str] = []

    def review(self) -> Review:
        for file in sorted(self._skill.files, key=lambda file: (file.uri != self._skill_uri, file.path)):
            self._read(file)
        for uri, path, text in self._texts:
            self._found.add_all(ReviewKind.VARIABLE, uri, path, text, self._variables.in_file(path))
        self._read_frontmatter()
        gaps = dict(self._gaps())
        partial = frozenset(kind for kinds in gaps.values() for kind in kinds)
        if ReviewKind.UNREFERENCED not in partial:
            for file in self._skill.files:
                if file.path in self._references.unreferenced and file.uri != self._skill_uri:
                    self._found.add(ReviewKind.UNREFERENCED, file.uri, file.path, file.path)
        omitted = dict(self._found.omitted)
        if omitted:
            more = count(sum(omitted.values()), "more match", "more matches")
            gaps[f"A review lists {MAX_PER_KIND:,} items per kind. Not listed: {more}."] = frozenset()
        has_server = self._catalog.capture.handshake is not None
        return Review(self._found.items(), tuple(self._unread), tuple(gaps), partial, omitted, has_server)

    def _read(self, file: FileResult) -> None:
        content = file.content(file.served, self._catalog.capture.blobs)
        stamp = file.served or file.listed
        size = ""
        if stamp and stamp.size is not None:
            size = show_size(stamp.size)
        if content is None:
            self._unread.append(file.path)
            if is_script(file.path, None):
                self._found.add(ReviewKind.SCRIPT, file.uri, file.path, file.path, "not read")
            return
        text = decode_text(self._secrets.mask_bytes(content, SCANNED_BYTES), file.path)
        if text is None:
            note = ", ".join(filter(None, (binary_format(file.path, content), size)))
            self._found.add(ReviewKind.BINARY, file.uri, file.path, file.path, note)
            return
        if is_script(file.path, content):
            self._found.add(ReviewKind.SCRIPT, file.uri, file.path, file.path, size)
        if len(content) > SCANNED_BYTES:
            self._cut.append(file.path)
        self._scan(file, text)

    def _scan(self, file: FileResult, text: str) -> None:
        place = (file.uri, file.path, text)
        for kind, scan in _IN_ANY_TEXT:
            self._found.add_all(kind, *place, scan(text))
        if self._catalog.shared.tools:
            self._found.add_all(ReviewKind.TOOL, *place, names.tools(text, self._catalog.shared.tools))
        if links.is_markdown(file.path):
            self._found.add_all(ReviewKind.HIDDEN_TEXT, *place, hidden.in_markdown(text))
        if file.uri == self._skill_uri:
            self._skill_text = text
            self._found.add_all(ReviewKind.LOAD_COMMAND, *place, commands.load_commands(text))
        self._references.read(text, file.path)
        self._variables.read(file.path, text)
        self._texts.append(place)

    @cached_property
    def _document(self) -> frontmatter.Document:
        """The parsed SKILL.md. Parsed lazily, since few skills have a review item in their frontmatter."""
        return frontmatter.parse(self._skill_text.encode())

    def _read_frontmatter(self) -> None:
        listed, served = frontmatters(self._skill)
        self._read_fields(served, is_served=self._skill.served_frontmatter is not None)
        if listed != served:
            self._read_fields(listed, is_served=False)
        if "#" in self._skill_text.partition("\n---")[0] and self._document.fields is not None:
            comments = hidden.yaml_comments(self._document)
            self._found.add_all(
                ReviewKind.HIDDEN_TEXT, self._skill_uri, SKILL_FILE, self._document.yaml, comments, FIRST_LINE
            )

    def _read_fields(self, fields: dict[str, Json], *, is_served: bool) -> None:
        for kind, subject, note, path in self._in_fields(fields):
            line = None
            if is_served:
                line = self._document.line_of(path)
            self._found.add_from_fields(kind, self._skill_uri, subject, note, line, is_served=is_served)

    def _in_fields(self, fields: dict[str, Json]) -> Iterator[tuple[ReviewKind, str, str, FieldPath]]:
        for field in PERMISSION_FIELDS:
            for grant in grants(fields.get(field), (field,)):
                if field == "hooks":
                    for action in actions(grant):
                        yield ReviewKind.HOOK, action.text, action.when, action.path
                else:
                    yield ReviewKind.PERMISSION, grant.text, "", grant.path
        # A value with escapes or over several lines was missed by the scan of the file's text.
        for path, value in _strings(fields, ()):
            if value not in self._skill_text[: len(value) + _USUAL_FRONTMATTER]:
                for kind, scan in _IN_ANY_TEXT:
                    for match in scan(self._secrets.mask(value)):
                        yield kind, match.subject, match.note, path

    def _gaps(self) -> Iterator[tuple[str, frozenset[ReviewKind]]]:
        """Yield each reason why items may be missing, with the kinds that it affects."""
        skill_file_kinds: frozenset[ReviewKind] = frozenset()
        if not self._skill_text or SKILL_FILE in self._cut:
            skill_file_kinds = _FROM_SKILL_FILE
        if self._unread:
            files = count(len(self._unread), "file")
            yield f"{files} not read: {some_of(self._unread)}.", _FROM_ALL_FILES | skill_file_kinds
        if self._cut:
            sentence = f"Only the first {show_size(SCANNED_BYTES)} of {some_of(self._cut)} were read."
            yield sentence, _FROM_ALL_FILES | skill_file_kinds
        record = self._skill.skill
        left_out = self._catalog.shared.omissions.in_skill(record)
        if left_out:
            paths = [item.path.removeprefix(folder_path(record)) for item in left_out]
            yield f"Not read, because they are not in the manifest: {some_of(paths)}.", frozenset()
        if not self._knows_all_files():
            yield "The skill may have other files.", _FROM_ALL_FILES | skill_file_kinds
        if self._skill_text and self._skill.served_frontmatter is None:
            yield "The frontmatter of its SKILL.md could not be read.", _FROM_FRONTMATTER
        if self._catalog.shared.tools is None and self._catalog.capture.handshake:
            yield "The server's tools were not listed.", frozenset([ReviewKind.TOOL])

    def _knows_all_files(self) -> bool:
        record = self._skill.skill
        if self._catalog.capture.lists_only_skill_files or self._catalog.shared.omissions.gaps_in(record):
            return False
        return bool(record.entry.rows) or record.has_complete_walk


def _strings(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    """Yield every key and string value, with its path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _strings(item, (*path, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*path, key), key
            yield from _strings(item, (*path, key))
