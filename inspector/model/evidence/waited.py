"""The record of a wait for a deploy."""

from enum import StrEnum

from inspector.model.frozen import frozen


class Awaited(StrEnum):
    """What a wait is for. Each value completes "Waiting for …"."""

    SERVER = "the server to answer"
    RATE_LIMIT = "the server to accept requests"
    REPLICAS = "the replicas to agree"
    DEPLOY = "the deploy to finish"
    SOURCE = "the version in the source folder"
    SKILLS = "the skills that the project expects"
    CONFIRMATION = "more samples to agree"


@frozen
class Waited:
    seconds: float
    attempts: int  # those that ran to their end, and at least 1
    still_awaited: Awaited | None = None  # set if the wait gave up, or was stopped
