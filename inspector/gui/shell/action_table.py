"""The actions of the File, Server, Compare and View menus."""

from collections.abc import Callable
from functools import partial

from inspector.gui.compare.sides import earlier
from inspector.gui.shell.actions import Action
from inspector.gui.shell.address_bar import AddressBar
from inspector.gui.shell.colour_scheme import ColourScheme
from inspector.gui.shell.commands.edit_and_send import EditCommands
from inspector.gui.shell.commands.exports import ExportCommands
from inspector.gui.shell.commands.open_commands import OpenCommands
from inspector.gui.shell.commands.target_commands import TargetCommands
from inspector.gui.shell.pages import Pages
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import copy
from inspector.model.evidence.capture import Depth

_Condition = Callable[[], object]

TOOLBAR = ("connection", "verify", "browse", "stop", "|", "watch", "since", "compare", "console", "export")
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
    """The tests that enable or tick an action, and the values that the Copy actions use."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._space = space = pages.workspace

        def of_target(test: Callable[[OpenTarget], object]) -> _Condition:
            return lambda: space.current and test(space.current)

        self.has_target = of_target(bool)
        self.has_result = of_target(lambda opened: opened.result and not opened.state.is_outdated)
        self.has_baseline = _both(self.has_result, of_target(lambda opened: opened.state.policy.baseline))
        self.has_skill = _both(self.has_result, lambda: space.place and space.place.skill)
        self.has_source = of_target(lambda opened: opened.state.source_folder)
        self.has_earlier_run = of_target(earlier)
        self.has_traffic = of_target(lambda opened: opened.is_live or opened.is_recording)
        self.is_live = of_target(lambda opened: opened.is_live)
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
    open_commands: OpenCommands,
    exports: ExportCommands,
    quit: Callable[[], object],
) -> list[Action]:
    now = _Conditions(pages)
    item = partial(Action, "File")
    return [
        item("address", "Enter a URL or Command", address.focus, "Ctrl+L"),
        item(
            "connection",
            "Connection Settings…",
            open_commands.with_settings,
            "Ctrl+N",
            icon="sliders",
            short_text="Settings",
        ),
        item("open-folder", "Open Folder…", open_commands.folder, "Ctrl+Shift+O"),
        item("open-file", "Open Snapshot or Listing…", open_commands.file, "Ctrl+O"),
        item("open-recording", "Open Recording…", open_commands.recording),
        item("demo", "Open the Demo", open_commands.demo),
        item("saved", "Saved Servers…", open_commands.saved, "Ctrl+Shift+S", starts_group=True),
        item("import", "Import from a Client…", open_commands.config, "Ctrl+I"),
        item("record", "Record a Host…", open_commands.record_host),
        item(
            "export",
            "Export Report…",
            exports.report,
            "Ctrl+E",
            now.has_report,
            icon="export",
            short_text="Export",
            starts_group=True,
        ),
        item(
            "export-skill",
            "Export Report of This Skill…",
            exports.skill_report,
            "Ctrl+Shift+E",
            now.has_skill,
        ),
        item("export-traffic", "Export Traffic…", exports.traffic, enabled=now.has_traffic),
        item("snapshot", "Save Snapshot…", exports.snapshot, "Ctrl+S", now.has_result),
        item(
            "pull", "Save Verified Copy…", exports.verified_copies, enabled=_both(now.is_idle, now.has_result)
        ),
        item(
            "close", "Close Target", open_commands.close_current, "Ctrl+W", now.has_target, starts_group=True
        ),
        item("quit", "Quit", quit, "Ctrl+Q"),
    ]


def server_menu(
    pages: Pages, open_commands: OpenCommands, commands: TargetCommands, edit_commands: EditCommands
) -> list[Action]:
    now = _Conditions(pages)
    item = partial(Action, "Server")
    browse = partial(open_commands.address, Depth.LISTING)
    return [
        item("verify", "Verify", partial(open_commands.address, Depth.FULL), "Ctrl+Return"),
        item("browse", "Browse without Reading", browse, "Ctrl+B", icon="list", short_text="Browse"),
        item("again", "Verify All Again", commands.verify_again, "F5", now.is_idle, starts_group=True),
        item(
            "again-selected",
            "Verify Selection Again",
            commands.verify_selection_again,
            "Shift+F5",
            _both(now.is_idle, now.has_skill),
        ),
        item("stop", "Stop", pages.stop, "Ctrl+.", lambda: pages.is_busy, icon="stop"),
        item("watch", "Watch", commands.toggle_watch, "Ctrl+Shift+W", now.has_target, now.is_watching, "eye"),
        item(
            "console",
            "Console",
            pages.toggle_console,
            "Ctrl+Shift+R",
            now.is_live,
            lambda: pages.is_in_console,
            "send",
            starts_group=True,
        ),
        item(
            "edit-and-send",
            "Edit and Send",
            edit_commands.selection,
            "Ctrl+R",
            _both(now.is_live, now.is_browsing),
        ),
        item(
            "skill",
            "Open Skill by URI…",
            commands.open_skill,
            "Ctrl+U",
            _both(now.is_live, now.has_result),
            starts_group=True,
        ),
        item("source", "Source Folder…", commands.choose_source, "Ctrl+Shift+K", now.is_idle),
        item(
            "no-source",
            "Clear Source Folder",
            commands.clear_source,
            enabled=_both(now.is_idle, now.has_source),
        ),
        item("baseline", "Update the Baseline…", commands.update_baseline, enabled=now.has_baseline),
        item("edit", "Edit This Connection…", open_commands.edit_current, enabled=now.is_live),
        item("sign-out", "Sign Out", commands.sign_out, enabled=_both(now.is_live, now.is_idle)),
    ]


def compare_menu(pages: Pages) -> list[Action]:
    now = _Conditions(pages)
    item = partial(Action, "Compare")
    return [
        item(
            "compare",
            "Compare Two Targets",
            pages.toggle_compare,
            "Ctrl+D",
            checked=lambda: pages.is_comparing,
            icon="swap",
            short_text="Compare",
        ),
        item(
            "since",
            "What Changed Since Last Time",
            pages.compare_with_last,
            "Ctrl+Shift+D",
            now.has_earlier_run,
            icon="pencil",
            short_text="Since last time",
        ),
    ]


def view_menu(pages: Pages, commands: TargetCommands, scheme: ColourScheme) -> list[Action]:
    now = _Conditions(pages)
    space = pages.workspace
    item = partial(Action, "View")

    def colours(name: str, text: str) -> Action:
        choose = partial(scheme.choose, name)
        return item(
            f"scheme-{name}", text, choose, checked=lambda: scheme.name == name, starts_group=name == "system"
        )

    return [
        item("next", "Next Problem", partial(space.step, 1), "F8", now.can_step),
        item("previous", "Previous Problem", partial(space.step, -1), "Shift+F8", now.can_step),
        item("next-change", "Next Change in a Diff", partial(pages.step_change, 1), "F7"),
        item("previous-change", "Previous Change in a Diff", partial(pages.step_change, -1), "Shift+F7"),
        item("focus", "Next Pane", pages.focus_next_pane, "F6", now.has_target),
        item(
            "traffic",
            "Enlarge Traffic",
            pages.toggle_large_traffic,
            "Ctrl+T",
            lambda: space.has_traffic,
            lambda: space.is_traffic_large,
        ),
        item(
            "bottom",
            "Bottom Pane",
            space.drawer.toggle,
            "Ctrl+J",
            now.is_browsing,
            lambda: not space.drawer.is_folded,
        ),
        item(
            "fit",
            "Reset Bottom Pane Height",
            space.drawer.forget_drag,
            enabled=lambda: space.drawer.dragged_height,
        ),
        item("copy-uri", "Copy URI", lambda: copy(now.uri()), "Ctrl+Shift+C", now.uri, starts_group=True),
        item("copy-digest", "Copy Digest", lambda: copy(now.digest()), enabled=now.digest),
        item(
            "copy-finding",
            "Copy Finding as Markdown",
            space.findings.copy_as_markdown,
            "Ctrl+Shift+M",
            lambda: space.findings.finding,
        ),
        item(
            "unhide",
            "Show Hidden Rules Again",
            commands.show_hidden_rules,
            enabled=lambda: commands.hidden_rules,
        ),
        colours("system", "System Theme"),
        colours("light", "Light Theme"),
        colours("dark", "Dark Theme"),
    ]
