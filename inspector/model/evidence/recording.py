"""What a host did on one recorded connection."""

from inspector.model.evidence.replies import Reply
from inspector.model.frozen import frozen
from inspector.model.settings.target import Era
from inspector.model.values import Json

HANDSHAKE_METHODS = {"server/discover": Era.MODERN, "initialize": Era.LEGACY}
OTHER_LISTS = ("tools/list", "prompts/list")  # some hosts drop a server if one of these fails


@frozen(slots=True)
class RecordedRequest:
    method: str
    seconds: float  # from the start of the connection
    uri: str | None = None
    error: str | None = None  # what came instead of a result
    is_answered: bool = True
    is_given_up: bool = False  # the host cancelled the request, or disconnected before the reply
    is_unrecorded: bool = False  # the recording does not show whether the host got a result
    entries: int | None = None  # how many skills the reply listed
    is_later_page: bool = False
    exchange: int | None = None  # its number in the traffic log


@frozen
class HostConnection:
    """One connection of a host to the server, as the relay recorded it."""

    number: int  # 0 means that the recording has no connection
    client_name: str | None = None
    client_version: str | None = None
    recognised_as: str = ""  # set only in a timeline
    capabilities: Json = None
    declares_extension: bool = False
    sends_progress_tokens: bool = False  # with every recorded request after the handshake
    era: Era | None = None
    revision: str | None = None
    requests: tuple[RecordedRequest, ...] = ()
    opened_in: int | None = None  # the earlier connection on which the host asked for `server/discover`
    discovery_timeout: float | None = None  # how long it waited for `server/discover`, if it then gave up
    unused_discovery: Reply | None = None  # a result of `server/discover` after which it fell back
    ending: str | None = None  # a sentence on how the connection ended; `None` if no end is recorded
    gaps: tuple[str, ...] = ()  # what is missing from its recording, one sentence each
    earlier: str | None = None  # a sentence about earlier connections that are not shown

    @property
    def host(self) -> str:
        name = " ".join(filter(None, (self.client_name, self.client_version))) or "An unnamed host"
        if self.recognised_as:
            return f"{name} ({self.recognised_as})"
        return name

    @property
    def asked_for_skills(self) -> bool:
        return any(request.method.startswith("skills/") for request in self.requests)
