"""The layout of the source, and the lists of tests that follow it."""

import ast
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "inspector"


def listed_in(subset):
    return (ROOT / "tests" / subset).read_text().split()


def test_no_folder_but_the_widgets_has_more_than_18_modules():
    sizes = Counter(module.parent.relative_to(SOURCE).as_posix() for module in SOURCE.rglob("*.py"))
    assert [folder for folder, size in sizes.items() if size > 18] == ["gui/widgets"]


def test_class_names_are_unique():
    nodes = (node for module in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(module.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_quick_subset_has_tests_of_every_package():
    packages = {init.parent.name for init in SOURCE.glob("*/__init__.py")}
    assert packages <= {Path(name).parts[1] for name in listed_in("quick_subset.txt")}


@pytest.mark.parametrize("subset", ["quick_subset.txt", "windows_subset.txt"])
def test_a_subset_names_only_tests_that_exist(subset):
    for name in listed_in(subset):
        file, names_a_test, test = name.partition("::")
        source = (ROOT / file).read_text("utf-8")
        assert not names_a_test or f"def {test.partition('[')[0]}(" in source, name
