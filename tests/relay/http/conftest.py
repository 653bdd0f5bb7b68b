import pytest


@pytest.fixture
def file(tmp_path):
    return tmp_path / "host.skillsrec"
