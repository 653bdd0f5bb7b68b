"""A host is one definition, with no part that can be left out or that depends on its name."""

import importlib
import pkgutil
from dataclasses import fields, replace

import pytest

from inspector.checks import hosts
from inspector.checks.hosts import HOSTS
from inspector.checks.hosts.host import Host
from inspector.checks.hosts.profile import HostLimits
from inspector.model.results.result import Extent
from inspector.model.settings.target import Era
from tests.hosts.processes import COMMANDS, ON_REQUEST
from tests.servers.scripted import skill_md
from tests.support import verify

TYPESCRIPT = HOSTS["typescript-sdk"]
VALUES = {field.name: getattr(TYPESCRIPT, field.name) for field in fields(TYPESCRIPT)}


def verdicts(server):
    return {
        verdict.name: verdict for verdict in verify(server.http(), hosts=("openai", "agent-framework")).hosts
    }


def test_a_renamed_copy_gives_the_same_verdicts(serve, monkeypatch):
    originals = list(HOSTS)
    for name in originals:
        monkeypatch.setitem(
            HOSTS, f"{name}-copy", replace(HOSTS[name], name=f"{name}-copy", only_on_request=False)
        )
    server = serve(
        {
            "alias/SKILL.md": skill_md("alias", extra="a: &x one\nb: *x\n"),
            "bom/SKILL.md": b"\xef\xbb\xbf" + skill_md("bom"),
            "stale/SKILL.md": skill_md("stale"),
            "stale/notes.md": b"listed",
        }
    )
    server.served["stale/notes.md"] = b"served"
    found = verdicts(server)
    for name in originals:
        copy = found[f"{name}-copy"]
        losses = tuple(replace(loss, host=name) for loss in copy.losses)
        assert replace(copy, name=name, losses=losses) == found[name]
    assert "in its SKILL.md" in found["typescript-sdk-copy"].refusals["skill://alias/SKILL.md"][0]
    assert "in its SKILL.md" in found["fast-agent-copy"].refusals["skill://bom/SKILL.md"][0]


@pytest.mark.parametrize("missing", VALUES)
def test_a_missing_field_is_refused(missing):
    with pytest.raises(TypeError, match=missing):
        Host(**{name: value for name, value in VALUES.items() if name != missing})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"yaml": None}, "unexpected keyword argument 'yaml'"),
        ({"yaml_parser": "typescript"}, "`yaml_parser` must be"),
        ({"era": "auto"}, "`era` must be"),
        ({"version": ""}, "needs a `version`"),
        ({"results": {Era.MODERN: TYPESCRIPT.results[Era.MODERN]}}, "no schema for initialize"),
    ],
)
def test_an_unknown_or_invalid_field_is_refused(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Host(**VALUES | change)


def test_every_host_is_registered_and_every_tested_host_has_a_driver():
    modules = pkgutil.iter_modules(hosts.__path__, f"{hosts.__name__}.")
    values = [value for module in modules for value in vars(importlib.import_module(module.name)).values()]
    assert {value for value in values if isinstance(value, Host)} == set(HOSTS.values())
    assert {name for name, host in HOSTS.items() if host.is_tested} == {*COMMANDS, *ON_REQUEST}
    assert len({(host.client_name, host.declares_extension) for host in HOSTS.values()}) == len(HOSTS)


@pytest.mark.parametrize("limit", [field.name for field in fields(HostLimits) if field.type == int | None])
def test_each_limit_applies_on_its_own(greeter, monkeypatch, limit):
    most = 1 if limit.endswith("_bytes") else 0
    monkeypatch.setitem(HOSTS, "small", replace(TYPESCRIPT, name="small", limits=HostLimits(**{limit: most})))
    assert verdicts(greeter)["small"].extent("skill://greet/SKILL.md") in (Extent.SKILL, Extent.EVERY_SKILL)


def test_only_a_host_that_supports_both_eras_falls_back(greeter, monkeypatch):
    monkeypatch.setitem(HOSTS, "modern", replace(TYPESCRIPT, name="modern", era=Era.MODERN))
    greeter.edit("server/discover", lambda result, _: result.update(instructions=None))
    found = verdicts(greeter)
    assert found["typescript-sdk"].server_refusals == ()
    assert "`instructions` must be a string" in found["modern"].server_refusals[0]
