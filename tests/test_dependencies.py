"""What the source imports is declared, and of the SDK it uses only public names."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
USED_BY_AIOHTTP = {"brotli"}  # it decodes that encoding only if the package is installed


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_names():
    for path in (ROOT / "inspector").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_declared_packages_are_those_that_are_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    # A line with a marker holds a version back on one platform.
    declared = {normal(re.match(r"[\w.-]+", line)[0]) for line in project["dependencies"] if ";" not in line}
    modules = {name.partition(".")[0] for name in imported_names()}
    modules -= {*sys.stdlib_module_names, "inspector", "_typeshed"}
    providers = packages_distributions()
    assert {normal(providers[module][0]) for module in modules} | USED_BY_AIOHTTP == declared


def test_no_private_name_of_the_sdk_is_imported():
    of_sdk = [name for name in imported_names() if name.startswith("mcp")]
    assert of_sdk and not [name for name in of_sdk if "._" in name]
