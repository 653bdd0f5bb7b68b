"""Writes the table of hosts that ask for skills into docs/no-skills.md."""

import re
import sys
from pathlib import Path

from inspector.checks.connections.clients import CLIENTS, KnownClient

PAGE = Path(__file__).parents[1] / "docs" / "no-skills.md"
HEADER = "| Host | Does it ask for skills? | Recognised by |\n|---|---|---|\n"


def row(client: KnownClient) -> str:
    basis = "run" if client.was_run else "second-hand"
    asks = f"**{'Yes' if client.asks_for_skills else 'No'}** ({basis}, {client.date})."
    if client.asks_from:
        asks += f" It is reported to ask from {client.asks_from}."
    names = " or ".join(f"`{name}`" for name in client.names)
    if client.habit:
        names += f", with {client.habit.description}"
    cells = (f"{client.title} {client.version}".strip(), f"{asks} {client.switches}".strip(), names)
    return f"| {' | '.join(cells)} |\n"


def updated(page: str) -> str:
    before, header, rest = page.partition(HEADER)
    assert header, "The page has no table of hosts."
    return before + header + "".join(map(row, CLIENTS)) + re.sub(r"\A(\|.*\n)*", "", rest)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else PAGE
    path.write_text(updated(PAGE.read_text("utf-8")), "utf-8", newline="\n")
