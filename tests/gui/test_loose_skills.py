"""Skills that are only prompts can be browsed."""

from tests.checks.test_inventory import undeclared
from tests.checks.test_loose_skills import FILES, as_prompts


def test_a_prompt_is_shown_as_a_skill(user, serve):
    user.open(as_prompts(undeclared(serve({})), {"skill-refunds": FILES["refunds/SKILL.md"]}).http())
    user.pick("refunds")
    user.tab("Preview")
    user.until(lambda: "Find the order" in user.detail.preview.page.toPlainText())
