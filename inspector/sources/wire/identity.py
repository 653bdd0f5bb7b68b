"""How the client identifies itself to a server."""

from collections.abc import Mapping
from dataclasses import field

from inspector import __version__
from inspector.model.evidence.capture import EXTENSION, MODERN_REVISION
from inspector.model.frozen import frozen
from inspector.model.settings.target import OUR_CLIENT_NAME, Era, ServerTarget
from inspector.model.values import Json


@frozen
class Identity:
    era: Era | None = None  # `None` uses the target's setting
    name: str = OUR_CLIENT_NAME
    version: str = __version__
    # Some servers hide their skills from a client that does not declare the extension.
    capabilities: Json = field(default_factory=lambda: {"extensions": {EXTENSION: {}}})
    meta: Mapping[str, Json] = field(default_factory=dict)  # added to the `_meta` of each request

    @property
    def client_info(self) -> Json:
        return {"name": self.name, "version": self.version}

    @property
    def user_agent(self) -> str:
        return f"{self.name}/{self.version}"

    @property
    def modern_meta(self) -> Mapping[str, Json]:
        return {
            "io.modelcontextprotocol/protocolVersion": MODERN_REVISION,
            "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            "io.modelcontextprotocol/clientInfo": self.client_info,
            **self.meta,
        }


DEFAULT_IDENTITY = Identity()


def own_identity(target: ServerTarget) -> Identity:
    return Identity(name=target.client_name or OUR_CLIENT_NAME)
