"""What is known of each host: a data file with its source and date, how it connects, and its limits."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from operator import attrgetter

from inspector.model.target import Era


@dataclass(frozen=True)
class Profile:
    """A limit that is left out of the file does not apply."""

    name: str
    title: str
    source: str
    date: str
    is_tested: bool  # against the reader itself; otherwise it is expected from its docs
    client_name: str  # its `clientInfo.name`
    declares_extension: bool
    era: Era  # AUTO if it takes either
    version: str = ""
    only_on_request: bool = False
    startup_seconds: float | None = None
    pages: int | None = None
    skills: int | None = None
    listing_bytes: int | None = None
    server_bytes: int | None = None
    files: int | None = None
    skill_bytes: int | None = None
    file_bytes: int | None = None
    skill_file_bytes: int | None = None
    dynamic_skills: bool = True
    distinct_names: bool = False
    one_item_a_read: bool = False
    all_or_nothing: bool = False


@functools.cache
def profiles() -> Mapping[str, Profile]:
    found = {}
    for file in sorted(
        (resources.files("skills_inspector_data") / "hosts").iterdir(), key=attrgetter("name")
    ):
        fields = tomllib.loads(file.read_text("utf-8"))
        fields["era"] = Era(fields["era"])
        found[fields["name"]] = Profile(**fields)
    return found
