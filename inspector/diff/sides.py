"""One side of a comparison."""

from collections.abc import Iterator, Sequence

from inspector.diff.left_out import used_by
from inspector.model import uris
from inspector.model.evidence.capture import Found, Kind
from inspector.model.evidence.skipped_files import Omissions
from inspector.model.results.result import FileResult, Result, SkillResult
from inspector.model.text import count, show_time, some_of

_MAX_NAMED = 50


class Side:
    """The old or new result. It knows whether a skill or file not in it is missing or was only not read."""

    def __init__(self, result: Result, *, listings_only: bool) -> None:
        self.result = result
        self.capture = result.capture
        self.skills = {
            skill.key: skill
            for skill in result.skills
            if not (listings_only and skill.skill.found is Found.INSTRUCTIONS)
        }
        self.listings_only = listings_only
        self.name = self.capture.reopened_from or self.capture.origin.name
        self.omissions = Omissions(self.capture)
        # A saved listing has no bytes, so files outside the manifest do not matter.
        self._used = {
            key: used_by(skill, self.omissions.in_skill(skill.skill), self.capture)
            for key, skill in self.skills.items()
            if not listings_only
        }
        self._only = set(map(uris.canonical, self.capture.only))
        self._failed_lookups = {
            uris.canonical(lookup.reply.params["uri"]): lookup.reply.failure
            for lookup in self.capture.lookups
            if lookup.reply.failure
        }

    def would_have(self, skill: SkillResult) -> bool:
        """Return whether this side would have read the other side's skill, if its target had it."""
        key = uris.canonical(skill.key)
        if key in self._failed_lookups:
            return self._failed_lookups[key].answered
        if self.capture.draft and self.capture.draft.skipped:
            return False
        return self.capture.listed_whole and (not self._only or key in self._only)

    def content(self, file: FileResult | None) -> bytes | None:
        if file is None:
            return None
        return file.content(file.served or file.listed, self.capture.blobs)

    def knows_all_files(self, skill: SkillResult) -> bool:
        record = skill.skill
        if self.omissions.gaps_in(record) or self._used.get(skill.key) or self.capture.lists_only_skill_files:
            return False
        if self.listings_only or record.has_complete_walk:
            return True
        # A directory read that got no answer might have shown a file that is not in the manifest.
        is_unanswered = any(page.failure and not page.failure.answered for page in record.directories)
        return bool(record.entry.rows) and not is_unanswered and not record.walk_failure

    def not_compared(self, compared: Sequence[SkillResult], *, is_narrowed: bool) -> Iterator[str]:
        """Yield a sentence for each thing on this side that could not be compared."""
        capture = self.capture
        name = self.name
        gaps = list(self.omissions.other_gaps(is_narrowed=is_narrowed))
        gaps += [gap for skill in compared for gap in self.omissions.gaps_in(skill.skill)]
        for gap in dict.fromkeys(gaps):
            yield f"In {name}, {gap}"
        for skill in compared:
            for item, user in self._used.get(skill.key, {}).items():
                yield f"In {name}, {item.path} was not compared ({item.reason}), but {user} mentions it."
        if varying := [skill.label for skill in compared if skill.varies]:
            yield f"The replicas of {name} differ in {some_of(varying)}. Only one version was compared."
        is_explained = capture.failure is None and any(item.hides_skills for item in capture.left_out)
        if not capture.listed_whole and not is_explained:
            reason = next((finding.message for finding in self.result.findings if finding.incomplete), "")
            yield f"The listing of {name} could not be read completely. {reason}".strip()
        if capture.carried_from and not self.listings_only:
            yield (
                f"In {name}, only the selected and changed skills were read again."
                f" The other files are from previous runs, since {show_time(capture.carried_from)}."
            )
        if not is_narrowed:
            yield from self._skills_left_out()

    def unused_left_out(self, compared: Sequence[SkillResult], *, is_narrowed: bool) -> Iterator[str]:
        """Yield a sentence naming unused hidden files and tool folders. They do not affect the verdict."""
        items = [item for skill in compared for item in self.omissions.in_skill(skill.skill)]
        if self.capture.origin.kind is Kind.FOLDER and not is_narrowed:
            items += self.omissions.outside_skills
        used = {item for skill in compared for item in self._used.get(skill.key, ())}
        paths = sorted({item.path for item in items if not item.is_gap and item not in used})
        if paths:
            yield f"In {self.name}, left out as hidden or not part of a skill: {some_of(paths, _MAX_NAMED)}."

    def _skills_left_out(self) -> Iterator[str]:
        capture = self.capture
        if capture.draft:
            yield from (f"In {self.name}, this was skipped: {phrase}." for phrase in capture.draft.skipped)
        if not capture.only:
            return
        narrowed = f"{self.name} was limited to {some_of(capture.only)}"
        others = [skill.key for skill in capture.skills if skill.key not in self.result.by_key]
        if others:
            yield f"{narrowed}, which leaves out {count(len(others), 'skill')}: {some_of(others)}."
        elif capture.origin.kind is Kind.LISTING:
            yield f"{narrowed} when it was saved, which leaves out any other skill."
