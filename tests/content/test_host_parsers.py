"""Checks our parser, and our predictions for each host, against the real parsers."""

import contextlib
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from mcp.extensions.skills._verification import SkillVerificationError, verify_file
from mcp.extensions.skills.types import Skill

from inspector.checks.hosts import HOSTS
from inspector.checks.hosts.refusals import refusal_from
from inspector.content import frontmatter
from inspector.content.frontmatter.host_parsers import HostParser, losses
from inspector.model.values import same
from tests.hosts import processes
from tests.servers.scripted import ScriptedServer, skill_md
from tests.support import finding, needs, rules, verify

DRIVERS = Path(__file__).with_name("drivers")
SEED = int(os.environ.get("YAML_SEED", "1"))
HOW_MANY = int(os.environ.get("YAML_CASES", "1500"))
# What follows a key.
VALUES = [
    *(" b c", ' "one two"', " 'x y'", ' "one\n  two"', " one\n  two", "\n  text", " http://x/y?z # c"),
    *(" |\n  x\n  y", " >-\n  x\n\n  y", " |2\n   x", " |+\n  x\n", " >\n  x\n    y # z"),
    *(" [x, y]", " [x,\n  y]", ' {b: c, "d": 1}', " [{b: [c]}, 'd']", " {b}", " [b: c]", " []"),
    *("\n  b: c\n  d: 1", "\n- x\n- y", "\n  - b: c\n    d: e", "\n  'b': c", "\n  b: [x,\n   y]"),
    *(" &x b\nz: *x", " !!str 1", ' "x\\n\\u00e9"', ' "\\ud83d\\ude80"', "\n  1: b", "\n  ? b\n  : c"),
    *("\n  b: c\n  on: d", "\n  - x\n  - no", "\n  - on: x", " Yes # c", "\n  b: '1'\n  null: c", " >-\n  x"),
    *(" no", " 010", " 1.0", " 1e3", " 2026-05-06", " 12:30", " ~", "", " =", " true", "\n  <<: {b: c}"),
]
KEYS = [*("license", "compatibility-x", "k", "m", "allowed-tools") * 6, "on", "True", "content", '"q"']
TYPOS = [*" \t\n#:-?,[]{}\"'\\|>&*!%@1é", "", "", "\n ", "\n  ", " #", ": ", "- ", "\r\n", "\u2028", "\xa0"]
# npm `yaml` accepts a colon at any indentation, which the specification does not.
STRAY_COLON = re.compile(r"^ *:\s", re.MULTILINE)
OPENINGS = [*["---\n"] * 20, "--- \n", "\ufeff---\n", "---\r\n"]


def generated():
    chance = random.Random(SEED)
    for _ in range(HOW_MANY):
        keys = dict.fromkeys(chance.choices(KEYS, k=chance.randint(1, 2)))
        text = "".join(f"{key}:{chance.choice(VALUES)}\n" for key in keys)
        for _ in range(chance.choice([0, 0, 1, 1, 2])):
            at = chance.randrange(len(text) - 1)
            text = text[:at] + chance.choice(TYPOS) + text[at + chance.choice([0, 0, 1]) :]
        source = f"name: a\ndescription: d\n{text}"
        yield source, f"{chance.choice(OPENINGS)}{source}---\nBody\n"


def ask(command, cases, folder):
    done = subprocess.run(command, input=json.dumps(cases), capture_output=True, encoding="utf-8", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def listed_by_a_server(document):
    """Where the YAML is invalid, a lenient parser may still have given the server something to list."""
    if document.fields is not None:
        return document.fields
    try:
        return json.loads(json.dumps(yaml.load(document.yaml, yaml.CSafeLoader), default=str))
    except (yaml.YAMLError, TypeError, ValueError):
        return {"name": "a", "description": "d"}


def loads_in_python(case):
    skill = Skill.model_construct(uri="skill://a/SKILL.md", frontmatter=case["listed"], resources="dynamic")
    try:
        verify_file(skill, "SKILL.md", case["text"].encode(), allow_dynamic=True)
    except SkillVerificationError:
        return False
    return True


def loads_in_copilot(cases):
    """Yield whether the runtime loads each case. Its parser has no API, so each is a skill on a server."""
    with processes.RealHosts(["copilot"]) as hosts:
        for start in range(0, len(cases), 20):
            by_root = {f"n{number}/a": case for number, case in enumerate(cases[start : start + 20])}
            server = ScriptedServer({f"{root}/SKILL.md": by_root[root]["text"].encode() for root in by_root})
            server.frontmatter = {root: case["listed"] for root, case in by_root.items()}
            with contextlib.closing(server):
                loaded = hosts.load_from(server.http().url, 60)["copilot"]["loaded"]
            yield from (server.uri(path) in loaded for path in server.files)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    needs(processes.are_installed(), "a real host")
    folder = tmp_path_factory.mktemp("hosts")
    cases = []
    for source, text in generated():
        listed = listed_by_a_server(frontmatter.parse(text.encode()))
        cases.append({"yaml": source, "text": text, "listed": listed})
    in_node = ask(("node", DRIVERS / "parsers.mjs", processes.PEERS), cases, folder)
    in_fast_agent = ask((processes.FAST_AGENT_PYTHON, DRIVERS / "fast_agent_manifest.py"), cases, folder)
    in_fastmcp = ask((processes.FASTMCP_PYTHON, DRIVERS / "fastmcp_frontmatter.py"), cases, folder)
    for case, node, fast_agent, fastmcp in zip(cases, in_node, in_fast_agent, in_fastmcp, strict=True):
        case["npm"] = node["fields"]
        case[HostParser.TYPESCRIPT_SDK] = node["loads"]
        case[HostParser.PYTHON_SDK] = loads_in_python(case)
        case[HostParser.FAST_AGENT] = fast_agent
        case[HostParser.FASTMCP] = fastmcp
    # The runtime is slow, and refuses some entries before it parses anything.
    some = [
        case
        for case in cases[: HOW_MANY // 5]
        if not refusal_from(HOSTS["copilot"].check_fields, case["listed"])
    ]
    for case, loads in zip(some, loads_in_copilot(some), strict=True):
        case[HostParser.COPILOT] = loads
    return cases


@pytest.mark.parametrize("host", HostParser)
def test_predicted_failures_match_the_real_host(trials, host):
    trials = [case for case in trials if host in case]
    wrong = []
    for case in trials:
        document = frontmatter.parse(case["text"].encode())
        loss = losses(document, case["listed"]).get(host)
        if (loss is None) != case[host]:
            wrong.append((case["text"], document.problem, loss))
    assert wrong == []
    assert 0.2 < sum(case[host] for case in trials) / len(trials) < 0.8


def test_fields_match_npm_yaml(trials):
    differing = []
    for case in trials:
        if STRAY_COLON.search(case["yaml"]):
            continue
        document = frontmatter.parse(case["text"].encode(), case["npm"])
        fields = None if document.repeated_key_line else document.fields
        if not same(fields, case["npm"]):
            differing.append(case["yaml"])
    assert len(differing) < len(trials) / 200, differing


@pytest.mark.parametrize(
    "source",
    [
        'x: "one\ntwo"',
        'x: "one\n"',
        'x: "x"# n',
        "x: [a]# n",
        "x: |# n\n  a",
        "x: [a,\nb]",
        "x: {\na: b}",
        "x: [\na: ]",
        "x: [-]",
        "\tx: 1",
    ],
)
def test_invalid_yaml_1_2_is_refused(source):
    assert frontmatter.parse(f"---\n{source}\n---\n".encode()).problem.kind == "invalid"


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        ("a: 1\n\t\nb: 2", {"a": 1, "b": 2}),
        ("a: [:x, ?y]", {"a": [":x", "?y"]}),
        ("&k a: 1\nb: *k", {"a": 1, "b": "a"}),
        ("a: &x:y 1\nb: *x:y", {"a": 1, "b": 1}),
        ("a:\n- \n- ~", {"a": [None, None]}),
    ],
)
def test_valid_yaml_1_2_is_accepted(source, fields):
    assert frontmatter.parse(f"---\n{source}\n---\n".encode()).fields == fields


def test_many_anchors_are_past_the_limit():
    problem = frontmatter.parse(b"---\na: [" + b"&a x," * 50_000 + b"]\n---\n").problem
    assert problem.kind == "limit" and "anchors" in problem.message


@pytest.mark.parametrize("spelled", ["True", "true"])
def test_a_non_string_key_may_be_listed_by_its_text_or_its_value(greeter, spelled):
    greeter.files["greet/SKILL.md"] = skill_md("greet", description="d", extra="True: x\n")
    greeter.frontmatter["greet"] = {"name": "greet", "description": "d", spelled: "x"}
    result = verify(greeter.http())
    assert result.verdict == "passed" and rules(result) == ["field-not-portable", "yaml-feature"]


@pytest.mark.parametrize(
    ("extra", "hosts", "line", "fix"),
    [
        (yaml.safe_dump({"license": "Use when: " + "word " * 30}), "the TypeScript SDK", 4, ">-"),
        ("a: &x b\nc: *x\n", "the TypeScript SDK or the Python SDK or FastMCP", 5, "Write the value out"),
        ("a: 1\n\t\nb: 2\n", "the Python SDK or fast-agent or FastMCP or the Copilot runtime", 5, "spaces"),
        ("content: x\n", "fast-agent", 4, "Rename"),
    ],
)
def test_the_warning_names_the_host_and_a_fix(greeter, extra, hosts, line, fix):
    greeter.files["greet/SKILL.md"] = skill_md("greet", extra=extra)
    found = finding(verify(greeter.http()), "yaml-feature")
    assert f"in {hosts}:" in found.message and found.line == line and fix in found.fix


@pytest.mark.parametrize("key", ["name", "description"])
def test_yaml_1_1_hosts_lose_a_skill_whose_required_field_is_a_date(key):
    fields = {"name": "a", "description": "d", key: "2026-05-06"}
    source = "".join(f"{name}: {value}\n" for name, value in fields.items())
    assert list(losses(frontmatter.parse(f"---\n{source}---\n".encode()))) == [
        HostParser.FAST_AGENT,
        HostParser.FASTMCP,
    ]


def test_a_value_that_yaml_1_1_misreads_is_reported_once(greeter):
    greeter.files["greet/SKILL.md"] = skill_md("greet", extra="license: no\n")
    assert rules(verify(greeter.http())) == ["yaml-versions-disagree"]
