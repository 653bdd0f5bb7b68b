"""What each column of the matrix says: about all skills, about one skill, and why."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from inspector.checks.hosts import HOSTS, fixes
from inspector.checks.over_budget import how_to_fit
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import plain
from inspector.gui.widgets.cells import Cell
from inspector.model.evidence.client_views import describe_offer, view_as_host
from inspector.model.frozen import frozen
from inspector.model.results.model_catalog import Visibility
from inspector.model.results.result import Extent, HostResult, Result, SkillResult
from inspector.model.results.sdk_trial import SdkTrial
from inspector.model.text import count
from inspector.reports.catalogs import LABELS


class SkillOutcome(NamedTuple):
    """What a host does with a skill."""

    cell: Cell  # only a skill's own problem has words, so that it stands out
    phrase: str  # completed by the host's title
    reasons: Sequence[tuple[str, str]] = ()  # each with its fix, which may be empty


_LOADS = SkillOutcome(Cell("", "check", Tone.GOOD), "Loaded by")
_UNDECIDED = SkillOutcome(Cell("", "ring", Tone.MUTED), "Not checked in full, but within the limits of")
_UNLISTED = SkillOutcome(Cell("Unlisted", "minus", Tone.MUTED), "Not listed, so found only by its URI in")
_NONE = SkillOutcome(Cell("", "minus", Tone.MUTED), "No skill loads in")
_PERHAPS_NONE = SkillOutcome(Cell("", "question", Tone.MUTED), "Every skill may be lost in")
_REFUSED = SkillOutcome(Cell("Refused", "cross", Tone.BAD), "Refused by")
_IN_PART = SkillOutcome(Cell("In part", "alert", Tone.WARN), "Loaded without some files by")
_DOUBTED = SkillOutcome(Cell("May fail", "question", Tone.WARN), "Not confirmed, but may be lost in")
_OPTED_OUT = SkillOutcome(
    Cell(LABELS[Visibility.OPTED_OUT], "eye", Tone.MUTED), "Loaded, and hidden from the model as it asks, by"
)
_UNDESCRIBED = {
    Visibility.NAMED_ONLY: SkillOutcome(
        Cell(LABELS[Visibility.NAMED_ONLY], "eye", Tone.WARN), "Loaded, but only named to the model, by"
    ),
    Visibility.OMITTED: SkillOutcome(
        Cell(LABELS[Visibility.OMITTED], "eye", Tone.WARN), "Loaded, but not shown to the model at all, by"
    ),
}


def verdict_cell(result: Result, host: HostResult) -> Cell:
    text = capital(plain(host.summary(result.by_key)))
    if host.server_refusals:
        return Cell(text, "cross", Tone.BAD)
    if host.server_doubts:
        return Cell(text, "question", Tone.WARN)
    if host.refusals.keys() - host.unlisted or host.doubts.keys() - host.unlisted or host.risks:
        return Cell(text, "alert", Tone.WARN)
    if host.undecided - host.unlisted or host.unlisted.issuperset(result.by_key):
        return Cell(text, "ring", Tone.MUTED)
    return Cell(text, "check", Tone.GOOD)


@frozen
class HostColumn:
    """Our prediction for one host."""

    result: Result
    host: HostResult

    @property
    def title(self) -> str:
        return self.host.title

    @cached_property
    def verdict(self) -> Cell:
        return verdict_cell(self.result, self.host)

    @cached_property
    def heading(self) -> Cell:
        """The verdict in a word or two."""
        host = self.host
        listed = self.result.by_key.keys() - host.unlisted
        most = listed - host.refusals.keys()
        least = most - host.doubts.keys()
        text = f"{len(most):,} of {len(listed):,}"
        if host.server_refusals:
            text = "None"
        elif host.server_doubts or host.risks:
            text = "May fail"
        elif least != most:
            text = f"{len(least):,}\N{EN DASH}{text}"
        return self.verdict._replace(text=text)

    @property
    def widest_word(self) -> str:
        return (_UNDESCRIBED[Visibility.NAMED_ONLY] if self.host.catalog else _REFUSED).cell.text

    @cached_property
    def overall(self) -> SkillOutcome | None:
        """What the host does with every skill, if it loses or may lose them all."""
        host = self.host
        if host.server_refusals:
            return self._because(_NONE, host.server_refusals)
        if host.server_doubts or host.risks:
            return self._because(_PERHAPS_NONE, host.server_doubts + host.risks)
        return None

    @property
    def basis(self) -> str:
        host = self.host
        text = f"{capital(host.basis)}. Source: {host.source} ({host.date})."
        profile = HOSTS[host.name]
        capture = self.result.capture
        view = view_as_host(capture, profile.client_name, declares_extension=profile.declares_extension)
        if view:
            text += f" The server offered this host: {describe_offer(view)}."
        return text

    def weights(self) -> Counter[str]:
        """Return how bad the problem of each skill is, by key, to put the worst rows first."""
        host = self.host
        if host.server_refusals:
            return Counter()
        weights = Counter(dict.fromkeys(host.doubts, 10) | dict.fromkeys(host.refusals, 100))
        if host.catalog:
            weights.update(item.key for item in host.catalog.items if item.visibility in _UNDESCRIBED)
        return weights

    def outcome(self, skill: SkillResult) -> SkillOutcome:
        host = self.host
        key = skill.key
        extent = host.extent(key)
        if extent is Extent.SKILL:
            return self._because(_REFUSED, host.refusals[key], skill)
        if extent is Extent.FILE:
            return self._because(_IN_PART, host.refusals[key], skill)
        if key in host.doubts:
            return self._because(_DOUBTED, host.doubts[key], skill)
        item = host.catalog.by_key.get(key) if host.catalog else None
        if host.catalog and item and item.visibility in _UNDESCRIBED:
            reason = (
                f"its list of skills has room for {host.catalog.budget:,} characters, which the user's other"
                f" skills share, and describing all takes {host.catalog.needed:,}"
            )
            return _UNDESCRIBED[item.visibility]._replace(reasons=[(reason, how_to_fit(host, host.catalog))])
        if self.overall:
            return self.overall
        if key in host.unlisted:
            return _UNLISTED
        if key in host.undecided:
            return _UNDECIDED
        if item and item.visibility is Visibility.OPTED_OUT:
            return _OPTED_OUT
        return _LOADS

    def _because(
        self, outcome: SkillOutcome, reasons: Sequence[str], skill: SkillResult | None = None
    ) -> SkillOutcome:
        by_cause = _fixes_for_mismatches(skill) if skill else {}
        pairs = [(reason, by_cause.get(reason) or self.host.fixes.get(reason, "")) for reason in reasons]
        return outcome._replace(reasons=pairs)


def _fixes_for_mismatches(skill: SkillResult) -> dict[str, str]:
    """Return the fix for the cause of each mismatch, by reason. It says more than the host's general fix."""
    by_file = {finding.file: finding.fix for finding in skill.findings if finding.file and finding.cause}
    mismatches = (loss for loss in skill.losses if loss.fix == fixes.MANIFEST)
    return {loss.reason: by_file[loss.file] for loss in mismatches if loss.file and loss.file in by_file}


@frozen
class TrialColumn:
    """What the real Python SDK did."""

    result: Result
    trial: SdkTrial
    title = "Real SDK run"
    widest_word = _REFUSED.cell.text

    @cached_property
    def _listed(self) -> int:
        return len(self.result.capture.skills) - len(self.result.unlisted)

    @property
    def verdict(self) -> Cell:
        text = f"Loaded {self.trial.loaded:,} of {count(self._listed, 'skill')}"
        if self.trial.loaded == self._listed:
            return Cell(text, "check", Tone.GOOD)
        return Cell(text, "alert", Tone.WARN) if self.trial.loaded else Cell(text, "cross", Tone.BAD)

    @property
    def heading(self) -> Cell:
        return self.verdict._replace(text=f"{self.trial.loaded:,} of {self._listed:,}")

    @cached_property
    def overall(self) -> SkillOutcome | None:
        return _NONE._replace(reasons=[(self.trial.error, "")]) if self.trial.error else None

    @property
    def basis(self) -> str:
        return f"This is not a prediction: the Python SDK, mcp {self.trial.version}, read the server."

    def weights(self) -> Counter[str]:
        return Counter({key: 100 for key, refusal in self.trial.outcomes.items() if refusal})

    def outcome(self, skill: SkillResult) -> SkillOutcome:
        if skill.key in self.result.unlisted:
            return _UNLISTED
        if skill.key not in self.trial.outcomes:
            return self.overall or _REFUSED._replace(reasons=[("it is not in the SDK's listing", "")])
        refusal = self.trial.outcomes[skill.key]
        return _REFUSED._replace(reasons=[(refusal, "")]) if refusal else _LOADS


MatrixColumn = HostColumn | TrialColumn


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]
