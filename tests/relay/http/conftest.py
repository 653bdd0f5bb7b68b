import socket

import pytest

from tests.relay.http.sockets import Wire


@pytest.fixture
def file(tmp_path):
    return tmp_path / "host.skillsrec"


@pytest.fixture
def wire():
    """A server that the test drives by hand, byte by byte."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield Wire(listening)
