"""The settings that define a host. Every field is required, so that a new host cannot skip a check."""

from collections.abc import Mapping
from dataclasses import fields
from enum import StrEnum
from types import UnionType
from typing import Any, get_origin

from inspector.checks.hosts.budgets.budget import CatalogBudget, ContextBudget
from inspector.checks.schema import HANDSHAKE_METHOD, Object
from inspector.content.frontmatter.host_parsers import HostParser
from inspector.model.evidence.capture import StrayKind
from inspector.model.frozen import frozen
from inspector.model.results.result import Extent
from inspector.model.settings.target import Era


class Assumption(StrEnum):
    """What a profile may assume without having confirmed it. Each value ends the reason for a loss."""

    DECLARATION = "that it does not declare the extension"
    CLIENT_NAME = "that it sends this name"
    CHECKS = "that it checks this"  # entries, digests and frontmatter, as the extension requires


@frozen(kw_only=True)
class HostLimits:
    """The most that a host accepts. `None` means no limit."""

    startup_seconds: float | None = None
    pages: int | None = None
    skills: int | None = None  # the host drops the skills after this many
    listing_bytes: int | None = None  # the host drops the skills after this many bytes of the listing
    server_bytes: int | None = None
    files: int | None = None  # in one skill
    skill_bytes: int | None = None
    file_bytes: int | None = None
    skill_file_bytes: int | None = None  # replaces `file_bytes` for SKILL.md
    catalog: CatalogBudget | None = None  # for the list of skills that it sends to its model
    context: ContextBudget | None = None  # set if it refuses a file that its model has no room for


@frozen(kw_only=True, eq=False)
class Profile:
    name: str  # for `--host`
    title: str
    version: str
    source: str  # where this information comes from
    date: str
    is_tested: bool  # tested against the real program; otherwise modelled on its docs
    unconfirmed: tuple[Assumption, ...]  # a loss that rests on one of these is reported with "may"
    only_on_request: bool

    client_name: str  # its `clientInfo.name`
    declares_extension: bool
    era: Era  # AUTO if it tries the modern era and falls back to the legacy one

    results: Mapping[Era, Mapping[str, Object]]  # the results that it accepts, by method
    entry_schema: Object
    yaml_parser: HostParser | None  # `None` if it accepts all of YAML 1.2
    refused_responses: tuple[StrayKind, ...]
    limits: HostLimits
    loads_dynamic_skills: bool
    needs_distinct_names: bool
    needs_one_item_per_read: bool

    invalid_entry_loses: Extent
    bad_file_loses: Extent  # a bad SKILL.md always loses the skill
    all_or_nothing: bool  # any loss means that it loads no skill

    def __post_init__(self) -> None:
        for field in fields(self):
            kind: Any = field.type if isinstance(field.type, type | UnionType) else get_origin(field.type)
            if not isinstance(getattr(self, field.name), kind):
                raise TypeError(f"Host {self.name}: `{field.name}` must be {field.type}.")
        if self.is_tested and not self.version:
            raise ValueError(f"Host {self.name}: a tested host needs a `version`.")
        for era, handshake in HANDSHAKE_METHOD.items():
            for method in (handshake, "skills/list", "resources/read"):
                if method not in self.results.get(era, ()):
                    raise ValueError(f"Host {self.name}: `results` has no schema for {method} ({era}).")
