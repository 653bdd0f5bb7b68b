"""Checks that all replicas of a server serve the same skills."""

from collections import Counter
from collections.abc import Iterable, Iterator

from inspector.checks.context import Catalog
from inspector.checks.mismatch_identity import fingerprint
from inspector.checks.replicas.answers import is_answered
from inspector.checks.replicas.failures import failures_of
from inspector.checks.replicas.versions import ServedVersion, split_of
from inspector.checks.rule import SKILLS_SPEC, Rule
from inspector.checks.rules.completeness import NO_ANSWER
from inspector.checks.rules.integrity import is_unanswered
from inspector.model import limits, uris
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import NOT_FOUND_CODES, FailureKind
from inspector.model.evidence.samples import SampledReply
from inspector.model.results.findings import Finding, Severity
from inspector.model.text import count, first_lines, shorten, some_of

REPLICAS_DIFFER = Rule(
    "replicas-differ",
    Severity.ERROR,
    "Replicas serve different versions",
    "A host can get a listing from one replica and a file from another. It then rejects the file, or asks"
    " for approval again.",
    "Deploy the same version to every replica, or take the outdated ones out of the load balancer."
    " If a deploy is under way, verify again when it has finished.",
    f"{SKILLS_SPEC}#verification-on-read",
)
INTERMITTENT_FAILURE = Rule(
    "intermittent-failure",
    Severity.ERROR,
    "Listing or reading skills fails some of the time",
    "A host whose request fails cannot load the skill. Behind a load balancer, the usual reason is one"
    " broken replica.",
    "Look for the error in the log of each replica. Repair the one that has it, or take it out of the load"
    " balancer.",
    f"{SKILLS_SPEC}#reading-skill-content",
    verdict_only=True,
    may_be_temporary=True,
)

_SKILLS_NAMED = 5
_NO_SKILLS = "the result has no `skills` array"
_NO_CONTENT = "the result has no usable content"


def check_replicas(catalog: Catalog) -> Iterator[Finding]:
    split = split_of(catalog.capture)
    if split is None or not split.is_lasting:
        return
    names = [shorten(_name_of(uri), 80) for uri in sorted(split.skills)]
    shares = [f"{len(version.replies) / split.total:.0%}" for version in split.versions]
    message = f"{len(shares)} versions gave {', '.join(shares[:-1])} and {shares[-1]} of the replies."
    if split.offers_differ:
        message += f" They differ in protocol or capabilities, which affects {count(len(names), 'skill')}."
    elif names:
        message += f" They differ in {count(len(names), 'skill')}: {some_of(names, _SKILLS_NAMED)}."
    lines = [
        f"Version {number}: {len(version.replies)} of {split.total} replies{_traits(version)}"
        for number, version in enumerate(split.versions, 1)
    ]
    if split.unattributed:
        lines.append(f"The handshakes name {some_of([shorten(name, 80) for name in split.unattributed])}.")
    elif not any(version.marks for version in split.versions):
        lines.append("No header or serverInfo tells them apart. Have each replica send X-Served-By.")
    difference = fingerprint(catalog.capture.secrets, sorted(split.skills))
    yield REPLICAS_DIFFER.finding(message, evidence="\n".join(lines), difference=difference)


def check_failures(catalog: Catalog) -> Iterator[Finding]:
    failures = failures_of(catalog.capture)
    if not failures.is_lasting:
        return
    failed = failures.failed_retries
    answered = list(filter(_is_servers_answer, failed))
    rule = INTERMITTENT_FAILURE if failures.is_intermittent and answered else NO_ANSWER
    first = (answered or failed)[0]
    problem = _most_common([first.reply.failure or (_NO_CONTENT if first.read else _NO_SKILLS)])
    message = (
        f"{first.reply.method} worked in the run, but {len(failed)} of"
        f" {count(len(failures.retries), 'fresh connection')} then failed: {problem}."
    )
    worked = {mark for each in failures.worked for mark in each.marks.items()}
    marks = sorted({mark for each in failed for mark in each.marks.items()} - worked) if worked else []
    lines = [f"Only the failed replies have {name}: {shorten(value, 80)}" for name, value in marks]
    evidence = "\n".join(first_lines(lines, 5))
    yield rule.finding(message, fix=INTERMITTENT_FAILURE.fix, evidence=evidence, reply=first.reply)


def _is_servers_answer(sampled: SampledReply) -> bool:
    """Return whether this reply would fail a run, and not only leave it incomplete."""
    if sampled.read:
        return not is_unanswered(sampled.read)
    failure = sampled.reply.failure
    return failure is None or (failure.answered and failure.kind is not FailureKind.HTTP)


def _name_of(uri: str) -> str:
    return (uris.skill_root(uri) or uri).removeprefix("skill://")


def describe_marks(version: ServedVersion) -> list[str]:
    """Return what only this version sends, as in `x-served-by: web-3`."""
    return [
        f"{name}: {some_of([shorten(value, 80) for value in values], 4)}"
        for name, values in version.marks.items()
    ]


def _traits(version: ServedVersion) -> str:
    traits = describe_marks(version)
    if version.lacks:
        traits.insert(0, f"lacks {version.lacks}")
    return "".join(f"; {trait}" for trait in traits)


def sampling_gaps(capture: Capture) -> Iterator[str]:
    """Say what the samples left out, and what else they showed."""
    if capture.sampling is None:
        return
    samples = capture.sampling.samples
    if capture.sampling.shortfall:
        yield capture.sampling.shortfall
    if failures := [each.failure or _NO_SKILLS for each in samples if not is_answered(each)]:
        yield f"{len(failures)} of {count(len(samples), 'sample')} got no listing: {_most_common(failures)}."
    served = {read.uri for read in capture.reads() if read.digest}
    reads = [read for read in capture.sampling.reads() if read.uri in served]
    # A file that is not found counts as another version.
    unread = [read for read in reads if not read.digest and read.reply.error_code not in NOT_FOUND_CODES]
    if unread:
        failure = _most_common(read.reply.failure or _NO_CONTENT for read in unread)
        yield f"{len(unread)} of {count(len(reads), 'sampled read')} failed, unlike in the run: {failure}."
    if len(capture.pages) > limits.SAMPLE_PAGES:
        yield f"Samples compared only the first {limits.SAMPLE_PAGES} of {len(capture.pages):,} pages."
    split = split_of(capture)
    if split and not split.is_lasting:
        skills = count(len(split.skills), "skill")
        yield f"{skills} changed during the run. Verify again to check the new version."


def _most_common(failures: Iterable[object]) -> str:
    return shorten(Counter(map(str, failures)).most_common(1)[0][0], 200).rstrip(".")
