"""Finding the error line in what real programs print when they fail."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.model.error_line import fatal_error, find_error_line, may_need_env_variable, tail_with_error
from inspector.model.settings.target import ServerTarget
from tests.support import finding, verify

JAVA = """class a { public static void main(String[] words) {
throw new RuntimeException("outer", new IllegalStateException("the point")); } }"""
CHAINED = "try:\n 1/0\nexcept Exception:\n raise KeyError('the point')"
GROUPED = "raise ExceptionGroup('tasks', [ValueError('the point')])"
RUST = 'fn main() { panic!("the point"); }'

FAILURES = [
    ("node a.js", "console.error('Error: lived through'); null.x", "TypeError: Cannot read properties"),
    ("node a.js", "require('./gone')", "Error: Cannot find module './gone'"),
    ("node a.mjs", "import 'gone'", "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'gone'"),
    ("node a.js", "let let = 1", "SyntaxError: "),
    ("node a.js", "require('fs').readFileSync('gone')", "Error: ENOENT"),
    ("node a.js", "throw new Error('a', {cause: new Error('the point')})", "[cause]: Error: the point"),
    ("node a.js", "throw 'the point'", "the point"),
    ("node a.js", "Promise.reject(new RangeError('the point'))", "RangeError: the point"),
    ("npm run gone --prefix . package.json", "{}", 'npm error Missing script: "gone"'),
    ("python a.py", CHAINED, "KeyError: 'the point'"),
    ("python a.py", GROUPED, "ValueError: the point"),
    ("python a.py", "class Odd(Exception): pass\nraise Odd('the point\\nmore')", "Odd: the point"),
    ("python a.py", "def (", "SyntaxError: "),
    ("python a.py", "raise SystemExit('Set API_URL first')", "Set API_URL first"),
    ("java a.java", JAVA, "Caused by: java.lang.IllegalStateException: the point"),
    ("java a.java", "class a { int x = y; }", "a.java:1: error: cannot find symbol"),
    ("perl a.pl", "die 'the point'", "the point at a.pl"),
    ("gcc -c a.c", "int a = b;\nint c = d;", "a.c:1:9: error: "),
    ("rustc a.rs", "fn main() { x; y; }", "error[E0425]: cannot find value `x`"),
    ("sh a.sh", f"echo '{RUST}' > a.rs; rustc a.rs && RUST_BACKTRACE=1 ./a", "the point"),
    ("sh a.sh", "no-such-program", "a.sh: "),
]


@pytest.mark.parametrize(("command", "source", "start"), FAILURES, ids=range(len(FAILURES)))
def test_the_error_line_of_a_real_failure(command, source, start, tmp_path):
    words = command.split()
    program = sys.executable if words[0] == "python" else shutil.which(words[0])
    if not program or ("rustc" in source and not shutil.which("rustc")):
        pytest.skip(f"{words[0]} is not installed")
    (tmp_path / words[-1]).write_text(source)
    done = subprocess.run(
        [program, *words[1:]], cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode and find_error_line(done.stderr).startswith(start), done.stderr


def test_a_long_stack_does_not_push_the_error_out_of_the_finding():
    script = "import sys; sys.exit('Error: Cannot find module x\\n' + ' at f (a:1)\\n' * 80 + 'Node.js v26')"
    found = finding(verify(ServerTarget("a", command=(sys.executable, "-c", script))), "connection-failed")
    assert found.evidence.startswith("Error: Cannot find module x") and found.cause.name == "module-missing"


@given(st.lists(st.sampled_from(["", "Error: x", "  at f (a:1)", "|", "Traceback (most recent call last):"])))
def test_the_tail_of_a_log_is_short_and_contains_the_error(lines):
    end = tail_with_error(lines, 4)
    assert len(end) <= 4 and end[-1:] == lines[-1:]
    assert find_error_line("\n".join(lines)) in "\n".join(end)


def test_a_labelled_error_outranks_the_detail_below_it():
    assert find_error_line("error: Failed to spawn: a\n  cause: No such file") == "error: Failed to spawn: a"


def crash(script):
    return finding(
        verify(ServerTarget("a", command=(sys.executable, "-S", "-c", script))), "connection-failed"
    )


def after(line, code):
    return f"import sys; print({line!r}, file=sys.stderr)\n{code}"


SURVIVED = [
    "optional .env not loaded (ENOENT)",
    "[2026-05-06 10:00:00] ERROR: cannot read the cache: ENOENT",
    "ImportError: No module named uvloop",
    "telemetry: connection refused",
    "API_KEY is not set",
]


@settings(derandomize=True)
@given(st.lists(st.sampled_from([*SURVIVED, "", "  at f (a:1)", "Server running on stdio", "Error: ENOENT"])))
def test_nothing_that_came_before_a_traceback_is_part_of_its_error(earlier):
    traceback = ["Traceback (most recent call last):", '  File "a.py", line 1', "AttributeError: skills"]
    assert fatal_error("\n".join(earlier + traceback)) == "AttributeError: skills"


HANDLED = "import traceback\ntry:\n open('gone')\nexcept OSError:\n traceback.print_exc()\n"


@pytest.mark.parametrize(
    "script",
    [
        *(after(line, "None.skills") for line in SURVIVED),
        HANDLED + "None.skills",
        "try:\n open('gone')\nexcept OSError:\n None.skills",
    ],
)
def test_an_error_that_the_server_survived_is_not_the_cause(script):
    found = crash(script)
    assert found.cause is None and "--inherit-env" not in found.fix
    assert find_error_line(found.evidence).startswith("AttributeError")


@pytest.mark.parametrize(
    "script",
    [
        after("WARNING: no such file: .env", "sys.exit('Bad port')"),
        after("optional .env not loaded (ENOENT)", "sys.exit(1)"),
        HANDLED + after("Server running on stdio", "sys.exit('Bad port')"),
    ],
)
def test_a_survived_error_is_not_the_cause_of_an_exit_without_an_exception(script):
    assert crash(script).cause is None


@pytest.mark.parametrize(
    ("script", "name"),
    [
        (after("ImportError: No module named uvloop", "open('gone')"), "path-missing"),
        (
            "try:\n open('gone')\nexcept OSError as error:\n raise RuntimeError('no') from error",
            "path-missing",
        ),
        ("raise SystemExit('error: Failed to spawn: a\\n  Caused by: No such file')", "path-missing"),
        ("import optional", "module-missing"),
    ],
)
def test_the_fatal_error_includes_its_details_and_direct_causes(script, name):
    assert crash(script).cause.name == name


@pytest.mark.parametrize(
    ("script", "is_advised"),
    [
        ("import os; os.environ['TOKEN']", True),
        ("raise RuntimeError('SKILLS_DIR is not set')", True),
        ("raise ValueError('Missing environment variable')", True),
        ("raise SystemExit(1)", True),
        ("{}['name']", False),
        ("1 / 0", False),
        ("class Odd(Exception): pass\nraise Odd('no')", False),
        ("import argparse; argparse.ArgumentParser('a').parse_args(['--port'])", False),
    ],
)
def test_advice_on_variables_needs_a_log_that_points_there_or_names_no_error(script, is_advised):
    assert ("--inherit-env" in crash(script).fix) is is_advised


@pytest.mark.parametrize(
    ("command", "source", "expected"),
    [
        ("python a.py", "import os\nos.getenv('GONE').strip()", True),
        ("node a.js", "process.env.GONE.trim()", True),
        ("node a.js", "require('./gone')", False),
        ("node a.mjs", "import 'gone'", False),
        ("node a.js", "require('path').join(1)", False),
    ],
)
def test_variables_in_the_traceback_of_a_real_program(command, source, expected, tmp_path):
    name, file = command.split()
    program = sys.executable if name == "python" else shutil.which(name)
    if not program:
        pytest.skip(f"{name} is not installed")
    (tmp_path / file).write_text(source)
    done = subprocess.run([program, file], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode and may_need_env_variable(done.stderr) is expected, done.stderr
