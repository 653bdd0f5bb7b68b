"""The tree against a simple model of what it should show. Its model runs under Qt's model tester."""

from functools import partial

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPersistentModelIndex, Qt
from PySide6.QtTest import QTest

from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.nodes import Children, FoldState, Node
from inspector.gui.widgets.tree import NodeTree
from tests.gui.conftest import cells_of, visible_rows


def rows_of(outline):
    """An outline is a list of rows, each a name, a text, a fold and an outline."""

    def node(row):
        name, text, _, below = row
        return Node((Cell(name), Cell(text)), text, partial(rows_of, below))

    return Children(outline, lambda row: row[0], node, lambda row: row[2])


def outlines(depth):
    if depth == 0:
        return st.just([])
    row = st.tuples(
        st.sampled_from("abc"), st.sampled_from("xy"), st.sampled_from(FoldState), outlines(depth - 1)
    )
    return st.lists(row, min_size=depth - 1, max_size=3, unique_by=lambda row: row[0])


def expected_rows(outline, folds, above=()):
    for name, text, fold, below in outline:
        path = (*above, name)
        yield path, text
        if fold is not FoldState.LEAF and folds.get(path, fold is FoldState.OPEN):
            yield from expected_rows(below, folds, path)


def text_at(outline, path):
    for name, text, fold, below in outline:
        if (name,) == path:
            return text
        if (name,) == path[:1] and fold is not FoldState.LEAF:
            return text_at(below, path[1:])
    return None


STEPS = st.one_of(
    st.tuples(st.just("update"), outlines(3)),
    st.tuples(st.sampled_from(["toggle", "select"]), st.integers(0, 30)),
    st.tuples(st.just("reveal"), st.lists(st.sampled_from("abc"), max_size=3).map(tuple)),
)


@settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(outline=outlines(3), steps=st.lists(STEPS, min_size=6, max_size=14))
def test_rows_folds_and_selection_are_right_after_any_updates(qtbot, outline, steps):
    tree = NodeTree("Test", (None, 5))
    model = tree.model()
    tree.show_nodes(rows_of(outline))
    folds = {}
    selected = ()
    for step, argument in steps:
        rows = list(visible_rows(tree))
        held = {model.path_of(index): QPersistentModelIndex(index) for index in rows}
        if step == "update":
            outline = argument
            tree.show_nodes(rows_of(outline))
        elif step == "toggle":
            index = rows[argument % len(rows)]
            if model.hasChildren(index):
                folds[model.path_of(index)] = not tree.isExpanded(index)
                tree.setExpanded(index, not tree.isExpanded(index))
        else:
            if step == "reveal":
                selected = argument
                tree.reveal(selected)
            else:
                index = rows[argument % len(rows)]
                if index == tree.currentIndex():
                    continue
                selected = model.path_of(index)
                tree.setCurrentIndex(index)
            folds |= {selected[:depth]: True for depth in range(1, len(selected))}

        expected = dict(expected_rows(outline, folds))
        shown = [(model.path_of(index), cells_of(index)[1]) for index in visible_rows(tree)]
        assert shown == list(expected.items())
        assert tree.payload == text_at(outline, selected)
        marked = [model.path_of(index) for index in tree.selectionModel().selectedRows()]
        if tree.payload:
            assert marked == [selected]
        else:
            assert marked == []
        assert all(model.path_of(held[path]) == path for path in held.keys() & expected.keys())


def leaves(names):
    return [(name, "", FoldState.LEAF, []) for name in names]


def shown_tree(qtbot, outline):
    tree = NodeTree("Test", (None, 5))
    qtbot.addWidget(tree)
    tree.show_nodes(rows_of(outline))
    tree.show()
    return tree


def test_an_update_neither_scrolls_nor_counts_as_a_choice(qtbot):
    names = [f"s{number:03}" for number in range(300)]
    tree = shown_tree(qtbot, leaves(names))
    tree.reveal(("s005",))
    tree.verticalScrollBar().setValue(200)
    with qtbot.assertNotEmitted(tree.chosen):
        for now in (names[:280], names[10:], names):
            tree.show_nodes(rows_of(leaves(now)))
            assert tree.verticalScrollBar().value() == 200
    assert cells_of(tree.currentIndex())[0] == "s005"


def test_a_changed_cell_is_announced_without_a_new_layout(qtbot):
    tree = shown_tree(qtbot, [("a", "old", FoldState.LEAF, [])])
    assert cells_of(tree.model().index(0, 0)) == ("a", "old")
    with qtbot.assertNotEmitted(tree.model().layoutChanged), qtbot.waitSignal(tree.model().dataChanged):
        tree.show_nodes(rows_of([("a", "new", FoldState.LEAF, [])]))


def test_the_keyboard_opens_enters_and_closes_a_row(qtbot):
    tree = shown_tree(qtbot, [("a", "", FoldState.CLOSED, leaves("bc"))])
    tree.reveal(("a",))
    for key, current, rows in (
        (Qt.Key.Key_Right, "a", 3),
        (Qt.Key.Key_End, "c", 3),
        (Qt.Key.Key_Home, "a", 3),
        (Qt.Key.Key_Return, "a", 1),
        (Qt.Key.Key_Asterisk, "a", 3),
    ):
        QTest.keyClick(tree, key)
        assert (cells_of(tree.currentIndex())[0], len(list(visible_rows(tree)))) == (current, rows)
