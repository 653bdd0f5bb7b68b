"""Which certificates are trusted, and which proxy a sign-in goes through."""

import json
import os
import shutil
import socket
import ssl
import subprocess
from dataclasses import replace

import pytest
import trustme

from inspector.model.secrets.known_secrets import Secrets
from inspector.sources.python_sdk import try_python_sdk
from tests.platforms import needs_certificate_checks, posix_only
from tests.servers.scripted import Http
from tests.sources.clients import run
from tests.support import finding, needs, verify


@pytest.fixture(autouse=True)
def no_network_variables(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


def tls_signed_by(authority):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    return tls


def openssl(folder, line):
    needs(shutil.which("openssl"), "OpenSSL")
    return subprocess.check_output(["openssl", *line.split()], cwd=folder, text=True).strip()


@needs_certificate_checks
def test_ca_from_plain_openssl_is_trusted(greeter, tmp_path):
    """Such a CA has no key usage, which Python requires by default from 3.13 on."""
    key = "-newkey rsa:2048 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    openssl(tmp_path, f"req -x509 {key} -keyout ca.key -out ca.pem -subj /CN=Test")
    openssl(tmp_path, f"req {key} -keyout key.pem -out csr -subj /CN=server")
    openssl(tmp_path, "x509 -req -in csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out cert.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    target = greeter.http(tls)
    assert verify(replace(target, ca_file=tmp_path / "ca.pem")).verdict == "passed"
    assert "not trusted" in finding(verify(target), "connection-failed").message


def test_missing_ssl_cert_file_is_named_only_where_it_matters(greeter, tmp_path, monkeypatch):
    secure = greeter.http(tls_signed_by(trustme.CA()))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    message = finding(verify(secure), "connection-failed").message
    assert "SSL_CERT_FILE" in message and "gone.pem" in message
    assert verify(greeter.http()).verdict == "passed"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
@needs_certificate_checks
def test_certificates_from_a_variable_are_trusted(greeter, tmp_path, monkeypatch, variable):
    authority = trustme.CA()
    file = tmp_path / "0123abcd.0"
    authority.cert_pem.write_to_path(file)
    monkeypatch.setenv(variable, str(file if variable == "SSL_CERT_FILE" else tmp_path))
    assert verify(greeter.http(tls_signed_by(authority))).verdict == "passed"


@posix_only("Windows has no store of files")
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_variable_adds_to_the_systems_store(greeter, tmp_path, monkeypatch, variable):
    system = trustme.CA()
    system.cert_pem.write_to_path(tmp_path / "system.pem")
    paths = ssl.get_default_verify_paths()._replace(openssl_cafile=str(tmp_path / "system.pem"))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    file = tmp_path / "0123abcd.0"
    trustme.CA().cert_pem.write_to_path(file)
    monkeypatch.setenv(variable, str(file if variable == "SSL_CERT_FILE" else tmp_path))
    assert verify(greeter.http(tls_signed_by(system))).verdict == "passed"


@pytest.fixture
def sign_in_through_proxy(serve, monkeypatch):
    """Return a local server whose issuer only the proxy can reach, and the requests that the proxy got."""
    server, proxy = serve({}), serve({})
    target = server.http()
    tunnels = []

    def on_http(request, message):
        if message:
            return Http(401, headers={"WWW-Authenticate": "Bearer"})
        metadata = {"resource": target.url, "authorization_servers": ["https://issuer.test"]}
        return Http(200, json.dumps(metadata).encode())

    def refuse_tunnel(request):
        tunnels.append(request.path)
        request.send_error(403)

    def look_up(host, *rest, **more):
        assert host in ("127.0.0.1", b"127.0.0.1"), "The proxy was skipped."
        return real_look_up(host, *rest, **more)

    real_look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr("tests.servers.scripted._HttpHandler.do_CONNECT", refuse_tunnel, raising=False)
    server.on_http = on_http
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy.http().url.removesuffix("/mcp"))
    return target, tunnels, proxy


@pytest.mark.parametrize("all_proxy", ["", "socks5://127.0.0.1:1"])
def test_sign_in_chooses_the_proxy_for_each_url(sign_in_through_proxy, monkeypatch, all_proxy):
    target, tunnels, proxy = sign_in_through_proxy
    monkeypatch.setenv("all_proxy", all_proxy)
    assert "needs a sign-in" in finding(verify(target), "connection-failed").message
    assert set(tunnels) == {"issuer.test:443"} and not proxy.http_headers


def test_sign_in_names_a_socks_proxy_that_it_needs(sign_in_through_proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", "socks5://127.0.0.1:1")
    assert "'socks5'" in finding(verify(sign_in_through_proxy[0]), "connection-failed").message


@needs_certificate_checks
def test_the_python_sdk_gets_the_same_trust(greeter, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    target = greeter.http(tls_signed_by(authority))
    assert run(try_python_sdk(target, "http", Secrets())).error
    for usable in (replace(target, ca_file=tmp_path / "ca.pem"), greeter.http()):
        assert run(try_python_sdk(usable, "http", Secrets())).error is None
