"""The rows for a comparison's tools, in the Compare tree and the Changes tab."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter

from inspector.gui import badges
from inspector.gui.theme import Tone
from inspector.gui.widgets.cells import Cell, status_cell
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.widgets.nodes import NO_ROWS, Children, FoldState, Node, Path, always
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Comparison, ToolChange, ToolMention
from inspector.reports.diffs.changed_text import value_text

_GROUP = "tools"
_MOST_OPEN_TOOLS = 8


@frozen(eq=False)
class SelectedTool:
    """A selected tool, or a place where a skill still names it."""

    tool: ToolChange
    mention: ToolMention | None = None


def first_tool_path(comparison: Comparison) -> Path:
    assert comparison.tools
    return _GROUP, comparison.tools[0].name


def tool_title(tool: ToolChange) -> str:
    return " → ".join(filter(None, (tool.name, tool.renamed_to)))


def tool_rows(comparison: Comparison, between: Sequence[Cell] = ()) -> Children:
    """Return one group with the changed tools. `between` fills the columns before the status."""
    tools = comparison.tools
    if not tools:
        return NO_ROWS

    def mention_node(tool: ToolChange, mention: ToolMention) -> Node:
        text = f"{mention.label}/{mention.path}:{mention.line}"
        return Node((Cell(text, "alert", Tone.WARN),), SelectedTool(tool, mention), tip=text)

    def tool_node(tool: ToolChange) -> Node:
        cells = (Cell(tool_title(tool), "sliders"), *between, status_cell(badges.CHANGES[tool.change]))
        node_of: Callable[[ToolMention], Node] = partial(mention_node, tool)
        mentions = partial(Children, tool.named_by, attrgetter("skill", "uri"), node_of)
        return Node(cells, SelectedTool(tool), mentions, tool_title(tool))

    def fold_of(tool: ToolChange) -> FoldState:
        return FoldState.OPEN if tool.named_by else FoldState.LEAF

    rows = partial(Children, tools, attrgetter("name"), tool_node, fold_of)
    group = Node((Cell(f"Tools ({len(tools):,})", "list"),), SelectedTool(tools[0]), rows)
    is_open = comparison.names_missing_tools or len(tools) <= _MOST_OPEN_TOOLS
    return Children([_GROUP], str, lambda _: group, always(FoldState.OPEN if is_open else FoldState.CLOSED))


def show_tool_diff(view: DiffView, tool: ToolChange, titles: tuple[str, str]) -> None:
    old, new = (None if side is None else value_text(side) for side in (tool.old, tool.new))
    view.show_diff(id(tool), old, new, titles)
