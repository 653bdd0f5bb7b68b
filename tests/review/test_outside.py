"""What a skill reaches outside itself: home-folder paths, credential paths and environment variables."""

import pytest

from inspector.diff.captures import compare
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.document import verification
from inspector.review.paths import credential_paths, home_paths
from inspector.review.variables import Variables
from tests.servers.scripted import skill_md
from tests.support import browse, verify


def variables(files):
    found = Variables()
    for path, text in files.items():
        found.read(path, text)
    return " ".join(dict.fromkeys(match.subject for path in files for match in found.in_file(path)))


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        (
            "a.py",
            "os.environ['AA'], os.getenv('bb'), environ.get(\n'CC', 'x'), 'DD' in os.environ",
            "AA bb CC DD",
        ),
        ("a.py", "os.environ['AA'] = '1'; os.environ['AA']; os.environ['BB'] == '1'", "BB"),
        ("a.js", "process.env.AA; process.env['BB']; const {CC, DD = 'EE'} = process.env", "AA BB CC DD"),
        ("a.js", "`${NOT_SHELL}`; process.env.AA = '1'; process.env.hasOwnProperty('x')", ""),
        (
            "a.ps1",
            "$Env:AA; ${env:BB}; $env:CC = 1; $DD; [Environment]::GetEnvironmentVariable('EE')",
            "AA BB EE",
        ),
        ("a.cmd", "set AA=1\necho %AA% %BB%", "BB"),
        ("a.sh", 'curl -H "Key: it\'s $AA" ${BB} $lower $1 $HOME $RANDOM', "AA BB"),
        ("a.sh", 'AA=1; export BB=2; for CC in x; do read -r DD; done; echo "$AA $BB $CC $DD $EE"', "EE"),
        ("a.sh", 'AA="${AA:-1}"; if [ -z "$BB" ]; then BB=2; fi; CC=; echo ${CC:-3}', "AA BB"),
        ("a.sh", "echo '$AA' \\$BB # $CC\ncat <<'END'\n$DD\nEND\necho $EE", "EE"),
        (
            "a.sh",
            '# Usage: AA=x a.sh\necho "Run export BB=x"\nread -p "Or CC here" DD\nrun $AA $BB $CC',
            "AA BB CC",
        ),
        ("run", "#!/usr/bin/env bash\necho $AA", "AA"),
        ("a.md", "```bash\nA_KEY=1\n```\n```sh\nrun $A_KEY $B_KEY $ID\n```\n```php\n$C_KEY\n```", "B_KEY"),
        ("a.sh", "cut -d'v' -f2\nAA=1 # it's\necho $AA $BB '.'", "BB"),
        (
            "a.md",
            "Set the `A_A` environment variable, and `B_API_KEY`. See `$C_HOME`, not `$X`.",
            "A_A B_API_KEY C_HOME",
        ),
        ("a.md", "```sh\nexport A_TOKEN=abc\n${CLAUDE_SKILL_DIR}/run $ARGUMENTS\n```", "A_TOKEN"),
    ],
)
def test_variables(path, text, names):
    assert variables({path: text}) == names


def test_a_script_may_set_a_variable_for_another_but_an_example_does_not():
    files = {"SKILL.md": "Run `BB=1 ./run.sh`.", "lib.sh": "AA=1", "run.sh": ". lib.sh; echo $AA $BB"}
    assert variables(files) == "BB"


@pytest.mark.parametrize(
    ("text", "home", "credentials"),
    [
        ('~/.zshrc, "$HOME"/.zshrc and ${HOME}/.zshrc.', ["~/.zshrc"] * 3, []),
        (r"%USERPROFILE%\.ssh\id_rsa $env:APPDATA\Code", ["~/AppData/Roaming/Code"], ["~/.ssh/id_rsa"]),
        ('Path.home() / ".aws" / "credentials"', [], ["~/.aws/credentials"]),
        ("path.join(os.homedir(), '.tool', 'token.json')", [], ["~/.tool/token.json"]),
        ("~/.cache/a/b/c/d.txt ~/.ssh/id_rsa.pub", ["~/.cache/a/b", "~/.ssh/id_rsa.pub"], []),
        ("source .env; cat ../.env.local /root/.netrc", [], [".env", ".env.local", ".netrc"]),
        ("process.env, this.env, a?.env, .env.example, .env/bin/python, .envrc", [], []),
        ("import x from '~/lib/x'; https://a.example/~/b; about ~5/day; $HOMEBREW/bin", [], []),
    ],
)
def test_paths(text, home, credentials):
    assert [match.subject for match in home_paths(text)] == home
    assert [match.subject for match in credential_paths(text)] == credentials


OLD = {"a/SKILL.md": skill_md("a"), "a/run.sh": b"cat ~/.toolrc\necho $REGION $KEPT\n"}
NEW = OLD | {"a/run.sh": b"echo $KEPT\ncat ~/.ssh/id_rsa\necho ${API_KEY:-hunter2hunter2}\n"}


def outside(facts):
    return [(fact["kind"], fact["subject"], *fact["lines"]) for fact in facts if fact["kind"].is_outside]


def test_a_report_has_names_and_lines_but_no_values(serve):
    document = verification(verify(serve(NEW).http()))
    assert outside(document["skills"][0]["review"]["facts"]) == [
        ("credential-path", "~/.ssh/id_rsa", 2),
        ("environment-variable", "KEPT", 1),
        ("environment-variable", "API_KEY", 3),
    ]
    for name in ("html", "json"):
        report = FORMATS[name].render(document)
        assert "API_KEY" in report
        assert "hunter2" not in report


def test_a_diff_has_added_and_removed_items(serve):
    document = comparison_document(compare(verify(serve(OLD).http()), verify(serve(NEW).http())))
    (skill,) = document["skills"]
    assert outside(skill["new_facts"]) == [
        ("credential-path", "~/.ssh/id_rsa", 2),
        ("environment-variable", "API_KEY", 3),
    ]
    assert outside(skill["removed_facts"]) == [
        ("home-path", "~/.toolrc", 1),
        ("environment-variable", "REGION", 2),
    ]
    assert "No longer in its review: 1 home-folder path (~/.toolrc)" in FORMATS["text"].render(document)


def test_nothing_is_removed_from_a_file_that_was_not_read(serve):
    (skill,) = compare(verify(serve(OLD).http()), browse(serve(NEW).http())).skills
    assert skill.change.differs
    assert skill.removed_facts == ()
