"""Renamed skills and files, and those that must not count as renamed."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.diff.captures import compare
from inspector.diff.similarity import Phrases, similar_pairs
from inspector.model.settings.target import PathTarget
from inspector.reports.comparison import comparison_document
from tests.servers.scripted import skill_md
from tests.support import browse, run_cli, verify


def prose(seed, words=120):
    chance = random.Random(seed)
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(words)) + "\n"


@pytest.fixture
def between(serve):
    def compared(old, new):
        def encoded(files):
            return {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}

        return compare(verify(serve(encoded(old)).http()), verify(serve(encoded(new)).http()))

    return compared


@pytest.fixture
def files_between(between):
    def compared(old, new):
        def skill(files):
            return {"a/SKILL.md": skill_md("a")} | {f"a/{path}": text for path, text in files.items()}

        return between(skill(old), skill(new))

    return compared


def renames(changes, name):
    return {getattr(each.old, name): getattr(each.new, name) for each in changes if each.change == "renamed"}


def test_renamed_and_edited_file_shows_its_diff_and_keeps_its_findings(files_between):
    text = prose(1) + "[a](removed.md)\n"
    comparison = files_between({"old.md": text}, {"new.md": text + "One more line.\n"})
    assert not comparison.new_findings and len(comparison.unchanged_findings) == 1
    (skill,) = comparison_document(comparison)["skills"]
    removal, addition = skill["files"]
    assert skill["approval_revoked"]
    assert (removal["change"], removal["renamed_to"], removal["excerpt"]) == ("removed", "new.md", None)
    assert (addition["change"], addition["renamed_from"]) == ("added", "old.md")
    assert addition["excerpt"]["summary"] == "The text differs in 1 line."


def test_renamed_skill_hides_neither_its_approval_nor_its_new_script(between):
    old = {"one/SKILL.md": skill_md("one", prose(1)), "one/kept.py": "pass\n"}
    new = {"two/SKILL.md": skill_md("two", prose(1)), "two/kept.py": "pass\n", "two/run.sh": "true\n"}
    removal, addition = comparison_document(between(old, new))["skills"]
    assert (removal["change"], removal["renamed_to"]) == ("removed", "skill://two/SKILL.md")
    assert (addition["change"], addition["concerns"]) == ("added", ["new-script", "approval-revoked"])
    assert [(file["path"], file["concerns"]) for file in addition["files"]] == [
        ("SKILL.md", []),
        ("run.sh", ["new-script"]),
    ]


def test_text_that_is_renamed_to_a_script_is_new_and_shown_whole(files_between):
    document = comparison_document(files_between({"notes.txt": "echo hi\n"}, {"run.sh": "echo hi\n"}))
    addition = document["skills"][0]["files"][1]
    assert (addition["renamed_from"], addition["concerns"]) == ("notes.txt", ["new-script"])
    assert [row["new"]["pieces"][0][0] for row in addition["excerpt"]["rows"]] == ["echo hi"]


def test_rewritten_skill_is_matched_by_its_other_files(between):
    def skill(name, seed):
        files = {f"{name}/{number}.md": prose(number) for number in range(3)}
        return files | {f"{name}/SKILL.md": skill_md(name, prose(seed))}

    assert renames(between(skill("one", 10), skill("two", 11)).skills, "label") == {"one": "two"}


def test_skill_is_matched_by_its_frontmatter_in_a_saved_listing(serve, tmp_path):
    def listing(name):
        server = serve({f"{name}/SKILL.md": skill_md(name, description=prose(1, 40).strip())})
        run_cli("list", server.http().url, "-o", tmp_path / f"{name}.json")
        return browse(PathTarget(name, tmp_path / f"{name}.json"))

    assert renames(compare(listing("one"), listing("two")).skills, "label") == {"one": "two"}


@pytest.mark.parametrize(
    ("head", "others"),
    [
        ("# " + prose(0, 400), {}),
        ("/*\n" + prose(0, 400) + "*/\n", {}),
        (prose(0, 400), {"stays.md": prose(0, 400) + prose(3)}),
    ],
    ids=["comment", "block comment", "also in a file that stays"],
)
def test_boilerplate_pairs_no_files(files_between, head, others):
    comparison = files_between(others | {"a.txt": head + prose(1)}, others | {"b.txt": head + prose(2)})
    assert not renames(comparison.skills[0].files, "path")


def test_skills_from_one_template_are_paired_by_their_own_words(between):
    def skills(seeds):
        return {
            f"{name}/SKILL.md": skill_md(name, prose(0, 900) + prose(seed)) for name, seed in seeds.items()
        }

    comparison = between(skills({"a": 1, "b": 2, "c": 3}), skills({"x": 3, "y": 4, "z": 1}))
    assert renames(comparison.skills, "label") == {"a": "z", "c": "x"}


def test_equal_files_keep_their_names_where_they_can(files_between):
    comparison = files_between({"x/a.md": "same", "x/b.md": "same"}, {"y/b.md": "same", "z/a.md": "same"})
    assert renames(comparison.skills[0].files, "path") == {"x/a.md": "z/a.md", "x/b.md": "y/b.md"}


def test_a_sample_of_much_text_still_finds_each_pair():
    phrases = Phrases(total_bytes=80_000_000)
    removed = {str(seed): phrases.of(prose(seed, 700).encode()) for seed in range(50)}
    added = {str(seed): phrases.of((prose(seed, 700) + prose(-1, 50)).encode()) for seed in range(25, 75)}
    assert max(map(len, removed.values())) < 100
    assert similar_pairs(removed, added, [], phrases.min_shared) == {str(n): str(n) for n in range(25, 50)}


THINGS = st.dictionaries(st.sampled_from("abcdef"), st.sets(st.integers(0, 25), max_size=8))


@given(THINGS, THINGS, st.sets(st.integers(0, 25), max_size=5))
def test_pairs_are_one_to_one_and_ignore_traits_of_a_third_item(removed, added, remaining):
    pairs = similar_pairs(removed, added, [remaining], 1)
    assert len({*pairs.values()}) == len(pairs)
    for old, new in pairs.items():
        thirds = [removed[name] for name in removed if name != old] + [
            added[name] for name in added if name != new
        ]
        assert (removed[old] & added[new]).difference(remaining, *thirds)
    assert (
        similar_pairs(dict(reversed(removed.items())), dict(reversed(added.items())), [remaining], 1) == pairs
    )
