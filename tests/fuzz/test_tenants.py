"""From damaged replies for one of two tenants to every report."""

import json

from inspector.reports import FORMATS
from inspector.reports.combined import combined
from tests.fuzz.damage import chances, spoil_document, utf8
from tests.fuzz.properties import check_reports, share_of
from tests.servers.scripted import Http, skill_md
from tests.servers.tenants import Tenants, token
from tests.support import verify_together

METHODS = ["server/discover", "skills/list", "resources/list", "skills/get", "resources/read"]


def test_damaged_replies_for_one_tenant_end_in_reports(serve):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in ("shared", "refunds", "merger")})
    tenants = Tenants(server, acme={"shared", "refunds"}, globex={"shared", "merger"})
    tenants.public = tenants.unguarded = {*METHODS} - {"server/discover"}
    tokens = [token(name) for name in tenants.skills]
    targets = tenants.targets(looks_again=False, samples=0, concurrency=1)

    def are_compared(chance):
        method = chance.choice(METHODS)
        sent = []

        def on_http(request, message):
            sent.append(f"{request.headers} {message}")
            tenants.identify(request, message)
            if message is None or (tenants.caller, message["method"]) != ("acme", method):
                return None
            reply = json.loads(server.respond(message))
            return Http(200, utf8(spoil_document(reply, chance, pieces=[token("acme")])))

        server.on_http = on_http
        results = verify_together(*targets)
        for result in results:
            check_reports(result)
        report = FORMATS["json"].render(combined(list(tenants.skills), results))
        assert not any(each in report for each in tokens)
        assert not any(all(each in request for each in tokens) for request in sent)
        return any(check.requests or check.accesses for each in results for check in each.capture.tenants)

    assert share_of(are_compared, chances, 12) > 0.3
