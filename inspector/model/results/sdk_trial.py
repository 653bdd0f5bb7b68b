"""What a real reader did with a server. It is shown beside our verdict, and never counts as evidence."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class SdkTrial:
    version: str
    error: str | None  # what kept it from listing any skill, in its own words
    outcomes: Mapping[str, str | None]  # for each skill that it listed: why it did not load it whole

    @property
    def loaded(self) -> int:
        return list(self.outcomes.values()).count(None)
