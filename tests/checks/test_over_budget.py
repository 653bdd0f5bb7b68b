"""What a model is told about the skills, and which files it has no room for."""

import json
from functools import partial

import pytest

from inspector.model.settings.target import PathTarget
from inspector.reports.wording import headline
from tests.hosts.catalogs import catalog_of
from tests.servers.scripted import RpcError, skill_md
from tests.support import arguments, browse, finding, rules, run_cli, verify, write_tree

LARGE = b"Some words.\n" * 50_000


def skills(number, length=1000, extra=""):
    return {f"s{n}/SKILL.md": skill_md(f"s{n}", description="d" * length, extra=extra) for n in range(number)}


@pytest.fixture
def offer(serve):
    def offer(files, **options):
        server = serve(files, **options)
        server.tools = []
        return server

    return offer


def test_a_server_over_the_budget_passes_with_one_warning_and_says_so(offer):
    server = offer(skills(12) | {"s5/SKILL.md": skill_md("s5", description="d" * 1020)})
    result = verify(server.http())
    assert result.verdict == "passed"
    assert [each.rule for each in result.findings] == ["catalog-over-budget"]
    warning = finding(result, "catalog-over-budget")
    assert "Longest descriptions: s5 (1,020), " in warning.message
    assert "other skills share" in warning.message
    assert warning.fix.startswith(f"Cut at least {catalog_of(result).to_cut:,} characters")
    assert headline(result).endswith("would not describe 2 skills to its model")


def test_naming_the_host_does_not_make_it_an_error(offer):
    assert verify(offer(skills(12)).http(), hosts=("copilot",)).verdict == "passed"


def test_the_fix_is_fewer_skills_if_short_descriptions_would_not_do(offer):
    result = browse(offer(skills(60, length=20)).http())
    assert catalog_of(result).description_limit is None
    assert finding(result, "catalog-over-budget").fix.startswith("Serve fewer skills")


def test_skills_that_opt_out_take_no_room_and_get_no_warning(offer):
    result = verify(offer(skills(30, extra="disable-model-invocation: true\n") | skills(2)).http())
    assert catalog_of(result).summary == "describes 2 of 2 to its model"
    assert [each.rule for each in result.findings if each.severity != "note"] == []


def test_a_folder_and_a_listing_get_the_same_prediction_as_their_server(offer, tmp_path):
    target = offer(skills(14)).http()
    write_tree(tmp_path, skills(14))
    items = catalog_of(verify(target)).items
    assert catalog_of(browse(target)).items == items
    of_folder = catalog_of(verify(PathTarget("folder", tmp_path)))
    assert of_folder.items == items
    assert "other URIs" in of_folder.assumptions[-1]


def test_there_is_no_prediction_without_the_whole_listing(offer):
    server = offer(skills(30), page_size=20)
    assert catalog_of(verify(server.http(), only=["skill://s1/SKILL.md"])) is None
    server.answer("skills/list", lambda params: RpcError(-32603) if params.get("cursor") else None)
    result = verify(server.http())
    assert catalog_of(result) is None
    assert "catalog-over-budget" not in rules(result)


def test_a_host_that_drops_the_server_shows_its_model_nothing(offer):
    result = verify(offer(skills(30), modern=False).http())
    assert catalog_of(result).items == ()
    assert "catalog-over-budget" not in rules(result)


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_reports_show_how_full_the_budget_is(offer, form):
    output = run_cli("verify", "--format", form, *arguments(offer(skills(10)).http())).stdout
    assert "describes 10 of 10 to its model" in " ".join(output.split())


def test_the_terminal_does_not_mention_a_budget_with_room_to_spare(offer):
    output = run_cli("verify", *arguments(offer(skills(2)).http())).stdout
    assert "All 6 hosts load 2 of 2" in output
    assert "budget" not in output


def test_the_json_report_has_each_uri_once(offer):
    report = json.loads(run_cli("list", "--format", "json", *arguments(offer(skills(400)).http())).stdout)
    catalogs = {host["name"]: host["catalog"] for host in report["hosts"]}
    assert catalogs["python-sdk"] is None
    catalog = catalogs["copilot"]
    groups = [catalog["described"], catalog["named_only"], catalog["omitted"]]
    assert all(groups)
    assert sorted(uri for group in groups for uri in group) == sorted(row["key"] for row in report["skills"])
    assert catalog["needed"] == catalog["built_in"] + sum(catalog["sizes"].values())
    assert catalog["to_cut"] == catalog["needed"] - catalog["budget"]


@pytest.mark.parametrize("run", [verify, browse])
def test_only_large_files_that_a_model_would_read_get_a_warning(offer, run):
    paths = ("references/api.md", "data.csv", "scripts/data.json", "bundle.js", "assets/page.html", "a.pdf")
    result = run(offer(skills(1) | {f"s0/{path}": LARGE for path in paths}).http())
    warned = {each.file for each in result.findings if each.rule == "file-exceeds-context"}
    assert warned == {"skill://s0/references/api.md", "skill://s0/data.csv"}
    assert result.verdict == "passed"
    assert "may lose" not in headline(result)


@pytest.mark.parametrize("hosts", [(), ("copilot",)])
def test_a_host_may_lose_a_skill_whose_skill_file_may_not_fit(offer, hosts):
    result = verify(offer(skills(2) | {"s0/SKILL.md": skill_md("s0", LARGE.decode())}).http(), hosts=hosts)
    assert result.verdict == "passed" and "host-loses" not in rules(result)
    assert headline(result).endswith("Copilot runtime may lose 1 skill")
    summaries = {host.name: host.summary(result.by_key) for host in result.hosts}
    assert (summaries["copilot"], summaries["fastmcp"]) == ("may lose 1 of 2", "loads 2 of 2")


@pytest.mark.parametrize("has_tools", [True, False])
@pytest.mark.parametrize("run", [browse, partial(verify, only=("skill://s0/SKILL.md",))], ids=["list", "one"])
def test_a_partial_run_also_finds_that_copilot_drops_the_server(serve, run, has_tools):
    server = serve(skills(2))
    server.tools = [] if has_tools else None
    server.answer("tools/list", lambda _: RpcError(-32601))
    result = run(server.http())
    (copilot,) = (host for host in result.hosts if host.name == "copilot")
    assert copilot.summary(result.by_key).startswith("loads none: it requests tools")
    assert not copilot.catalog or not copilot.catalog.items
