"""The stories of a recording as plain data, and the sentences that all formats share."""

from datetime import datetime

from inspector.model.results.findings import Cause
from inspector.model.results.timeline import ConnectionTimeline, Mark
from inspector.model.text import show_time
from inspector.reports.types import ConnectionRow, StopCauseRow

SIGNS = {Mark.FINE: "✓", Mark.FAULTY: "✗", Mark.NEUTRAL: "·"}


def describe_story(story: ConnectionTimeline) -> ConnectionRow:
    visit = story.visit
    return {
        "number": visit.number,
        "judged": story.is_judged,
        "started": story.started.isoformat(timespec="seconds"),
        "host": visit.host,
        "client_name": visit.client_name,
        "client_version": visit.client_version,
        "era": visit.era,
        "protocol": visit.revision,
        "capabilities": visit.capabilities,
        "declared": story.declared,
        "asked_for_skills": visit.asked_for_skills,
        "reach": story.reach,
        "mark": story.mark,
        "summary": story.summary,
        "steps": [
            {"seconds": round(scene.seconds, 3), "mark": scene.mark, "asked": scene.asked, "got": scene.got}
            for scene in story.scenes
        ],
        "pages": story.pages,
        "files": list(story.files),
        "stopped": story.stopped,
        "causes": [_cause(cause) for cause in story.causes],
        "remark": story.remark,
    }


def _cause(cause: Cause) -> StopCauseRow:
    return {
        "name": cause.name,
        "summary": cause.summary,
        "proven": cause.proven,
        "proof": cause.proof,
        "fix": cause.fix,
    }


def for_reading(connections: list[ConnectionRow]) -> list[ConnectionRow]:
    """The newest first."""
    return connections[::-1]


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
