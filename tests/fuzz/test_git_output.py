"""What git prints of commits whose names, links, attributes and messages are odd."""

from inspector.model.errors import InputError
from inspector.sources.git.parse_target import target_at
from tests.fuzz.damage import chances, spoil_text, utf8
from tests.fuzz.properties import check_reports, share_of
from tests.repositories import FIRST_SECOND, Repo
from tests.servers.scripted import skill_md
from tests.support import verify


def data(content):
    return b"data %d\n%s\n" % (len(content), content)


def quoted(path):
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in utf8(path))


def commit(repo, message, seconds, files):
    """Without a checkout, so the names need not suit this system. Each file is a mode and its bytes."""
    script = b"commit refs/heads/odd\ncommitter A <a@example.com> %d +0000\n" % seconds + data(utf8(message))
    for path, (mode, content) in files.items():
        script += b"M %d inline %s\n" % (mode, quoted(path)) + data(content)
    repo.git("-c", "core.protectNTFS=false", "fast-import", "--force", given=script)


def test_any_commit_is_read_as_a_folder(tmp_path):
    repo = Repo(tmp_path / "repo")

    def has_odd_names(chance):
        attributes = spoil_text("*.md text eol=crlf\n*.txt filter=lfs ident\n", chance)
        files = {
            "skills/a/SKILL.md": (100644, skill_md("a")),
            "skills/a/link.md": (120000, utf8(spoil_text("../a/SKILL.md", chance))),
            "skills/.gitattributes": (100644, utf8(attributes)),
        }
        # Git is slow to start on some systems, so a few commits have many names each.
        names = [f"n{spoil_text('otes.md', chance)}".replace("\0", "").replace("/", "") for _ in range(5)]
        for name in names:
            files[f"skills/a/{name}"] = (100644, b"one\n")
        files[f"skills/{names[0]}/.gitattributes"] = (100644, b"* -text\n")
        files[f"skills/{names[0]}/SKILL.md"] = (100644, skill_md("b"))
        seconds = chance.choice([0, FIRST_SECOND, 2**32 - 1])  # git on Windows takes no later date
        commit(repo, spoil_text("commit a\n\nBody", chance), seconds, files)
        try:
            result = verify(target_at("odd", repo.skills))
        except InputError as error:
            assert str(error).startswith("Cannot read")
            return False
        check_reports(result)
        return any(file.path in names for skill in result.skills for file in skill.files)

    assert share_of(has_odd_names, chances, 4) > 0
