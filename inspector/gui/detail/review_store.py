"""A cache of the reviews of an open target's skills, computed off the window's thread."""

from inspector.gui.worker import Worker
from inspector.model.evidence.capture import Capture
from inspector.model.results.result import Result, SkillResult
from inspector.model.secrets.known_secrets import Secrets
from inspector.reports.review_views import Tally, describe_review
from inspector.reports.types import ReviewRow
from inspector.review.skills import Reviewer


class ReviewStore:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._by_key: dict[str, tuple[SkillResult, object, ReviewRow]] = {}
        self._tallied: tuple[Result, Tally] | None = None

    def known(self, skill: SkillResult, capture: Capture) -> ReviewRow | None:
        cached = self._by_key.get(skill.key)
        if cached and cached[0] is skill and cached[1] is capture.tool_pages:
            return cached[2]
        return None

    def known_tally(self, result: Result) -> Tally | None:
        if self._tallied and self._tallied[0] is result:
            return self._tallied[1]
        return None

    async def of_skill(self, skill: SkillResult, capture: Capture) -> ReviewRow:
        return await self._worker.compute(self._review, skill, capture, _reviewer(capture))

    async def tally(self, result: Result) -> None:
        tally = Tally()
        reviewer = _reviewer(result.capture)

        def add(skill: SkillResult) -> None:
            tally.add(skill.key, self._review(skill, result.capture, reviewer))

        await self._worker.for_each(add, result.skills)
        self._tallied = (result, tally)

    def _review(self, skill: SkillResult, capture: Capture, reviewer: Reviewer) -> ReviewRow:
        review = self.known(skill, capture)
        if review is None:
            review = describe_review(reviewer.review(skill))
            self._by_key[skill.key] = (skill, capture.tool_pages, review)
        return review


def _reviewer(capture: Capture) -> Reviewer:
    # A masked capture has no list of secrets, but a secret may be encoded in invisible characters.
    return Reviewer(capture, Secrets.of_process(), is_masked=True)
