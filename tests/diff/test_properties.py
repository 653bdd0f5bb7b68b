"""Properties of any two folders of dead links, and of any two sets of names."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.diff.captures import compare
from inspector.model import uris
from inspector.model.results.matching import respellings
from inspector.model.settings.target import PathTarget
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree

NAMES = st.sets(st.text("e\xe9\u0301\u212b\xc5", min_size=1, max_size=3), max_size=8)
TARGETS = st.lists(st.integers(0, 60).map("{}.md".format), max_size=50)


def linking_to(targets):
    with tempfile.TemporaryDirectory() as folder:
        files = {
            "a/SKILL.md": skill_md("a", "\n".join(f"[x]({target})" for target in targets)),
            "a/b.md": b"",
        }
        return verify(PathTarget("skills", write_tree(Path(folder), files)))


@settings(max_examples=30)
@given(TARGETS, TARGETS)
def test_new_and_fixed_findings_are_the_added_and_removed_links(old, new):
    comparison = compare(linking_to(old), linking_to(new))
    assert sorted(each.about for each in comparison.new_findings) == sorted({*new} - {*old})
    assert sorted(each.about for each in comparison.fixed_findings) == sorted({*old} - {*new})
    assert sorted(each.about for each in comparison.unchanged_findings) == sorted({*old} & {*new})


@given(NAMES, NAMES)
def test_respellings_pair_only_unmatched_names_and_each_once(left, right):
    pairs = respellings(left, right)
    assert pairs.keys() <= left - right and {*pairs.values()} <= right - left
    assert len({*pairs.values()}) == len(pairs)
    assert all(uris.composed(one) == uris.composed(other) for one, other in pairs.items())
    assert {*map(uris.composed, pairs)} == {*map(uris.composed, left - right)} & {
        *map(uris.composed, right - left)
    }
