"""The skills and files of the source folder that a server does not list."""

import math
from collections.abc import Iterator
from urllib.parse import quote

from inspector.model import limits, uris
from inspector.model.evidence.capture import OUTSIDE_SCHEMES, Capture, Skill
from inspector.model.frozen import frozen
from inspector.model.results.matching import match_skills, rows_on_disk


@frozen(eq=False)
class MissingItem:
    """A file, or a whole skill, which is then represented by its SKILL.md."""

    local: Skill  # the skill in the source folder
    local_uri: str
    uri: str  # where the server would have it
    served: Skill | None = None  # the skill on the server; `None` if the whole skill is missing


def missing_items(capture: Capture) -> list[MissingItem]:
    """Return what is known to be missing: skills first, then the files of listed skills."""
    if capture.source is None:
        return []
    on_disk = match_skills(capture, capture.source)
    pairs = [(skill, on_disk[skill.key]) for skill in capture.selected_skills() if skill.key in on_disk]
    items = []
    if capture.listed_whole and not capture.only:
        matched = {local.key for _, local in pairs}
        for local in capture.source.skills:
            if local.key not in matched:
                items.append(MissingItem(local, local.key, _skill_uri(local, pairs)))
    if not capture.lists_only_skill_files:
        for skill, local in pairs:
            items += _missing_files(skill, local)
    return items


def uris_to_request(capture: Capture) -> list[str]:
    """Return the URIs of an even sample of the missing items, so that it has skills and each kind of file."""
    wanted = [item.uri for item in missing_items(capture) if not item.uri.lower().startswith(OUTSIDE_SCHEMES)]
    return wanted[:: max(1, math.ceil(len(wanted) / limits.DIRECT_REQUESTS))]


def _missing_files(skill: Skill, local: Skill) -> Iterator[MissingItem]:
    if not skill.entry.rows and not skill.has_complete_walk:
        return
    served = set(map(skill.entry.path_of, skill.file_uris()))
    for path, row in rows_on_disk(skill, local).items():
        if path not in served:
            yield MissingItem(local, row.uri, f"{skill.entry.root}/{quote(path, errors='replace')}", skill)


def _skill_uri(local: Skill, pairs: list[tuple[Skill, Skill]]) -> str:
    """Return the URI that a skill would have, judging by how the server names another."""
    if not pairs:
        return local.key
    other, other_local = pairs[0]
    path = local.key.removeprefix("skill://")
    other_path = other_local.key.removeprefix("skill://")
    if other.key.endswith(f"/{other_path}"):
        return other.key.removesuffix(other_path) + path
    parent = (other.entry.root or "").rpartition("/")[0]
    return f"{parent}/{path.split('/')[-2]}/{uris.SKILL_FILE}"
