"""Applies a project file to a run: resolves a server's name, and chooses the policy."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from inspector.config.project.file import Project, RunSettings, find_project_file, read_project
from inspector.config.servers.variables import expanded
from inspector.model import uris
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.results.baseline import OUTSIDE_PATH, UNNAMED_SERVER, Baseline
from inspector.model.results.result import Policy
from inspector.model.secrets.callers import caller_of
from inspector.model.settings.target import ServerTarget, Target, is_demo, map_paths
from inspector.model.text import no_such_name
from inspector.sources import targets


@frozen
class Setup:
    """The policy and the source folder for one target."""

    policy: Policy  # its baseline has not been read yet
    source: Path | None = None


def host_names() -> Mapping[str, str]:
    """Return the hosts' names by each spelling. The checks are imported late, so a server can start first."""
    from inspector.checks.hosts import HOST_NAMES

    return HOST_NAMES


def rule_names() -> Collection[str]:
    from inspector.checks.rules import RULES

    return RULES


def open_project(path: Path) -> Project:
    """Read a project file. Raise `InputError` if it is invalid, or names an unknown rule or host."""
    project = read_project(path)
    for settings in (project.settings, *(server.settings for server in project.servers.values())):
        for host in settings.hosts or ():
            _check_name(host, host_names(), "host", project)
    for ignore in project.ignores:
        if ignore.rule:
            _check_name(ignore.rule, rule_names(), "rule", project)
    return project


def project_at(folder: Path) -> Project | None:
    """Open the project file that applies in a folder, if there is one."""
    path = find_project_file(folder)
    if path is None:
        return None
    return open_project(path)


def _check_name(name: str, names: Collection[str], what: str, project: Project) -> None:
    if name not in names:
        raise InputError(f"In {project.path}, there is {no_such_name(name, names, what)}")


def server_of(template: ServerTarget) -> ServerTarget:
    """Return a project's server with its variables and paths resolved, or raise `InputError`."""
    assert template.project_file
    folder = template.project_file.parent
    return targets.checked(map_paths(expanded(template), lambda path: Path(os.path.normpath(folder / path))))


def setup_for(
    target: Target, project: Project | None, given: RunSettings, ignored_rules: frozenset[str]
) -> Setup:
    """Return a target's policy and source folder. The `given` settings override the project's."""
    policy = Policy(ignored_rules)
    settings = given
    if project and not (isinstance(target, ServerTarget) and is_demo(target)):
        policy = replace(policy, project_file=project.path)
        policy = replace(policy, expected_skills=_expected_skills(target, project))
        own = _own_settings(target, project)
        if own:
            policy = replace(policy, ignores=project.ignores, source_prefix=_source_prefix(target, project))
        # Any other server gets the project's `strict` and `hosts`, but not its ignores or baseline.
        settings = given.over(
            own or RunSettings(hosts=project.settings.hosts, strict=project.settings.strict)
        )
    hosts = tuple(dict.fromkeys(host_names()[name] for name in settings.hosts or ()))
    policy = replace(policy, strict=bool(settings.strict), hosts=hosts)
    if settings.baseline:
        policy = replace(policy, baseline=_baseline_for(target, settings.baseline, project, given))
    return Setup(policy, settings.source)


def _baseline_for(target: Target, path: Path, project: Project | None, given: RunSettings) -> Baseline:
    """Return the target's baseline, which names the target portably: never by an address or a command."""
    if not isinstance(target, ServerTarget):
        location = target.path.resolve()
        if location.name == uris.SKILL_FILE:
            location = location.parent
        if project and _source_prefix(target, project):
            location /= _source_prefix(target, project)
        folder = path.resolve().parent
        if not location.is_relative_to(folder):
            return Baseline(path, OUTSIDE_PATH)
        return Baseline(path, "./" + uris.composed("/".join(location.relative_to(folder).parts)))
    if project is None:
        return Baseline(path, UNNAMED_SERVER, is_only_server=True)
    name = _server_name(target, project) or UNNAMED_SERVER
    others = [
        given.over(server.settings.over(project.settings)).baseline
        for other, server in project.servers.items()
        if other != name
    ]
    return Baseline(
        path, name, is_only_server=path.resolve() not in [each.resolve() for each in others if each]
    )


def _own_settings(target: Target, project: Project) -> RunSettings | None:
    """Return the project's settings for a target, or `None` if it does not belong to the project."""
    common = project.settings
    if not isinstance(target, ServerTarget):
        path = target.path.resolve()
        if common.source and path == common.source.resolve():
            return replace(common, source=None)
        if not path.is_relative_to(project.path.parent):
            return None
        # For a subset of the skills, most of the baseline would seem to be fixed.
        if path.is_dir() and path != project.path.parent and common.source:
            return replace(common, source=None, baseline=None)
        return replace(common, source=None)
    if not project.servers:
        return common
    name = _server_name(target, project)
    if name is None:
        return None
    return project.servers[name].settings.over(common)


def _server_name(target: ServerTarget, project: Project) -> str | None:
    """Return the project's name for a server, whether the user gave that name or typed its address."""
    if target.project_file == project.path and target.name in project.servers:
        return target.name
    names = [name for name, server in project.servers.items() if _is_same_server(server.template, target)]
    same_caller = [name for name in names if _is_same_caller(project.servers[name].template, target)]
    return next(iter(same_caller or names), None)


def _expected_skills(target: Target, project: Project) -> tuple[str, ...] | None:
    """Return a server's `skills`. They do not apply to its URL when that is typed with other credentials."""
    if not isinstance(target, ServerTarget) or (name := _server_name(target, project)) is None:
        return None
    server = project.servers[name]
    if target.project_file == project.path or _is_same_caller(server.template, target):
        return server.skills
    return None


def _source_prefix(target: Target, project: Project) -> str:
    """Return the path from the project's root to its source folder, if the target is that root."""
    source = project.settings.source
    top = project.path.parent
    if isinstance(target, ServerTarget) or source is None or target.path.resolve() != top:
        return ""
    if source == top or not source.is_relative_to(top):
        return ""
    return f"{source.relative_to(top).as_posix()}/"


def _resolved_if_possible(template: ServerTarget) -> ServerTarget:
    try:
        return server_of(template)
    except InputError:
        return template  # the settings without variables can still be compared


def _is_same_caller(template: ServerTarget, target: ServerTarget) -> bool:
    return caller_of(_resolved_if_possible(template)) == caller_of(target)


def _is_same_server(template: ServerTarget, target: ServerTarget) -> bool:
    server = _resolved_if_possible(template)
    if target.url:
        return server.url == target.url
    is_same_command = _with_slashes(server.command) == _with_slashes(target.command)
    return is_same_command and server.cwd == (target.cwd or Path()).resolve()


def _with_slashes(command: tuple[str, ...]) -> list[str]:
    return [word.replace(os.sep, "/") for word in command]
