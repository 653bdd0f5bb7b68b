"""Archives whose names and links are odd, or whose bytes are damaged."""

from inspector.model.errors import InputError
from inspector.sources.targets import named_target
from tests.fuzz.damage import chances, spoil_bytes, spoil_text, utf8
from tests.fuzz.properties import check_reports, share_of
from tests.servers.scripted import skill_md
from tests.sources.test_archives import tarred, zipped
from tests.support import verify


def test_any_archive_is_read_or_refused(tmp_path):
    def has_skills(chance):
        def odd(text):
            return utf8(spoil_text(text, chance, ("../", "/", "\\", "skills/"))).decode(errors="replace")

        root = chance.choice(["", "package/", "app/skills/a/", odd("skills/a/")])
        members = [
            (root + "SKILL.md", chance.choice([skill_md("a"), utf8(f"---\nname: {odd('a')}\n---\n")])),
            (root + odd("notes.md"), b"one"),
            (root + "link", odd("../a/SKILL.md")),
            (odd("skills/b"), odd("/app/skills/a")),
            (chance.choice([".dockerenv", "a.nuspec", root + "plugin.json"]), b""),
        ]
        path = tmp_path / "app"
        path.write_bytes(chance.choice([zipped, tarred])(*members[: chance.randint(1, 5)]))
        try:
            result = verify(named_target(str(path)))
        except InputError as error:
            assert str(error).startswith("Cannot open")
            return False
        check_reports(result)
        return bool(result.skills)

    assert share_of(has_skills, chances, 30) > 0.5


def test_an_archive_with_damaged_bytes_is_read_or_refused(tmp_path):
    members = [("a/SKILL.md", skill_md("a")), ("a/link", "SKILL.md")]
    samples = [zipped(*members), *(tarred(*members, compression=each) for each in ("", "gz", "bz2", "xz"))]
    path = tmp_path / "app.zip"

    def has_skills(chance):
        path.write_bytes(spoil_bytes(chance.choice([samples[0], chance.choice(samples)]), chance))
        try:
            return verify(named_target(str(path))).skills
        except InputError as error:
            assert path.name in str(error)
            return False

    assert share_of(has_skills, chances, 80) > 0.1
