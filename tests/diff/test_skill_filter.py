"""A side that is limited to some skills proves nothing about the others."""

from inspector.diff.captures import compare
from inspector.model.settings.target import PathTarget
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree


def test_findings_of_a_skill_that_one_side_left_out_are_neither_new_nor_fixed(tmp_path):
    folder = PathTarget("skills", tmp_path)
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b", "[x](gone.md)")})
    narrow = verify(folder, only=["skill://a/SKILL.md"])
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a", "[x](gone.md)")})
    whole = verify(folder)

    forward = compare(narrow, whole)
    assert [finding.skill for finding in forward.new_findings] == ["skill://a/SKILL.md"]
    assert [finding.skill for finding in compare(whole, narrow).fixed_findings] == ["skill://a/SKILL.md"]
    assert forward.not_compared[-1] == "1 skill found on one side could not be checked on the other: b."
