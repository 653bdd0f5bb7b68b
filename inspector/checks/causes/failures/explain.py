"""Why a connection or a request failed."""

from inspector.checks.causes.definition import first_cause
from inspector.checks.causes.failed_request import FailedRequest
from inspector.checks.causes.failures import auth, mutual_tls, process, proxy
from inspector.model.evidence.capture import Capture, Kind
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.results.findings import Cause


def explain_failure(failure: Failure, capture: Capture, names: tuple[str, ...] = ()) -> Cause | None:
    """Return the first known cause that fits. `names` are those of the requested file, if there is one."""
    if failure.kind in (FailureKind.STOPPED, FailureKind.LIMIT, FailureKind.BUILD, FailureKind.INPUT):
        return None
    causes = [*process.CAUSES, *mutual_tls.CAUSES, *proxy.CAUSES, *auth.CAUSES]
    if capture.origin.kind is Kind.SITE:  # the others are about MCP
        causes = [*mutual_tls.CAUSES]
    return first_cause(causes, FailedRequest(failure, capture, names))
