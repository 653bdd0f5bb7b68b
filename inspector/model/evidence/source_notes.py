"""What else is known of a source folder that differs from its server.

A snapshot lacks the folder's unserved files, so what explains their absence is recorded here.
"""

from collections.abc import Mapping
from dataclasses import field

from inspector.model.frozen import frozen


@frozen
class SkillOutline:
    """The parts of a SKILL.md by which a server may filter it, without its text."""

    fields: tuple[str, ...] = ()  # each key, and also `key: value` for a boolean or a plain word
    syntax: tuple[str, ...] = ()  # phrases for what a simple parser fails on, such as "CRLF line endings"
    errors: Mapping[str, str] = field(default_factory=dict)  # a message for each rule that it breaks


@frozen
class SourceNotes:
    """Paths are relative to the source folder."""

    outlines: Mapping[str, SkillOutline] = field(default_factory=dict)  # by key, if a skill is missing
    linked: tuple[str, ...] = ()  # the paths that have a symbolic link in them, if anything is missing
    # For the URI of each served file that the folder reaches only through a link, where that leads.
    outside: Mapping[str, str] = field(default_factory=dict)
    # For each URI whose served bytes were on disk in an earlier run, the time of that run.
    last_on_disk: Mapping[str, str] = field(default_factory=dict)
    # If the server has no skills, what may keep the folder out of a build: a fix for each sentence.
    obstacles: Mapping[str, str] = field(default_factory=dict)
    other_markdown: str = ""  # one of the folder's Markdown files, if it has no skills


@frozen
class MissingScript:
    """What the disk shows of a script that a command could not find."""

    path: str
    unbuilt_package: str = ""  # the folder whose build script should make it
    found_at: str = ""  # the only file nearby that has its name
