"""A pass judges skills while the server works, so that little is left for the end."""

import pytest

from inspector.checks import judge
from inspector.inspection.run import server_pass
from inspector.model.results.result import SkillStatus
from tests.servers.scripted import skill_md
from tests.support import verify

NAMES = [f"skill-{number}" for number in range(6)]


@pytest.mark.parametrize("files_for_later", [0, 3, 100])
def test_each_skill_is_judged_once_around_the_restart(serve, monkeypatch, files_for_later):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in NAMES})
    in_pass, checked = [], []
    run_checks = judge._judge_skill

    def judge_in_pass(skill, catalog):
        in_pass.append(skill.entry.name)
        return judge.judge_skill(skill, catalog)

    def count_checks(context):
        checked.append(context.skill.entry.name)
        return run_checks(context)

    monkeypatch.setattr(server_pass, "_JUDGED_DURING_RESTART", files_for_later)
    monkeypatch.setattr(server_pass, "judge_skill", judge_in_pass)
    monkeypatch.setattr(judge, "_judge_skill", count_checks)
    result = verify(server.stdio())
    assert sorted(in_pass) == sorted(checked) == NAMES
    assert [skill.status for skill in result.skills] == [SkillStatus.VERIFIED] * len(NAMES)
