"""One exchange, as a tree and as bytes."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtWidgets import QTreeWidgetItemIterator

from inspector.gui.widgets.bytes_view import spelled_out
from inspector.gui.widgets.exchange import ExchangeView
from inspector.gui.widgets.matches import search_for
from inspector.model.evidence.traffic import Body, Exchange
from inspector.model.secrets.known_secrets import Secrets

SECRET = "tok-9f8e7d6c5b4a"


def rows(tree):
    return [each.value().text(0) for each in QTreeWidgetItemIterator(tree)]


@pytest.fixture
def show(qtbot):
    view = ExchangeView()
    qtbot.addWidget(view)
    view.resize(1200, 400)
    view.show()

    def show_response(raw, search=""):
        body = Body(raw, Secrets([SECRET]))
        view.show_exchange(Exchange(1, 0, 0, "m", None, "{}", body, len(raw)), search_for(search))
        view.grab()
        return view.response

    return show_response


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.binary() | st.text().map(str.encode) | st.just("⟦LF⟧".encode()))
def test_the_raw_view_loses_no_byte(content):
    def meant(found):
        name = found[1].decode()
        if name.startswith("0x"):
            return bytes([int(name, 16)])
        if name.startswith("U+"):
            return chr(int(name[2:], 16)).encode()
        return {"LF": "", "CR": "\r", "TAB": "\t", "BOM": "\ufeff"}[name].encode()

    assert re.sub("⟦(.+?)⟧".encode(), meant, spelled_out(content).encode()) == content


def test_what_is_not_json_is_shown_as_its_bytes(show):
    side = show(b"\xef\xbb\xbf<b>a\xff\xc2\xa0\r\n" + SECRET.encode())
    assert (side.front, side.note.text()) == ("Raw", "This is not JSON.")
    assert side.raw.toPlainText() == "⟦BOM⟧<b>a⟦0xFF⟧⟦U+00A0⟧⟦CR⟧⟦LF⟧\n***"


def test_a_cut_body_says_so_and_has_a_tree_of_few_rows(show):
    side = show(json.dumps({"key": SECRET, "items": list(range(100_000))}).encode())
    assert side.front == "Tree" and side.note.text().startswith(
        "Truncated: the log keeps the first 65,536 B of"
    )
    assert rows(side.tree)[0] == 'key: "***"' and len(rows(side.tree)) < 300


def test_the_tree_opens_the_way_to_a_match(show):
    skills = [{"text": "one\ntwo"}] * 700 + [{"text": "one\nthe Needle\u202e here"}]
    side = show(json.dumps({"result": skills}).encode(), "needle")
    assert side.tree.currentItem().text(0).startswith("the Needle")
    assert "\u202e" not in "".join(rows(side.tree))


def test_a_long_line_is_copied_without_the_breaks_of_the_view(show):
    side = show(b"x" * 10_000 + b"\ny")
    side.raw.selectAll()
    assert side.raw.createMimeDataFromSelection().text() == "x" * 10_000 + "\ny"
