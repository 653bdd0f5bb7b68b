"""The search for many secrets at once finds what a search for each one finds."""

import random

from inspector.model.secrets.encoded_search import find_all


def test_many_strings_are_found_at_every_offset_and_length():
    wanted = frozenset(random.Random(length).randbytes(length) for length in range(1, 60))
    for needle in wanted:
        for written in (needle, b"".join(b"%%%02X" % byte for byte in needle)):
            for before in range(5):
                for after in range(5):
                    content = b"." * before + written + b"." * after
                    singly = {span for each in wanted for span in find_all(frozenset([each]), content)}
                    assert singly and set(find_all(wanted, content)) == singly
    assert find_all(wanted, b"") == []
