"""The version of a server or a skill, and the commit that it serves."""

from inspector.model.evidence.capture import Capture
from inspector.model.results.result import SkillResult
from inspector.model.values import member, show_value, string


def server_version(capture: Capture) -> str | None:
    if capture.handshake is None:
        return None
    return string(capture.handshake.server_info, "version")


def commit_of(capture: Capture) -> str | None:
    """Return the full hash of the commit whose files the capture has, if known."""
    if capture.origin.commit:
        return capture.origin.commit.id
    if capture.git and capture.git.served_commit:
        return capture.git.served_commit.id
    return None


def skill_version(skill: SkillResult | None) -> str | None:
    """Return the skill's `metadata.version`."""
    if skill is None:
        return None
    version = member(skill.fields, "metadata", "version")
    if version is None or isinstance(version, str):
        return version
    return show_value(version)
