"""Decides when a target's build command runs."""

from collections.abc import Callable

from inspector.model.evidence.replies import Failure
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, Target
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.process.build import run_build


class Build:
    def __init__(self, target: Target, monitor: Monitor, secrets: Secrets) -> None:
        self._target = target
        self._monitor = monitor
        self._secrets = secrets
        self._has_succeeded = False

    async def run(self, *, must_build: bool, show_phase: Callable[[str], None]) -> Failure | None:
        """Run the target's build, if it has one. After a success, it runs again only if `must_build`."""
        target = self._target
        if (
            not isinstance(target, ServerTarget)
            or not target.build
            or (self._has_succeeded and not must_build)
        ):
            return None
        self._has_succeeded = False  # also if the build is cancelled
        show_phase("Building")
        failure = await run_build(target, self._monitor.log, self._secrets)
        self._has_succeeded = failure is None
        return failure
