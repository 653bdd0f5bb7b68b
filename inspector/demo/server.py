"""The demo's JSON-RPC server, for old and new protocols. It avoids the SDK, which refuses broken skills."""

import base64
import json
import sys
from typing import Any

from inspector.demo.catalog import DemoCatalog

_CAPABILITIES = {"resources": {}, "extensions": {"io.modelcontextprotocol/skills": {"directoryRead": True}}}
_TYPES = {"md": "text/markdown", "png": "image/png", "py": "text/x-python", "csv": "text/csv"}
_INVALID_PARAMS, _METHOD_NOT_FOUND = -32602, -32601


class DemoError(Exception):
    """A JSON-RPC error. Its arguments are the code and the message."""


def _resource(path: str) -> dict[str, str]:
    return {"uri": f"skill://{path}", "mimeType": _TYPES.get(path.rpartition(".")[2], "text/plain")}


def answer(catalog: DemoCatalog, method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Return the result for one request. Raises `DemoError`."""
    about = {"name": "field-kit", "version": "1.1.0" if catalog.is_next else "1.0.0"}
    path = str(params.get("uri")).removeprefix("skill://")
    below = [file.removeprefix(path + "/") for file in catalog.deployed() if file.startswith(path + "/")]
    match method:
        case "server/discover":
            meta = {"io.modelcontextprotocol/serverInfo": about}
            return {"supportedVersions": ["2026-07-28"], "capabilities": _CAPABILITIES, "_meta": meta}
        case "initialize":
            return {"protocolVersion": "2025-11-25", "capabilities": _CAPABILITIES, "serverInfo": about}
        case "ping":
            return {}
        case "tools/list":  # Copilot requests it from every server, and drops one that answers with an error
            return {"tools": []}
        case "skills/list" | "resources/list" if "cursor" in params:
            raise DemoError(_INVALID_PARAMS, "Unknown cursor")
        case "skills/list":
            return {"skills": [catalog.entry(root) for root in catalog.roots]}
        case "resources/list":
            fields = {root: catalog.entry(root)["frontmatter"] for root in catalog.roots}
            return {
                "resources": [
                    _resource(f"{root}/SKILL.md") | {"name": own["name"], "description": own["description"]}
                    for root, own in fields.items()
                ]
            }
        case "skills/get" if path.endswith("/SKILL.md") and path in catalog.files:
            return {"skill": catalog.entry(path.removesuffix("/SKILL.md"))}
        case "resources/read" if path in catalog.deployed():
            content = catalog.read(path)
            payload = (
                {"text": content}
                if isinstance(content, str)
                else {"blob": base64.b64encode(content).decode()}
            )
            return {"contents": [_resource(path) | payload]}
        case "resources/directory/read" if below:
            children = {name: bool(slash) for name, slash, _ in (rest.partition("/") for rest in below)}
            return {
                "resources": [
                    _resource(f"{path}/{name}")
                    | {"name": name}
                    | ({"mimeType": "inode/directory"} if is_folder else {})
                    for name, is_folder in children.items()
                ]
            }
        case "skills/get" | "resources/read" | "resources/directory/read":
            print(f"not found: {method} {path}", file=sys.stderr, flush=True)
            raise DemoError(_INVALID_PARAMS, f"No such resource: {path}")
    raise DemoError(_METHOD_NOT_FOUND, "Method not found")


def main() -> None:
    catalog = DemoCatalog(is_next=sys.argv[-1] == "demo-next")
    print(f"field-kit: serving {len(catalog.roots)} skills on stdio", file=sys.stderr, flush=True)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        params = request.get("params") or {}
        try:
            outcome = {"result": answer(catalog, request["method"], params)}
            if "io.modelcontextprotocol/protocolVersion" in params.get("_meta", {}):
                outcome["result"] |= {"resultType": "complete", "ttlMs": 60_000, "cacheScope": "public"}
        except DemoError as refusal:
            outcome = {"error": {"code": refusal.args[0], "message": refusal.args[1]}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
