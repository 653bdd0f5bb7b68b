import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings
from keyring.backend import KeyringBackend

from inspector.store.files import HOME_VARIABLE
from tests.servers.scripted import ScriptedServer, skill_md
from tests.support import free_port, is_listening, wait_for

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# No test may touch the keyring of the person who runs it.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

# After `&` or `nohup` these are ignored, and every child would inherit that. A handler is not inherited.
for name in ("SIGINT", "SIGQUIT", "SIGHUP"):
    if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
        signal.signal(getattr(signal, name), lambda *_: None)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def data_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv(HOME_VARIABLE, str(home))
    monkeypatch.setattr("inspector.config.servers.keyring_store._in_memory", {})
    return home


@pytest.fixture
def serve():
    """Make scripted servers that are closed when the test ends."""
    servers = []

    def start(files, **options):
        servers.append(ScriptedServer(files, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def greeter(serve):
    """One healthy skill with two files."""
    return serve({"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"one\ntwo\n"})


@pytest.fixture
def listening():
    """Start a command whose last argument is the loopback port that it listens on."""
    processes = []

    def start(*command):
        port = free_port()
        processes.append(subprocess.Popen([*map(str, command), str(port)], stderr=subprocess.DEVNULL))
        wait_for(lambda: is_listening(port))
        return f"http://127.0.0.1:{port}"

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def system_keyring(monkeypatch):
    """Stands in for the desktop's keyring, and shows what was put there."""

    class Dictionary(KeyringBackend):
        priority = 0

        def __init__(self):
            self.secrets = {}

        def get_password(self, service, name):
            return self.secrets.get(name)

        def set_password(self, service, name, secret):
            self.secrets[name] = secret

        def delete_password(self, service, name):
            del self.secrets[name]

    backend = Dictionary()
    monkeypatch.setattr("keyring.core._keyring_backend", backend)
    return backend.secrets
