"""Matches the skills and files of one capture with those of another, or with globs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from inspector.model import uris
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.entry import ManifestRow

_Key = Callable[[Skill], str | None]


def match_skills(one: Capture, other: Capture) -> dict[str, Skill]:
    """Map keys in `one` to skills of `other`. A folder has no URIs, so it matches by path, then name."""
    keys: list[_Key] = [lambda skill: skill.key, lambda skill: uris.canonical(skill.key)]
    if not (one.origin.has_own_uris and other.origin.has_own_uris):
        keys += [_path_of, lambda skill: uris.composed(_path_of(skill)), lambda skill: skill.entry.name]

    matches: dict[str, Skill] = {}
    for key_of in keys:
        taken = {skill.key for skill in matches.values()}
        ones = _grouped([skill for skill in one.skills if skill.key not in matches], key_of)
        others = _grouped([skill for skill in other.skills if skill.key not in taken], key_of)
        for name, skills in ones.items():
            if name and len(skills) == len(others[name]) == 1:
                matches[skills[0].key] = others[name][0]
    return matches


def _grouped(skills: list[Skill], key_of: _Key) -> defaultdict[str | None, list[Skill]]:
    groups = defaultdict(list)
    for skill in skills:
        groups[key_of(skill)].append(skill)
    return groups


def _path_of(skill: Skill) -> str:
    return "/".join(uris.segments(skill.key))


def matches_glob(glob: str, names: Iterable[str]) -> bool:
    """Return whether the glob matches any of the names, or a folder above one of them."""
    glob = uris.composed(glob.removeprefix("./").rstrip("/"))
    return any(name == glob or fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}/*") for name in names)


def matches_skill(globs: Iterable[str], skill: Skill) -> bool:
    """Return whether any of the globs matches the skill's directory, name or URI."""
    names = [uris.composed(name) for name in (skill.label, skill.entry.name or "", skill.key)]
    return any(matches_glob(glob, names) for glob in globs)


def unmatched_globs(capture: Capture) -> list[str]:
    """Return the globs of `expected_skills` that no skill matches, if a whole listing shows that."""
    if capture.only or not capture.listed_whole:
        return []
    globs = dict.fromkeys(capture.expected_skills or ())
    return [glob for glob in globs if not any(matches_skill([glob], skill) for skill in capture.skills)]


def respellings(paths: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Map each path to its spelling in `others`, where the two differ only in Unicode normalisation."""
    unmatched = {uris.composed(other): other for other in others if other not in paths}
    found = {}
    for path in paths:
        if path not in others and uris.composed(path) in unmatched:
            found[path] = unmatched.pop(uris.composed(path))
    return found


def rows_on_disk(skill: Skill, local: Skill) -> dict[str, ManifestRow]:
    """Return a skill's files in the source folder, by their paths as the server spells them."""
    rows = {local.entry.path_of(row.uri): row for row in local.entry.rows}
    served_as = respellings(rows, set(map(skill.entry.path_of, skill.file_uris())))
    return {served_as.get(path, path): row for path, row in rows.items()}


def digests_on_disk(capture: Capture) -> Iterator[str | None]:
    """Yield the digests of the source folder's versions of the server's files."""
    if capture.source is None:
        return
    local_skills = match_skills(capture, capture.source)
    for skill in capture.skills:
        if skill.key in local_skills:
            rows = rows_on_disk(skill, local_skills[skill.key])
            for path in map(skill.entry.path_of, skill.file_uris()):
                if path in rows:
                    yield rows[path].digest


def private_digests(capture: Capture) -> set[str | None]:
    """Return the digests of files that only the source folder has.

    A server must not get their bytes into a report or a snapshot by listing such a digest.
    """
    if capture.source is None:
        return set()
    private = {row.digest for skill in capture.source.skills for row in skill.entry.rows}
    private.difference_update(digests_on_disk(capture))
    private.difference_update(read.digest for read in capture.reads())
    recovered = set(capture.recovered)
    if capture.git:
        recovered.update(capture.git.listed)
    for skill in capture.skills:
        rows = map(skill.entry.row_for, recovered.intersection(skill.file_uris()))
        private.difference_update(row.digest for row in rows if row)
    return private
