"""The wording of a recording's timelines, which all formats share."""

from datetime import datetime

from inspector.model.results.timeline import Mark
from inspector.model.text import show_time
from inspector.reports.types import ConnectionRow

SIGNS = {Mark.FINE: "✓", Mark.FAULTY: "✗", Mark.NEUTRAL: "·"}


def title(connection: ConnectionRow) -> str:
    return f"Connection {connection['number']}: {connection['host']} {connection['summary']}"


def introduction(connection: ConnectionRow) -> str:
    parts = [show_time(datetime.fromisoformat(connection["started"]))]
    if connection["era"]:
        parts.append(f"MCP {connection['protocol']}")
    if connection["capabilities"] is not None:
        parts.append(f"it declared {connection['declared']}")
    return " · ".join(parts)


def show_seconds(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2f} s"
    return f"{seconds / 60:,.0f} min"
