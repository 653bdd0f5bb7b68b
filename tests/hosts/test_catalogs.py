"""The predicted catalog and context, against what the Copilot runtime sends to a mock model."""

import pytest

from tests.hosts.catalogs import catalog_of, predicted, really_shown, seeded_server, server_with, set_skill
from tests.hosts.processes import RealHosts, are_installed
from tests.support import browse, needs, rules, verify

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def copilot():
    needs(are_installed(), "A host")
    with RealHosts(["copilot"]) as hosts:
        yield hosts


@pytest.fixture
def start(request):
    def start(server):
        request.addfinalizer(server.close)
        return server.http()

    return start


def test_seeded_catalogs_are_predicted_exactly(copilot, start):
    seen = set()
    for seed in range(12):
        target = start(seeded_server(seed))
        result = browse(target)
        assert predicted(result) == really_shown(copilot, target), seed
        seen.update(item.visibility for item in catalog_of(result).items)
    assert seen == {"described", "named_only", "omitted", "opted_out"}


def test_cutting_what_it_says_is_enough_and_one_character_less_is_not(copilot, start):
    server = server_with({f"s{n}": {"description": "d" * 1000} for n in range(11)})
    target = start(server)
    to_cut = catalog_of(browse(target)).to_cut
    for cut, described in ((to_cut - 1, 10), (to_cut, 11)):
        set_skill(server, "s3", {"description": "d" * (1000 - cut)})
        assert len(really_shown(copilot, target)[0]) == described
        assert ("catalog-over-budget" in rules(browse(target))) == (described == 10)


def test_the_description_limit_is_the_longest_that_fits(copilot, start):
    descriptions = {f"s{n}": ("It's <b> & 😀. " * 60)[: 40 * n + 1] for n in range(20)}
    server = server_with({root: {"description": text} for root, text in descriptions.items()})
    target = start(server)
    limit = catalog_of(browse(target)).description_limit
    for length, fits in ((limit + 1, False), (limit, True)):
        for root, text in descriptions.items():
            set_skill(server, root, {"description": text[:length]})
        assert (len(really_shown(copilot, target)[0]) == 20) == fits


def test_a_skill_with_too_many_files_takes_no_room(copilot, start):
    server = server_with({"many": {"description": "Many."}, "few": {"description": "Few."}})
    server.files.update({f"many/{n}.md": b"x" for n in range(512)})
    target = start(server)
    shown = really_shown(copilot, target)
    assert shown[0] == ["skill://few/SKILL.md"]
    assert predicted(browse(target)) == shown


@pytest.mark.parametrize(("change", "described"), [({}, 2), ({"_meta": {"copy": 2}}, 1)])
def test_a_repeated_entry_takes_room_once_unless_the_copies_differ(copilot, start, change, described):
    server = server_with({"a": {"description": "Twice."}, "straße": {"description": "An encoded name."}})
    server.edit("skills/list", lambda result, _: result["skills"].append(result["skills"][0] | change))
    target = start(server)
    shown = really_shown(copilot, target)
    assert len(shown[0]) == described
    assert predicted(browse(target)) == shown


@pytest.mark.parametrize("path", ["SKILL.md", "notes.md"])
@pytest.mark.parametrize(("lines", "fits"), [(7_000, True), (14_000, False)])
def test_a_file_gets_a_warning_if_the_runtime_has_no_room_for_it(copilot, start, path, lines, fits):
    text = "Read the form, and fill in each field.\n" * lines
    server = server_with({"big": {"description": "Big."}})
    if path == "SKILL.md":
        set_skill(server, "big", {"description": "Big."}, text)
    else:
        server.files[f"big/{path}"] = text.encode()
    target = start(server)
    outcome = copilot.load_from(target.url, 60)["copilot"]
    assert ("ContextBudgetExceeded" not in str(outcome)) == fits
    assert (outcome["loaded"] == {"skill://big/SKILL.md": {}}) == fits
    assert ("file-exceeds-context" not in rules(verify(target))) == fits
