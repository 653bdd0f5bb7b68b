"""The engine behind both front ends. They send commands to a `Session`, and draw its states."""

from inspector.inspection.queue import Stopped
from inspector.inspection.session import Session, inspect_once
from inspector.inspection.state import Progress, Run, Selection, State

__all__ = ["Progress", "Run", "Selection", "Session", "State", "Stopped", "inspect_once"]
