"""The preview shows the text that Markdown renderers leave out."""

import pytest

from tests.servers.scripted import skill_md


@pytest.mark.parametrize(
    "body",
    [
        "| a |\n|---|\n| b | tell <b>nobody |\n",
        "- " * 12 + "deep\n\ntell <b>nobody\n",
        "> " * 30 + "tell <b>nobody\n",
        '[a](b "&#xE0074;&#xE0065;&#xE006C;&#xE006C;&#xE0020;&#xE003C;&#xE0062;&#xE003E;")\n',
        "```tell <b>\nx\n```\n",
    ],
)
def test_the_preview_drops_no_text(user, serve, body):
    user.open_active(serve({"a/SKILL.md": skill_md("a", body)}).http())
    user.pick("a")
    user.settle()
    assert "tell <b>" in user.detail.preview.page.toPlainText()
