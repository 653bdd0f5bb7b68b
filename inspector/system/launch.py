"""A command that is ready to start, and the error for one that cannot start."""

from typing import NamedTuple


class Launch(NamedTuple):
    words: tuple[str, ...]
    environment: dict[str, str]

    def __repr__(self) -> str:
        return "Launch(…)"  # both fields may contain secrets


class CannotStart(Exception):
    def __init__(self, message: str, next_step: str) -> None:
        super().__init__(message)
        self.next_step = next_step
