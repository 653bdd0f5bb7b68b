"""A searchable list of all rules."""

from functools import partial
from operator import attrgetter

from inspector.checks.rule import Rule
from inspector.checks.rules import RULE_GROUPS, rules_in
from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.widgets.basics import Panel, column, field, plain, splitter
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.nodes import Children, FoldState, Node, always, notice
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.tree import NodeTree


def _badge_of(rule: Rule) -> Badge:
    if rule.incomplete:
        return badges.INCOMPLETE._replace(word="Not checked")
    return badges.SEVERITIES[rule.severity]


def _node_of(rule: Rule) -> Node:
    return Node((Cell(rule.name), Cell(plain(rule.title)), status_cell(_badge_of(rule))), rule)


def _matches(rule: Rule, words: list[str]) -> bool:
    text = f"{rule.name} {_badge_of(rule).word} {rule.title} {rule.reason} {rule.fix}".casefold()
    return all(word in text for word in words)


class RulesView(Panel):
    def __init__(self) -> None:
        super().__init__()
        self.search = field("Search the rules", "Search names, reasons and fixes", clearable=True)
        self.tree = NodeTree("Rules", (36, None, 16))
        self.tree.wrap_rows()
        self.page = RichView("The selected rule")
        self.search.textChanged.connect(self._on_search)
        self.tree.chosen.connect(self.refresh)
        parts = splitter((self.tree, 380), (self.page, 150), vertical=True)
        self.setLayout(column(column(self.search, margins=(8, 8, 8, 6)), parts))
        self._on_search()

    def _on_search(self) -> None:
        words = self.search.text().casefold().split()
        groups = {}
        for subject, module in RULE_GROUPS.items():
            rules = [rule for rule in rules_in(module) if _matches(rule, words)]
            if rules:
                groups[subject] = rules

        def group_node(subject: str) -> Node:
            rows = partial(Children, groups[subject], attrgetter("name"), _node_of)
            return Node((Cell(subject, is_bold=True),), children=rows)

        if groups:
            first = next(iter(groups))
            rows = Children(list(groups), str, group_node, always(FoldState.OPEN))
            self.tree.reveal((first, groups[first][0].name), rows)
        else:
            self.tree.show_nodes(notice(muted_cell("No rule matches")))
        self.refresh()

    def refresh(self) -> None:
        rule: Rule | None = self.tree.payload
        if rule:
            self.page.show_template(rule, "help_rule.html", rule=rule)
        else:
            self.page.show_message("")
