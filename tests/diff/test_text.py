from hypothesis import given
from hypothesis import strategies as st

from inspector.diff.drawing import draw_row
from inspector.diff.text import Fold, compare_content, fold_unchanged

texts = st.text("ab \t\r\n\ufeff\xa0é", max_size=60)


def drawn(old, new, index=0):
    diff = compare_content(old, new)
    return [
        "".join(f"<{p.text}>" if p.changed else p.text for p in side)
        for side in draw_row(diff.rows[index], is_hex=diff.is_hex)
    ]


def test_changed_words_are_marked():
    assert drawn(b"up to 30 days\n", b"up to 45 days\n") == ["up to <30> days", "up to <45> days"]


def test_invisible_differences_are_drawn():
    assert drawn(b"a\r\n", b"a\n") == ["a<[CR]>[LF]", "a[LF]"]
    assert drawn(b"\xef\xbb\xbfa", b"a") == ["<[BOM]>a", "a"]
    assert drawn(b"a  \n", b"a\n") == ["a<··>", "a"]
    assert drawn("a\xa0b\u200b".encode(), b"a b") == ["a<[NBSP]>b<[ZWSP]>", "a< >b"]
    assert drawn(b"caf\xe9", "café".encode())[0] == "<caf><[E9]>"


def test_binary_opens_at_the_first_differing_byte():
    old = bytes(100_000)[:-1] + b"\1\0x"
    diff = compare_content(b"\0x" + old, b"\0x" + old[:80_000] + b"\7" + old[80_001:])
    assert diff.is_hex and "80,002" in diff.summary
    assert [row.changed for row in diff.rows[:4]] == [False, False, False, True]


def test_large_text_is_cut_around_its_first_difference_and_says_so():
    old = b"line\n" * 2_000_000
    diff = compare_content(old, old[:9_000_000] + b"LINE" + old[9_000_004:])
    assert "The identical start and end (9.5 MiB) are not shown." in diff.summary and diff.cut is None
    assert [row.new.label for row in diff.rows if row.changed and row.new][:1] == ["1800001"]


@given(texts, texts)
def test_rows_contain_both_texts_in_full(old, new):
    rows = compare_content(old.encode(), new.encode()).rows
    assert "".join(row.old.text for row in rows if row.old) == old
    assert "".join(row.new.text for row in rows if row.new) == new
    assert any(row.changed for row in rows) == (old != new)


@given(texts, texts)
def test_every_difference_can_be_seen_and_no_fold_hides_one(old, new):
    rows = compare_content(old.encode(), new.encode()).rows
    shown = fold_unchanged(rows, 1)
    assert [
        n for item in shown for n in (range(item.start, item.end) if isinstance(item, Fold) else [item])
    ] == list(range(len(rows)))
    for index, row in enumerate(rows):
        if row.changed:
            assert index in shown
        if row.changed and row.old and row.new:
            assert any(piece.changed for side in draw_row(row) for piece in side)


def test_an_edited_line_stays_beside_its_new_version():
    old = b"description: Decide on a refund.\n"
    new = b"allowed-tools: Bash\ndescription: Decide on a refund, and issue it.\n"
    assert drawn(old, new) == ["", "allowed-tools: Bash"]
    assert drawn(old, new, 1)[1] == "description: Decide on a refund<, and issue it>."
