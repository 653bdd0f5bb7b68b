"""Why a connection or a request failed, by the tables for commands, proxies and access."""

from inspector.checks.causes.diagnosis import first_cause
from inspector.checks.causes.failed_request import FailedRequest
from inspector.checks.causes.failures.auth import ACCESS
from inspector.checks.causes.failures.process import COMMANDS
from inspector.checks.causes.failures.proxy import ON_THE_WAY
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.results.findings import Cause


def explain_failure(failure: Failure, capture: Capture, names: tuple[str, ...] = ()) -> Cause | None:
    if failure.kind in (FailureKind.STOPPED, FailureKind.LIMIT, FailureKind.BUILD):
        return None
    return first_cause((*COMMANDS, *ON_THE_WAY, *ACCESS), FailedRequest(failure, capture, names))
