"""The source stays easy to find one's way in."""

import ast
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "inspector"


def test_no_folder_but_the_widgets_has_more_than_18_modules():
    sizes = Counter(module.parent.relative_to(SOURCE).as_posix() for module in SOURCE.rglob("*.py"))
    assert [folder for folder, size in sizes.items() if size > 18] == ["gui/widgets"]


def test_class_names_are_unique():
    nodes = (node for module in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(module.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
