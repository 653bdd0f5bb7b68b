"""What a real SDK client did with a server. It is shown next to our verdict, and is never evidence."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class SdkTrial:
    version: str
    error: str | None  # why it listed no skills, in its own words
    outcomes: Mapping[str, str | None]  # for each skill that it listed: why it did not load completely

    @property
    def loaded(self) -> int:
        return list(self.outcomes.values()).count(None)
