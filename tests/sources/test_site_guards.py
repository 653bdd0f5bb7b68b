"""Where a site's requests and credentials may go. Here, 127.0.0.1 is public and 127.0.0.2 private."""

import socket
import ssl

import pytest

from inspector.model.settings.target import ServerTarget
from inspector.sources.sites.web import is_public
from tests.servers.mutual_tls import Certificates
from tests.servers.site import INDEX, Site, moved, published, text
from tests.support import finding, verify

TOKEN = "tok-4f9a1c7e2b8d"


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The addresses of each name. No other name resolves, and no proxy of the environment is used."""
    known = {
        "intranet.test": ["127.0.0.2"],
        "two.test": ["127.0.0.2", "127.0.0.3"],
        "site.test": ["127.0.0.1"],
    }
    known |= {address: [address] for address in ("127.0.0.1", "127.0.0.2")}

    def resolve(host, port, *_, **__):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Unknown name")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port or 0)) for address in known[host]]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr("inspector.sources.wire.http.network.getproxies", dict)
    monkeypatch.setattr("inspector.sources.sites.web.is_public", lambda address: address == "127.0.0.1")
    return known


@pytest.fixture
def intranet():
    try:
        site = Site({"*": text()}, host="127.0.0.2")
    except OSError:
        pytest.skip("This system has only one loopback address")
    with site:
        yield site


def was_blocked(result):
    return result.verdict == "incomplete" and "not known to be public" in finding(result, "no-answer").message


def test_which_addresses_are_public():
    private = (
        "10.0.0.1 172.16.0.1 192.168.0.1 127.0.0.1 0.0.0.0 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1%1"
    )
    private += " fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert not any(map(is_public, private.split()))
    assert all(
        map(is_public, ["93.184.215.14", "2606:4700::1", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"])
    )


@pytest.mark.parametrize("host", ["127.0.0.2", "intranet.test", "two.test"])
@pytest.mark.parametrize("by_redirect", [False, True])
def test_a_public_index_reaches_no_private_address(intranet, host, by_redirect):
    url = f"http://{host}:{intranet.server_port}/SKILL.md"
    with Site(published(served=moved(url)) if by_redirect else published(url=url)) as site:
        assert was_blocked(verify(site.target())) and not intranet.requests


def test_a_public_index_cannot_itself_move_to_a_private_address(intranet):
    with Site({INDEX: moved(intranet.url + INDEX)}) as site:
        assert finding(verify(site.target()), "index-unavailable") and not intranet.requests


def test_a_private_index_may_list_private_addresses(intranet):
    intranet.files = published()
    assert verify(intranet.target()).verdict == "passed"


def test_an_index_that_moved_to_a_public_address_is_public(intranet):
    with Site(published()) as site:
        intranet.files = published() | {INDEX: moved(site.url + INDEX)}
        assert verify(intranet.target()).verdict == "incomplete" and intranet.paths == [INDEX]


def test_a_name_that_turns_private_is_not_followed(intranet, names):
    class Rebinding(dict):
        def get(self, *words):
            names["site.test"] = ["127.0.0.2"]
            return super().get(*words)

    with Site(Rebinding(published(url=f"http://site.test:{intranet.server_port}/SKILL.md"))) as site:
        result = verify(ServerTarget("a", url=f"http://site.test:{site.server_port}{INDEX}"))
    assert result.verdict == "incomplete" and not intranet.requests


@pytest.mark.parametrize(
    ("host", "is_allowed"), [("site.test", True), ("intranet.test", False), ("unknown.test", False)]
)
def test_a_proxy_is_asked_only_for_public_addresses(host, is_allowed):
    url = f"http://{host}:81/SKILL.md"
    files = {f"http://site.test{path}": content for path, content in published(url=url).items()}
    with Site(files | {url: text()}) as proxy:  # it answers by itself
        result = verify(ServerTarget("a", url=f"http://site.test{INDEX}", proxy=proxy.url))
    assert (url in proxy.paths, result.verdict == "passed") == (is_allowed, is_allowed)


@pytest.mark.parametrize("by_redirect", [False, True])
def test_credentials_go_only_to_the_origin_that_was_given(tmp_path, by_redirect):
    certificates = Certificates(tmp_path)
    with Site({"*": text()}, certificates.server_context(mode=ssl.CERT_OPTIONAL)) as other:
        url = f"{other.url}/SKILL.md"
        files = published(served=moved(url)) if by_redirect else published(url=url)
        with Site(files, certificates.server_context()) as site:
            own = site.url.replace("//", "//me:pass-7e2b8d4f@") + INDEX
            result = verify(certificates.target(own, "alice", headers={"X-Token": TOKEN}))
    assert result.verdict == "passed" and all(site.certificates)
    assert all(headers["X-Token"] == TOKEN and headers["Authorization"] for _, _, headers in site.requests)
    [(_, _, headers)] = other.requests
    assert not any(other.certificates) and "X-Token" not in headers and "Authorization" not in headers
