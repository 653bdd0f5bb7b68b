"""A fixed redirect URI, a client ID metadata document, scopes and a resource, through the real flow."""

import asyncio
import json
import socket
import threading
from dataclasses import replace

import httpx2
import pytest

from inspector.config.servers.saved_servers import find_saved
from inspector.inspection.session import inspect_once
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import OAuth, ServerTarget
from inspector.sources.targets import checked
from inspector.sources.wire.client import sign_out
from inspector.sources.wire.monitor import Monitor
from tests.sources.test_sign_in import guarded, with_browser  # noqa: F401 - a fixture
from tests.support import finding, run_cli, verify

DOCUMENT = "https://client.example/inspector.json"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="there is no IPv6 loopback")


class Provider:
    def __init__(self, target, folder):
        self.target = target
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.redirect = f"http://localhost:{self.port}/callback"

    def knows(self, client_id, redirect):
        (self.folder / "clients.json").write_text(json.dumps({client_id: redirect}))

    def declares(self, **metadata):
        metadata["issuer"] = self.target.url.removesuffix("/mcp")
        metadata["token_endpoint_auth_methods_supported"] = ["none", "client_secret_post"]
        (self.folder / "metadata.json").write_text(json.dumps(metadata))

    def with_(self, **settings):
        return replace(self.target, oauth=OAuth(**settings))

    def asked(self):
        (line,) = (self.folder / "asked").read_text().splitlines()
        return json.loads(line)


@pytest.fixture
def provider(guarded, tmp_path):  # noqa: F811
    return Provider(guarded, tmp_path)


@pytest.mark.parametrize("form", ["http://localhost:{}/callback", "http://127.0.0.1:{}/"])
def test_a_registered_client_comes_back_to_its_exact_redirect(provider, form, system_keyring):
    redirect = form.format(provider.port)
    provider.knows("app", redirect)
    target = provider.with_(client_id="app", redirect_uri=redirect, scope="read", resource="api://skills")
    assert with_browser(target)[0].verdict == "passed"
    assert verify(target).verdict == "passed"
    assert provider.asked() == {
        "client_id": "app",
        "redirect_uri": redirect,
        "scopes": ["read"],
        "resource": "api://skills",
    }
    assert asyncio.run(sign_out(target))


@pytest.mark.parametrize("address", ["127.0.0.1", pytest.param("[::1]", marks=needs_ipv6)])
def test_localhost_listens_on_ipv4_and_ipv6_and_ignores_a_stray_request(provider, address):
    strays = []

    def browse(url):
        with httpx2.Client(trust_env=False) as browser:
            strays.append(browser.get(f"{provider.redirect}?code=x&state=wrong").status_code)
            while url:
                url = browser.get(url.replace("//localhost", f"//{address}")).headers.get("location")

    monitor = Monitor(open_browser=lambda url: threading.Thread(target=browse, args=(url,)).start())
    target = provider.with_(redirect_uri=provider.redirect)
    assert asyncio.run(inspect_once(target, Depth.FULL, Policy(), monitor=monitor)).verdict == "passed"
    assert strays == [404] and provider.asked()["redirect_uri"] == provider.redirect
    socket.create_server(("127.0.0.1", provider.port)).close()  # it is free again


@pytest.mark.parametrize(
    ("address", "family"),
    [("127.0.0.1", socket.AF_INET), pytest.param("::1", socket.AF_INET6, marks=needs_ipv6)],
)
def test_a_port_in_use_is_named(provider, address, family):
    with socket.create_server((address, provider.port), family=family):
        result, _ = with_browser(provider.with_(redirect_uri=provider.redirect))
    message = finding(result, "connection-failed").message
    assert f"Port {provider.port} of the redirect URI is in use on {address}" in message


def test_a_metadata_document_is_the_client_id(provider):
    provider.declares(client_id_metadata_document_supported=True)
    provider.knows(DOCUMENT, provider.redirect)
    told = []
    target = provider.with_(client_metadata_url=DOCUMENT, redirect_uri=provider.redirect)
    assert with_browser(target, told)[0].verdict == verify(target).verdict == "passed"
    assert provider.asked()["client_id"] == DOCUMENT and "not used" not in str(told)


def test_a_document_needs_no_fixed_redirect_where_the_issuer_names_itself(provider):
    provider.declares(
        client_id_metadata_document_supported=True, authorization_response_iss_parameter_supported=True
    )

    def browse(url):
        provider.knows(DOCUMENT, url.rpartition("/")[0] + "/cimd/callback")  # any port, as RFC 8252 has it
        options = {"follow_redirects": True, "trust_env": False}
        threading.Thread(target=httpx2.get, args=(url,), kwargs=options).start()

    target = provider.with_(client_metadata_url=DOCUMENT)
    result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), monitor=Monitor(open_browser=browse)))
    assert result.verdict == "passed" and provider.asked()["client_id"] == DOCUMENT


@pytest.mark.parametrize(("supported", "cause"), [(False, "document_supported"), (True, "`iss`")])
def test_an_ignored_metadata_document_is_reported(provider, supported, cause):
    provider.declares(client_id_metadata_document_supported=supported)
    told = []
    assert with_browser(provider.with_(client_metadata_url=DOCUMENT), told)[0].verdict == "passed"
    assert provider.asked()["client_id"] != DOCUMENT
    assert any("is not used" in line and cause in line for line in told)


@pytest.mark.parametrize(
    "settings",
    [
        {"redirect_uri": "https://example.com/callback"},
        {"redirect_uri": "http://0.0.0.0:8080/callback"},
        {"redirect_uri": "http://localhost:80@example.com/"},
        {"redirect_uri": "http://localhost/callback"},
        {"redirect_uri": "http://localhost:99999/callback"},
        {"redirect_uri": "http://localhost:8080/a#b"},
        {"client_metadata_url": "http://example.com/client.json"},
        {"client_metadata_url": "https://example.com/"},
        {"client_metadata_url": "https://me:pw@example.com/client.json"},
        {"client_metadata_url": DOCUMENT, "client_id": "app"},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(InputError, match=r"redirect URI|metadata URL"):
        checked(ServerTarget("a", url="https://example.com/mcp", oauth=OAuth(**settings)))


def test_the_options_are_saved_with_their_variables(monkeypatch):
    options = ["--redirect-uri=http://localhost:${PORT}/cb", f"--client-metadata-url={DOCUMENT}"]
    done = run_cli("servers", "add", "a", "https://example.com/mcp", *options, "--oauth-resource=api://a")
    assert done.returncode == 0
    monkeypatch.setenv("PORT", "8123")
    assert find_saved("a").target().oauth == OAuth(
        redirect_uri="http://localhost:8123/cb", client_metadata_url=DOCUMENT, resource="api://a"
    )
