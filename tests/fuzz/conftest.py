import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """A generated path, relative or with `~`, leads into the test's folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
