"""The toolbar, the tree's context menu, and the File, Server, Tools and View menus."""

from collections.abc import Callable
from functools import partial

from inspector.gui.compare.sides import earlier
from inspector.gui.shell.actions import SEPARATOR, Action, Menu, ToolbarButton
from inspector.gui.shell.address_bar import AddressBar
from inspector.gui.shell.colour_scheme import ColourScheme
from inspector.gui.shell.commands.all_targets import AllTargetsCommands
from inspector.gui.shell.commands.edit_and_send import EditCommands
from inspector.gui.shell.commands.exports import ExportCommands
from inspector.gui.shell.commands.open_commands import OpenCommands
from inspector.gui.shell.commands.target_commands import TargetCommands
from inspector.gui.shell.pages import Pages
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import copy
from inspector.model.evidence.capture import Depth

_Condition = Callable[[], object]

# The toolbar is these buttons, with the address between the two groups.
BEFORE_ADDRESS = (ToolbarButton("home", "Home", "home"),)
AFTER_ADDRESS = (
    ToolbarButton("connection", "", "sliders"),
    ToolbarButton("verify", "Verify"),  # it becomes Stop during a run
    ToolbarButton("watch", "Watch", "eye"),
    ToolbarButton("compare", "Compare", "swap"),
    ToolbarButton("export", "Export", "export"),
)
TREE_MENU = (
    "again-selected",
    "again",
    "editor",
    "edit-and-send",
    "copy-uri",
    "copy-digest",
    "export-skill",
    "pull",
    "snapshot",
    "source",
    "close",
)


class _Conditions:
    """The conditions that enable or tick an action, and the values that the Copy actions use."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._space = space = pages.workspace

        def of_target(test: Callable[[OpenTarget], object]) -> _Condition:
            return lambda: space.current and test(space.current)

        self.has_target = of_target(bool)
        self.has_result = of_target(
            lambda opened: opened.result and not (opened.state.is_outdated or opened.state.is_pending)
        )
        self.can_verify = of_target(lambda opened: opened.can_verify)
        self.has_baseline = _both(self.has_result, of_target(lambda opened: opened.state.policy.baseline))
        self.has_skill = _both(self.has_result, lambda: space.place and space.place.skill)
        self.has_source = of_target(lambda opened: opened.state.source_folder)
        self.has_earlier_run = of_target(lambda opened: opened.unseen or earlier(opened))
        self.has_traffic = of_target(lambda opened: opened.is_live or opened.is_recording)
        self.is_live = of_target(lambda opened: opened.is_live)
        self.speaks_mcp = of_target(lambda opened: opened.speaks_mcp)
        self.is_idle = of_target(lambda opened: opened.progress is None)
        self.is_watching = of_target(lambda opened: opened.state.is_watching)
        self.can_step = _both(self.is_browsing, of_target(lambda opened: opened.result))

    def has_report(self) -> object:
        if self._pages.is_comparing:
            return self._pages.compare.comparison
        return self.has_result()

    def is_browsing(self) -> bool:
        return self._pages.currentWidget() is self._space

    def uri(self) -> str:
        place = self._space.place
        if place is None:
            return ""
        return place.uri or place.key or ""

    def digest(self) -> str:
        place = self._space.place
        if place is None or place.file is None:
            return ""
        stamp = place.file.listed or place.file.served
        return (stamp and stamp.digest) or ""


def _both(one: _Condition, other: _Condition) -> _Condition:
    return lambda: one() and other()


def file_menu(
    pages: Pages,
    address: AddressBar,
    opener: OpenCommands,
    exports: ExportCommands,
    together: AllTargetsCommands,
    quit: Callable[[], object],
) -> Menu:
    now = _Conditions(pages)

    def export() -> object:
        return together.export() if pages.is_at_home else exports.report()

    def can_export() -> object:
        return together.can_start() if pages.is_at_home else now.has_report()

    return [
        Action("home", "Home", pages.show_home, "Ctrl+Shift+H"),
        Action("address", "Enter a URL or Command", address.focus, "Ctrl+L"),
        Action("connection", "Connection Settings…", opener.with_settings, "Ctrl+N"),
        Action("open-folder", "Open Folder…", opener.folder, "Ctrl+Shift+O"),
        Action("open-file", "Open Archive or Snapshot…", opener.file, "Ctrl+O"),
        Action("open-recording", "Open Recording…", opener.recording),
        Action("demo", "Open the Demo", opener.demo),
        SEPARATOR,
        Action("saved", "Saved Servers…", opener.saved, "Ctrl+Shift+S"),
        Action("import", "Import from a Client…", opener.config, "Ctrl+I"),
        Action("record", "Record a Host…", opener.record_host),
        SEPARATOR,
        Action("export", "Export Report…", export, "Ctrl+E", can_export),
        Action(
            "export-skill",
            "Export Report of This Skill…",
            exports.skill_report,
            "Ctrl+Shift+E",
            now.has_skill,
        ),
        Action("export-all", "Export Report of All Servers…", together.export, "", together.can_start),
        Action("export-traffic", "Export Traffic…", exports.traffic, "", now.has_traffic),
        Action("snapshot", "Save Snapshot…", exports.snapshot, "Ctrl+S", now.has_result),
        Action(
            "pull", "Save Verified Copy…", exports.verified_copies, "", _both(now.is_idle, now.has_result)
        ),
        SEPARATOR,
        Action("close", "Close Target", opener.close_current, "Ctrl+W", now.has_target),
        Action("quit", "Quit", quit, "Ctrl+Q"),
    ]


def server_menu(
    pages: Pages,
    opener: OpenCommands,
    target: TargetCommands,
    together: AllTargetsCommands,
) -> Menu:
    now = _Conditions(pages)
    can_repeat = _both(now.is_idle, now.has_skill)
    return [
        Action("verify", "Verify", partial(opener.address, Depth.FULL), "Ctrl+Return"),
        Action("browse", "Browse without Reading", partial(opener.address, Depth.LISTING), "Ctrl+B"),
        SEPARATOR,
        Action("again", "Verify Target Again", target.verify_again, "F5", now.can_verify),
        Action("again-selected", "Verify Selection Again", target.verify_selection, "Shift+F5", can_repeat),
        Action("stop", "Stop", pages.stop, "Ctrl+.", lambda: pages.is_busy),
        Action("watch", "Watch", target.toggle_watch, "Ctrl+Shift+W", now.has_target, now.is_watching),
        SEPARATOR,
        Action("verify-all", "Verify All", together.verify, "Ctrl+Shift+Return", together.can_start),
        SEPARATOR,
        Action("edit", "Edit This Connection…", opener.edit_current, "", now.is_live),
        Action("source", "Source Folder…", target.choose_source, "Ctrl+Shift+K", now.is_idle),
        Action("source-archive", "Source Archive…", target.choose_source_archive, "", now.is_idle),
        Action(
            "no-source", "Clear Source Folder", target.clear_source, "", _both(now.is_idle, now.has_source)
        ),
        Action("baseline", "Update the Baseline…", target.update_baseline, "", now.has_baseline),
        Action("sign-out", "Sign Out", target.sign_out, "", _both(now.speaks_mcp, now.is_idle)),
    ]


def tools_menu(pages: Pages, target: TargetCommands, editor: EditCommands) -> Menu:
    now = _Conditions(pages)
    is_connected = _both(now.speaks_mcp, now.has_result)
    return [
        Action(
            "compare",
            "Compare Two Targets",
            pages.toggle_compare,
            "Ctrl+D",
            checked=lambda: pages.is_comparing,
        ),
        Action(
            "since",
            "What Changed Since Last Time",
            pages.compare_with_last,
            "Ctrl+Shift+D",
            now.has_earlier_run,
        ),
        SEPARATOR,
        Action(
            "console",
            "Console",
            pages.toggle_console,
            "Ctrl+Shift+R",
            now.speaks_mcp,
            lambda: pages.is_in_console,
        ),
        Action(
            "edit-and-send",
            "Edit and Send",
            editor.selection,
            "Ctrl+R",
            _both(now.speaks_mcp, now.is_browsing),
        ),
        Action("sdk", "Run the Python SDK", target.run_python_sdk, "", _both(is_connected, now.is_idle)),
        SEPARATOR,
        Action("skill", "Open Skill by URI…", target.open_skill, "Ctrl+U", is_connected),
        Action("why-missing", "Why Is a Skill Not Here?…", target.explain_missing_skill, "", now.has_result),
    ]


def view_menu(pages: Pages, target: TargetCommands, scheme: ColourScheme) -> Menu:
    now = _Conditions(pages)
    space = pages.workspace
    drawer = space.drawer
    findings = space.findings

    def theme(name: str) -> Action:
        choose = partial(scheme.choose, name)
        return Action(f"scheme-{name}", f"{name.title()} Theme", choose, checked=lambda: scheme.name == name)

    return [
        Action("next", "Next Problem", partial(space.step, 1), "F8", now.can_step),
        Action("previous", "Previous Problem", partial(space.step, -1), "Shift+F8", now.can_step),
        Action("next-change", "Next Change in a Diff", partial(pages.step_change, 1), "F7"),
        Action("previous-change", "Previous Change in a Diff", partial(pages.step_change, -1), "Shift+F7"),
        Action("focus", "Next Pane", pages.focus_next_pane, "F6", now.has_target),
        Action(
            "traffic",
            "Enlarge Traffic",
            pages.toggle_large_traffic,
            "Ctrl+T",
            lambda: space.has_traffic,
            lambda: space.is_traffic_large,
        ),
        Action(
            "bottom", "Bottom Pane", drawer.toggle, "Ctrl+J", now.is_browsing, lambda: not drawer.is_folded
        ),
        Action("fit", "Reset Bottom Pane Height", drawer.forget_drag, "", lambda: drawer.dragged_height),
        SEPARATOR,
        Action("copy-uri", "Copy URI", lambda: copy(now.uri()), "Ctrl+Shift+C", now.uri),
        Action("copy-digest", "Copy Digest", lambda: copy(now.digest()), "", now.digest),
        Action(
            "copy-finding",
            "Copy Finding as Markdown",
            findings.copy_as_markdown,
            "Ctrl+Shift+M",
            lambda: findings.finding,
        ),
        Action(
            "unhide", "Show Hidden Rules Again", target.show_hidden_rules, "", lambda: target.hidden_rules
        ),
        SEPARATOR,
        *map(theme, ("system", "light", "dark")),
    ]
