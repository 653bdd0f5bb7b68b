"""Offers each version of a server's replicas as a result of its own, so that they can be compared."""

from dataclasses import replace

from inspector.checks.judge import judge
from inspector.checks.replicas.captures import version_captures
from inspector.checks.replicas.versions import split_of
from inspector.checks.rules.completeness import BYTES_UNAVAILABLE
from inspector.checks.rules.replicas import describe_marks
from inspector.model.results.result import Result
from inspector.model.text import one_line


def version_labels(result: Result) -> list[str]:
    """Return a masked label for each version, or none if the replicas agree."""
    split = split_of(result.capture)
    if split is None or not split.is_lasting:
        return []
    labels = []
    for number, version in enumerate(split.versions, 1):
        share = f"Version {number}, {len(version.replies) / split.total:.0%} of replies"
        label = ", ".join([share, *describe_marks(version)[:1]])
        labels.append(one_line(result.capture.secrets.mask(label)))
    return labels


def judge_version(result: Result, position: int) -> Result:
    """Return the result that the version at this position in `version_labels` has alone."""
    split = split_of(result.capture)
    assert split is not None
    # The comparison itself names the files that were not read from this version.
    policy = replace(result.policy, ignore=result.policy.ignore | {BYTES_UNAVAILABLE.name})
    capture = version_captures(result.capture, split)[position]
    if split.unattributed and capture.handshake and isinstance(capture.handshake.reply.result, dict):
        # The handshake may be another version's, so do not show its name and version.
        reply = capture.handshake.reply
        nameless = replace(reply, result={**reply.result, "_meta": {}, "serverInfo": {}})
        capture = replace(capture, handshake=replace(capture.handshake, reply=nameless))
    return judge(capture, policy)
