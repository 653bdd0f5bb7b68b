"""One side of a comparison: what it holds, and what it can be trusted to lack."""

from collections.abc import Iterator, Sequence

from inspector.diff.left_out import left_out_by_skill, used_by
from inspector.model import uris
from inspector.model.evidence.capture import Found, Kind, LeftOut
from inspector.model.evidence.skipped_files import Omissions
from inspector.model.results.result import FileResult, Result, SkillResult
from inspector.model.text import count, show_time, some_of

_MOST_NAMED = 50


class Side:
    def __init__(self, result: Result, *, listings_only: bool) -> None:
        self.result = result
        self.capture = result.capture
        self.skills = {
            skill.key: skill
            for skill in result.skills
            if not (listings_only and skill.skill.found is Found.INSTRUCTIONS)
        }
        self.listings_only = listings_only
        self._omissions = Omissions(self.capture)
        self._left_out = left_out_by_skill(result)
        # A saved listing has no bytes, so a file outside the manifest cannot make it differ.
        self._used = {
            key: used_by(skill, self._left_out[key], self.capture)
            for key, skill in self.skills.items()
            if key in self._left_out and not listings_only
        }
        self._only = set(map(uris.canonical, self.capture.only))
        self._refusals = {
            uris.canonical(lookup.reply.params["uri"]): lookup.reply.failure
            for lookup in self.capture.lookups
            if lookup.reply.failure
        }

    def would_have(self, skill: SkillResult) -> bool:
        """Whether it would hold this skill of the other side if its target did."""
        key = uris.canonical(skill.key)
        if key in self._refusals:
            return self._refusals[key].answered
        if self.capture.draft and self.capture.draft.skipped:
            return False
        return self.capture.listed_whole and (not self._only or key in self._only)

    def content(self, file: FileResult) -> bytes | None:
        return file.content(file.served or file.listed, self.capture.blobs)

    def hiding(self, skill: SkillResult, path: str) -> LeftOut | None:
        return self._omissions.hiding(skill.skill, path)

    def knows_all_files(self, skill: SkillResult) -> bool:
        record = skill.skill
        if (
            self._omissions.gaps_in(record)
            or self._used.get(skill.key)
            or self.capture.lists_only_skill_files
        ):
            return False
        if self.listings_only or record.walked_whole:
            return True
        # Where directory reads were tried and broke off, they might have shown a file that no row has.
        is_unanswered = any(page.failure and not page.failure.answered for page in record.directories)
        return bool(record.entry.rows) and not is_unanswered and not record.walk_failure

    def left_out(self, compared: Sequence[SkillResult], *, is_narrowed: bool) -> Iterator[str]:
        """What it keeps from the comparison of these skills of its own, a sentence each."""
        capture = self.capture
        name = self._name
        gaps = list(self._omissions.other_gaps(is_narrowed=is_narrowed))
        gaps += [gap for skill in compared for gap in self._omissions.gaps_in(skill.skill)]
        for gap in dict.fromkeys(gaps):
            yield f"In {name}, {gap}"
        for skill in compared:
            for item, user in self._used.get(skill.key, {}).items():
                yield f"In {name}, {item.path} was not compared ({item.reason}), but {user} names it."
        is_explained = capture.failure is None and any(item.hides_skills for item in capture.left_out)
        if not capture.listed_whole and not is_explained:
            reason = next((finding.message for finding in self.result.findings if finding.incomplete), "")
            yield f"The listing of {name} could not be read whole. {reason}".strip()
        if capture.carried_from and not self.listings_only:
            yield (
                f"In {name}, only a selection and the changed entries were read again."
                f" The other files were carried over from {show_time(capture.carried_from)} or later."
            )
        if not is_narrowed:
            yield from self._skills_left_out(name)

    def unused_left_out(self, compared: Sequence[SkillResult], *, is_narrowed: bool) -> Iterator[str]:
        """Name the hidden files and tool folders that no skill uses. They leave the verdict as it is."""
        items = [item for skill in compared for item in self._left_out.get(skill.key, ())]
        if not is_narrowed:
            items += self._left_out.get(None, ())
        used = {item for skill in compared for item in self._used.get(skill.key, ())}
        paths = sorted({item.path for item in items if item not in used})
        if paths:
            yield f"In {self._name}, left out as no part of a skill: {some_of(paths, _MOST_NAMED)}."

    @property
    def _name(self) -> str:
        return self.capture.reopened_from or self.capture.origin.name

    def _skills_left_out(self, name: str) -> Iterator[str]:
        capture = self.capture
        if capture.draft:
            yield from (f"In {name}, this was skipped: {phrase}." for phrase in capture.draft.skipped)
        if not capture.only:
            return
        narrowed = f"{name} was narrowed to {some_of(capture.only)}"
        others = [skill.key for skill in capture.skills if skill.key not in self.result.by_key]
        if others:
            yield f"{narrowed}, which leaves out {count(len(others), 'skill')}: {some_of(others)}."
        elif capture.origin.kind is Kind.LISTING:
            yield f"{narrowed} when it was saved, which leaves out any other skill."
