"""From a damaged index to every report."""

import json

import pytest

from inspector.model.settings.target import PathTarget
from tests.fuzz.damage import chances, damaged, spoil_bytes, utf8
from tests.fuzz.properties import check_reports, share_of
from tests.hosts.site_cases import FILES, TAR, TGZ
from tests.servers.site import older, published
from tests.support import verify, write_tree


@pytest.mark.parametrize("files", [published(TAR, TGZ), older(FILES)], ids=["current", "older"])
def test_a_damaged_index_gets_a_report(files, tmp_path):
    write_tree(tmp_path, {path[1:]: content for path, content in files.items()})
    index = next(tmp_path.rglob("index.json"))

    def has_skills(document):
        index.write_bytes(utf8(document))
        result = verify(PathTarget("site", index))
        check_reports(result)
        return bool(result.skills)

    pieces = ("../", "//", "%00", "http://[", "?", "#", "\\")
    assert share_of(has_skills, damaged(json.loads(index.read_bytes()), pieces=pieces), 100) > 0.3


def test_a_damaged_archive_of_a_site_never_passes(tmp_path):
    files = {path[1:]: content for path, content in published(TAR, TGZ).items()}
    write_tree(tmp_path, files)
    index = next(tmp_path.rglob("index.json"))
    archives = [path for path in files if path.endswith((".zip", "gz", ".tar"))]

    def is_changed(chance):
        path = chance.choice(archives)
        content = spoil_bytes(files[path], chance)
        write_tree(tmp_path, files | {path: content})
        verdict = check_reports(verify(PathTarget("site", index)))["verdict"]
        assert verdict != "passed" or content == files[path]
        return content != files[path]

    assert share_of(is_changed, chances, 20) > 0.8
