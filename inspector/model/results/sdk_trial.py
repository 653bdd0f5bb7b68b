"""What a real SDK client did with a server. It is shown next to our verdict, and is never evidence."""

from collections.abc import Mapping

from inspector.model.frozen import frozen


@frozen
class SdkTrial:
    version: str
    error: str | None  # the SDK's own message, if it listed no skills
    outcomes: Mapping[str, str | None]  # for each listed skill: why it did not load completely, or `None`

    @property
    def loaded(self) -> int:
        return list(self.outcomes.values()).count(None)
