"""The real command and window, with a stopwatch inside. It prints its figures as JSON."""

import asyncio
import json
import os
import resource
import time

from PySide6.QtCore import QEvent, QObject, Qt

from inspector.cli.main import main
from inspector.gui import application
from inspector.gui.targets.selection import TreeSelection

LAUNCHED = float(os.environ["LAUNCHED"])
TICK = 0.005
figures = {}


class FirstPaint(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            figures["painted after"] = f"{time.time() - LAUNCHED:.2f} s"
            watched.removeEventFilter(self)
        return False


async def until(condition, stalls):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        before = time.perf_counter()
        await asyncio.sleep(TICK)
        stalls.append(time.perf_counter() - before - TICK)


def painted_after(window, action):
    started = time.perf_counter()
    action()
    window.repaint()
    return time.perf_counter() - started


async def seek(window):
    search = window.workspace.search
    stalls = []
    window.commands["search"].trigger()
    for name, text in (("a common word", "name"), ("a word that no file has", "nowhere")):
        started = time.perf_counter()
        search.summary.clear()
        search.text.setText(text)
        await until(search.summary.text, stalls)
        first = time.perf_counter() - started
        await until(lambda: "so far" not in search.summary.text(), stalls)
        figures[f"search for {name}"] = (
            f"first answer {first:.2f} s, all {time.perf_counter() - started:.2f} s"
        )
    window.workspace.show_tree()

    go_to = window.go_commands.go_to
    started = time.perf_counter()
    go_to.begin(window.workspace.targets, [], "s9999p3")
    await until(lambda: go_to.choices.item, stalls)
    figures["go to"] = f"{time.perf_counter() - started:.2f} s"
    go_to.finish()
    figures["longest stall in these"] = f"{max(stalls) * 1000:.0f} ms"


async def add_up_overview(window):
    space = window.workspace
    stalls = []
    done = []
    space.detail.reviews.ready.connect(lambda: done.append(True))
    started = time.perf_counter()
    space.select(TreeSelection(space.current))
    space.detail.tabs.setCurrentWidget(space.detail.costs)
    table = space.detail.costs.table
    await until(lambda: table.items, stalls)
    figures["tokens"] = f"added up in {time.perf_counter() - started:.1f} s"
    await until(lambda: done, stalls)
    seconds = time.perf_counter() - started
    sorting = painted_after(window, lambda: table.sortByColumn(0, Qt.SortOrder.AscendingOrder))
    figures["tokens"] += f", sorted in {sorting * 1000:.0f} ms"
    tab = painted_after(window, space.detail.reviews.wanted.emit)
    figures["reviews"] = (
        f"added up in {seconds:.1f} s, longest stall {max(stalls) * 1000:.0f} ms, tab {tab * 1000:.0f} ms"
    )


async def drive(window):
    space, stalls, filters, selections = window.workspace, [], [], []
    opened = space.current
    await until(lambda: opened.skills.branches, [])
    figures["first skills after"] = f"{time.time() - LAUNCHED:.2f} s"
    for step, text in enumerate(["s", "skill-99", "part-3", "nothing", ""] * 2, 1):
        await until(lambda step=step: opened.progress.done > 4000 * step, stalls)
        filters.append(painted_after(window, lambda text=text: space.navigator.filter.setText(text)))
        await asyncio.sleep(0.1)
        place = TreeSelection(opened, f"skill://skill-{step * 700}/SKILL.md")
        selections.append(painted_after(window, lambda place=place: space.select(place)))
    await until(lambda: opened.state.is_in_history, stalls)
    assert opened.result.file_counts["verified"] == 50_000
    for name, seconds in (("longest stall", stalls), ("filter", filters), ("selection", selections)):
        figures[name] = f"{max(seconds) * 1000:.0f} ms"
    figures["memory"] = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB"

    await add_up_overview(window)
    await seek(window)

    window.commands["again"].trigger()
    await until(lambda: opened.progress and opened.progress.done > 25_000, [])
    started = time.perf_counter()
    window.commands["stop"].trigger()
    await until(lambda: not window.pages.is_busy, [])
    figures["Stop"] = f"{time.perf_counter() - started:.2f} s"
    print(json.dumps(figures))
    window.close()


def open_and_drive(launch, open_window=application.open_window):
    window = open_window(launch)
    window.installEventFilter(FirstPaint(window))
    window.worker.start(drive(window)).add_done_callback(lambda _: window.close())
    return window


application.open_window = open_and_drive
main()
