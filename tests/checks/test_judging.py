import gc
import tracemalloc

import pytest

from inspector.checks.judge import judge
from inspector.model.masking import masked_result
from inspector.model.results import Policy
from tests.servers.scripted import digest, skill_md
from tests.support import one_file_capture, verify

TEXT = b"one\ntwo\n"


def listed_bytes(result):
    file = result.skills[0].file("skill://a/file.txt")
    assert file.has_content(file.listed, result.capture.blobs)
    return file.content(file.listed, result.capture.blobs)


@pytest.mark.parametrize(
    "served", [b"one\r\ntwo\r\n", b"\xef\xbb\xbfone\r\ntwo", TEXT + b"more", b"more" + TEXT]
)
def test_listed_bytes_are_recovered_and_the_blobs_stay_as_they_were(served):
    capture = one_file_capture(TEXT, served)
    assert listed_bytes(judge(capture, Policy())) == TEXT
    assert digest(TEXT) not in capture.blobs


def test_recovered_bytes_are_masked():
    capture = one_file_capture(b"key: s3cr3t-0123456789\n", b"key: s3cr3t-0123456789\r\n")
    capture.secrets.add("s3cr3t-0123456789")
    assert listed_bytes(masked_result(judge(capture, Policy()))) == b"key: ***\n"


def test_a_result_holds_neither_served_nor_recovered_bytes():
    listed = b"a line of some length\n" * 200_000
    capture = one_file_capture(listed, listed.replace(b"\n", b"\r\n"))
    tracemalloc.start()
    try:
        result = judge(capture, Policy())
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < len(listed) / 4
    assert listed_bytes(result) == listed


def test_a_checkpoint_stops_judging_between_skills(serve):
    capture = verify(serve({f"{name}/SKILL.md": skill_md(name) for name in "abc"}).stdio()).capture
    calls = []

    def stop_at_second():
        calls.append(None)
        if len(calls) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        judge(capture, Policy(), checkpoint=stop_at_second)
    assert len(calls) == 2
