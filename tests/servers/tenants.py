"""Gives each tenant of a scripted server its own skills, chosen by the bearer token."""

import threading
from dataclasses import replace

from tests.servers.scripted import RpcError


def token(name):
    return f"t0ken-of-{name}-8f3A9c"


class Tenants:
    """A server that filters correctly, until a test sets `public` or `unguarded`."""

    def __init__(self, server, **skills):
        self.skills = skills  # tenant -> the names of its skills
        self.public = set()  # methods
        self.unguarded = set()  # methods
        self.refusal = RpcError(-32602, "Unknown")
        self.requests = []  # (tenant, method, uri)
        self.server = server
        self._request = threading.local()
        server.on_http = self.identify
        server.edit("skills/list", lambda result, _: self._filter(result["skills"]))
        server.edit("resources/list", lambda result, _: self._filter(result["resources"]))
        for method in ("skills/get", "resources/read", "resources/directory/read"):
            server.answer(method, lambda params, method=method: self._guard(method, params["uri"]))
        lists = ("skills/list", "resources/list", "tools/list", "resources/directory/read")
        for method in (*lists, "server/discover", "skills/get", "resources/read"):
            server.edit(method, lambda result, _, method=method: self._mark(method, result))

    @property
    def caller(self):
        return self._request.caller

    def identify(self, request, message):
        sent = f"{request.path} {request.headers}"
        names = [name for name in self.skills if token(name) in sent]
        assert len(names) <= 1, "A request has the credentials of two tenants."
        self._request.caller = names[0] if names else "anonymous"
        if message:
            self.requests.append((self.caller, message["method"], message.get("params", {}).get("uri")))

    def targets(self, **options):
        base = self.server.http(**options)
        bearer = {name: {"Authorization": f"Bearer {token(name)}"} for name in self.skills}
        return [replace(base, name=name, headers=(bearer | {"anonymous": {}})[name]) for name in self.skills]

    def _may_see(self, uri):
        return uri.split("/")[2] in self.skills[self.caller]

    def _filter(self, items):
        items[:] = [item for item in items if self._may_see(item["uri"])]

    def _guard(self, method, uri):
        if method in self.unguarded or self._may_see(uri) or "no-such-name" in uri:
            return None
        return self.refusal

    def _mark(self, method, result):
        if method in self.public and "cacheScope" in result:
            result["cacheScope"] = "public"
