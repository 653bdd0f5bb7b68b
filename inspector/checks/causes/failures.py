"""Why a connection or a request failed, by the tables for commands, proxies and access."""

from inspector.checks.causes.access import ACCESS
from inspector.checks.causes.commands import COMMANDS
from inspector.checks.causes.proxies import ON_THE_WAY
from inspector.checks.causes.refusal import Refusal
from inspector.checks.causes.suspects import first_cause
from inspector.model.capture import Capture
from inspector.model.findings import Cause
from inspector.model.replies import Failure, FailureKind


def explain_failure(failure: Failure, capture: Capture, names: tuple[str, ...] = ()) -> Cause | None:
    if failure.kind in (FailureKind.STOPPED, FailureKind.LIMIT, FailureKind.BUILD):
        return None
    return first_cause((*COMMANDS, *ON_THE_WAY, *ACCESS), Refusal(failure, capture, names))
