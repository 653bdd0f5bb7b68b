"""Everything that the user can ask the window to do."""

from functools import partial
from typing import TYPE_CHECKING

from inspector.gui.compare.sides import earlier
from inspector.gui.shell import exports
from inspector.gui.shell.actions import Action
from inspector.gui.widgets.basics import copy
from inspector.model.capture import Depth
from inspector.model.results import FileResult, Result
from inspector.model.target import ServerTarget

if TYPE_CHECKING:
    from inspector.gui.shell.window import Window

TOOLBAR = ("connection", "verify", "browse", "stop", "|", "watch", "since", "compare", "export")
TREE_MENU = (
    "again-selected",
    "again",
    "copy-uri",
    "copy-digest",
    "export-skill",
    "pull",
    "snapshot",
    "source",
    "close",
)


def action_table(window: "Window") -> list[Action]:
    space, opener = window.workspace, window.opener

    def result() -> Result | None:
        return space.current.result if space.current and not space.current.is_outdated else None

    def can_step() -> bool:
        return bool(space.current and space.current.result) and not window.is_comparing

    def has_skill() -> bool:
        return bool(space.place and space.place.skill and result())

    def file() -> FileResult | None:
        return space.place.file if space.place else None

    def digest() -> str | None:
        stamp = (chosen.listed or chosen.served) if (chosen := file()) else None
        return stamp.digest if stamp else None

    def uri() -> str | None:
        return (space.place.uri or space.place.key) if space.place else None

    def is_live() -> bool:
        return bool(space.current and isinstance(space.current.target, ServerTarget))

    def is_idle() -> bool:
        return bool(space.current and space.current.progress is None)

    def scheme(name: str, text: str) -> Action:
        return Action(
            f"scheme-{name}",
            "View",
            text,
            partial(window.set_scheme, name),
            checked=lambda: window.scheme == name,
            starts_group=name == "system",
        )

    return [
        Action("address", "File", "Enter a URL or Command", window.focus_address, "Ctrl+L"),
        Action(
            "connection",
            "File",
            "Connection Settings…",
            opener.with_settings,
            "Ctrl+N",
            icon="sliders",
            short_text="Settings",
        ),
        Action("open-folder", "File", "Open Folder…", opener.folder, "Ctrl+Shift+O"),
        Action("open-file", "File", "Open Snapshot or Listing…", opener.file, "Ctrl+O"),
        Action("demo", "File", "Open the Demo", opener.demo),
        Action("saved", "File", "Saved Servers…", opener.saved, "Ctrl+Shift+S", starts_group=True),
        Action("import", "File", "Import from a Client…", opener.config, "Ctrl+I"),
        Action(
            "export",
            "File",
            "Export Report…",
            partial(exports.report, window),
            "Ctrl+E",
            lambda: window.compare.comparison if window.is_comparing else result(),
            icon="export",
            short_text="Export",
            starts_group=True,
        ),
        Action(
            "export-skill",
            "File",
            "Export Report of This Skill…",
            partial(exports.report, window, one_skill=True),
            "Ctrl+Shift+E",
            has_skill,
        ),
        Action(
            "export-traffic", "File", "Export Traffic…", partial(exports.traffic, window), enabled=is_live
        ),
        Action("snapshot", "File", "Save Snapshot…", partial(exports.snapshot, window), "Ctrl+S", result),
        Action(
            "pull",
            "File",
            "Save Verified Copy…",
            partial(exports.verified_copies, window),
            enabled=lambda: is_idle() and result(),
        ),
        Action(
            "close",
            "File",
            "Close Target",
            opener.close_current,
            "Ctrl+W",
            lambda: space.current,
            starts_group=True,
        ),
        Action("quit", "File", "Quit", window.close, "Ctrl+Q"),
        Action("verify", "Server", "Verify", partial(opener.address, Depth.FULL), "Ctrl+Return"),
        Action(
            "browse",
            "Server",
            "Browse without Reading",
            partial(opener.address, Depth.LISTING),
            "Ctrl+B",
            icon="list",
            short_text="Browse",
        ),
        Action("again", "Server", "Verify All Again", opener.again, "F5", is_idle, starts_group=True),
        Action(
            "again-selected",
            "Server",
            "Verify Selection Again",
            opener.selection_again,
            "Shift+F5",
            lambda: is_idle() and has_skill(),
        ),
        Action("stop", "Server", "Stop", window.stop, "Ctrl+.", lambda: window.is_busy, icon="stop"),
        Action(
            "watch",
            "Server",
            "Watch",
            opener.toggle_watch,
            "Ctrl+Shift+W",
            lambda: space.current,
            lambda: space.current and space.current.is_watching,
            icon="eye",
        ),
        Action(
            "skill",
            "Server",
            "Open Skill by URI…",
            opener.skill,
            "Ctrl+U",
            lambda: is_live() and result(),
            starts_group=True,
        ),
        Action("source", "Server", "Source Folder…", opener.source_folder, "Ctrl+Shift+F", is_idle),
        Action(
            "no-source",
            "Server",
            "Clear Source Folder",
            partial(opener.set_source, None),
            enabled=lambda: is_idle() and space.current and space.current.inspection.source_folder,
        ),
        Action("edit", "Server", "Edit This Connection…", opener.edit_current, enabled=is_live),
        Action("sign-out", "Server", "Sign Out", opener.sign_out, enabled=lambda: is_live() and is_idle()),
        Action(
            "compare",
            "Compare",
            "Compare Two Targets",
            window.toggle_compare,
            "Ctrl+D",
            checked=lambda: window.is_comparing,
            icon="swap",
            short_text="Compare",
        ),
        Action(
            "since",
            "Compare",
            "What Changed Since Last Time",
            window.compare_with_last,
            "Ctrl+Shift+D",
            lambda: space.current and earlier(space.current),
            icon="pencil",
            short_text="Since last time",
        ),
        Action("filter", "View", "Filter", window.focus_filter, "Ctrl+F", lambda: space.current),
        Action("next", "View", "Next Problem", partial(space.step, 1), "F8", can_step),
        Action("previous", "View", "Previous Problem", partial(space.step, -1), "Shift+F8", can_step),
        Action("next-change", "View", "Next Change in a Diff", partial(window.step_change, 1), "F7"),
        Action(
            "previous-change",
            "View",
            "Previous Change in a Diff",
            partial(window.step_change, -1),
            "Shift+F7",
        ),
        Action("focus", "View", "Next Pane", window.focus_next_pane, "F6", lambda: space.current),
        Action(
            "copy-uri", "View", "Copy URI", lambda: copy(uri() or ""), "Ctrl+Shift+C", uri, starts_group=True
        ),
        Action("copy-digest", "View", "Copy Digest", lambda: copy(digest() or ""), enabled=digest),
        Action(
            "copy-finding",
            "View",
            "Copy Finding as Markdown",
            space.findings.copy_as_markdown,
            "Ctrl+Shift+M",
            lambda: space.findings.finding,
        ),
        Action(
            "unhide",
            "View",
            "Show Hidden Rules Again",
            partial(opener.hide_rule, None),
            enabled=lambda: opener.hidden_rules,
        ),
        scheme("system", "Follow the System's Colours"),
        scheme("light", "Light"),
        scheme("dark", "Dark"),
    ]
