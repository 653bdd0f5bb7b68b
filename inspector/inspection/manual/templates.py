"""Starting points for a manual request: a template for each method, or a masked earlier request."""

from dataclasses import replace
from functools import partial

from inspector import __version__
from inspector.content import strict_json
from inspector.model.errors import InputError
from inspector.model.evidence.capture import EXTENSION, Capture
from inspector.model.evidence.traffic import Exchange
from inspector.model.manual_request import ManualRequest
from inspector.model.settings.target import OUR_CLIENT_NAME, Era
from inspector.model.values import Json, string
from inspector.reports.copy_as.requests import own_params
from inspector.sources.wire.negotiation import LEGACY_REVISIONS

TEMPLATES: dict[str, dict[str, Json]] = {
    "skills/list": {},
    "skills/get": {"uri": ""},
    "resources/read": {"uri": ""},
    "resources/directory/read": {"uri": ""},
    "resources/list": {},
    "resources/templates/list": {},
    "tools/list": {},
    "prompts/list": {},
    "server/discover": {},
    "initialize": {
        "protocolVersion": LEGACY_REVISIONS[0],
        "capabilities": {"extensions": {EXTENSION: {}}},
        "clientInfo": {"name": OUR_CLIENT_NAME, "version": __version__},
    },
    "ping": {},
}


def uris_for(method: str, capture: Capture | None) -> list[str]:
    """Return the listed URIs that this method accepts."""
    if capture is None:
        return []
    found: list[str] = []
    for skill in capture.skills:
        if method == "skills/get":
            found.append(skill.entry.uri or "")
        elif method == "resources/directory/read":
            root = skill.entry.root or ""
            found += [root, *sorted(folder for folder in skill.entry.folders() if folder.startswith(root))]
        else:
            found += skill.file_uris()
    return [uri for uri in dict.fromkeys(found) if uri]


def from_template(method: str, capture: Capture | None, near: str = "") -> ManualRequest:
    """Return a method's template, with the listed URI that is closest to `near`."""
    params = dict(TEMPLATES.get(method, {}))
    if "uri" in params:
        choices = uris_for(method, capture) or [near]
        params["uri"] = max(choices, key=partial(_shared_segments, near))
    return ManualRequest(method, params)


def _shared_segments(one: str, other: str) -> int:
    shared = 0
    for ours, theirs in zip(one.split("/"), other.split("/"), strict=False):
        if ours != theirs:
            break
        shared += 1
    return shared


def from_exchange(exchange: Exchange, usual_era: Era | None) -> ManualRequest:
    """Copy a logged request, with its client. Raise `InputError` if the log has no complete request."""
    try:
        message = strict_json.load(exchange.request)
    except ValueError:
        message = None
    method = string(message, "method")
    if method is None:
        raise InputError("That exchange has no complete request to edit.")
    params = own_params(message, exchange)
    if not isinstance(params, dict):
        params = {}
    request = ManualRequest(method, params, copied_from=exchange.number)
    era = Era.LEGACY
    if exchange.is_modern:
        era = Era.MODERN
    if era is not usual_era:
        request = replace(request, era=era)
    if exchange.connection:
        client = exchange.connection
        request = replace(request, client_name=client.client_name, capabilities=client.capabilities)
    return request
