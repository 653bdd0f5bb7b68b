import ast
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[1] / "packaging"


@pytest.mark.parametrize("name", ["bootstrap", "provisioning", "wine", "windows_git"])
def test_the_python_of_a_new_mac_gets_far_enough_to_be_told_that_it_is_too_old(name):
    assert ast.parse((PACKAGING / f"{name}.py").read_bytes(), feature_version=(3, 9)).body
