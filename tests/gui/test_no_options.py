"""The window never names an option of the command line. Only its manual does."""

import ast
import re
from pathlib import Path

import inspector
from inspector.gui import theme
from inspector.gui.widgets.basics import for_window

SOURCE = Path(inspector.__file__).parent
DOCS = SOURCE.parent / "docs"
# These write for the terminal, for a file for the clipboard or for git.
NOT_IN_THE_WINDOW = (
    "cli/",
    "config/project/write.py",
    "reports/baseline.py",
    "reports/comparison.py",
    "reports/copy_as/",
    "reports/formats/",
    "reports/rule_pages.py",
    "reports/types.py",
    "sources/git/",
)
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def sentences_in(path):
    """Each string of several words that is not a docstring, with `X` for what an f-string fills in."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_no_rule_cause_error_or_notice_names_an_option():
    ours = set(OPTION.findall((DOCS / "command-line.md").read_text("utf-8")))
    texts = [
        text
        for path in SOURCE.rglob("*.py")
        if not path.relative_to(SOURCE).as_posix().startswith(NOT_IN_THE_WINDOW)
        for text in sentences_in(path)
        if " " in text
    ]
    texts += [path.read_text("utf-8") for path in theme.data_file("templates", "window").iterdir()]
    assert "--header" in ours and any("(--header)" in text for text in texts)
    assert [text for text in texts if ours.intersection(OPTION.findall(for_window(text)))] == []
