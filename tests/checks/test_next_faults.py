"""A finding about frontmatter also names what would still be wrong after its fix."""

import pytest

from inspector.model.settings.target import PathTarget
from tests.support import finding, verify, write_tree


@pytest.mark.parametrize(
    ("text", "also"),
    [
        ("name: pdf\ndescription: Fills forms.\n\n# PDF\n\nSome prose.", ""),
        ("name: pdf\n\nSome prose.", "`description` is missing."),
        (
            "# name: pdf\ndescription: Fills forms.",
            "`name` is missing, because `#` makes its line a comment;",
        ),
        ("name: pdf\ndescription: Use when: asked\n---", ""),
        ("name: forms\ndescription: Use when: asked\n---", '`name` is "forms"; it must be `pdf`'),
    ],
)
def test_what_remains(tmp_path, text, also):
    folder = write_tree(tmp_path, {"pdf/SKILL.md": f"---\n{text}\n".encode()})
    message = finding(verify(PathTarget("skills", folder)), "frontmatter-invalid").message
    rest = message.partition(" Also, ")[2]
    assert rest.startswith(also) and bool(rest) == bool(also)
