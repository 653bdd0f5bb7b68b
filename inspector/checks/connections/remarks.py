"""What to say about a connection when the server did nothing to stop the host."""

from inspector.checks.connections.clients import KnownClient
from inspector.checks.connections.progress import HostProgress
from inspector.model.results.timeline import Reach
from inspector.model.settings.target import Era
from inspector.model.text import count


def remark_on(progress: HostProgress, *, has_causes: bool) -> str:
    capture = progress.capture
    if has_causes:
        # Otherwise users would expect skills to appear once they have fixed the server.
        return _about_client(progress) if progress.may_not_ask and progress.reach is Reach.NEVER_ASKED else ""
    if progress.connection.gaps:
        return "Nothing in the recorded part explains where it stopped."
    if progress.unrecorded:
        requests = count(len(progress.unrecorded), "request")
        return f"The recording has no result for {requests}, so it does not show all that the host received."
    if progress.reach is Reach.NOT_CONNECTED:
        return "Nothing that it received explains that."
    if progress.reach is Reach.NEVER_ASKED:
        return _remark_on_never_asking(progress)
    if progress.errors:
        return f"What it received has {count(progress.errors, 'error')}, but none is known to stop this host."
    unread = any(len(progress.files_read(skill)) < len(skill.files) for skill in progress.result.skills)
    if progress.reach is Reach.READ and not unread and capture.listed_whole:
        return "It read every listed file, and no problem was found in what it received."
    if capture.pages and not capture.listed_whole and not capture.left_out:
        return "Nothing that it received explains why it did not fetch the whole listing."
    return (
        "Nothing that it received explains why it stopped. A host reads a file only when it is needed,"
        " so ask it to use a skill."
    )


def _remark_on_never_asking(progress: HostProgress) -> str:
    handshake = progress.capture.handshake
    about_client = _about_client(progress)
    if handshake is None:
        remark = "It did not ask what the server offers, so it could not know about its skills."
        return f"{remark} {about_client}".strip()
    if progress.will_not_ask:
        return f"{about_client} The server declared skills correctly."
    remark = "The server declared skills correctly, so nothing that the host received explains that."
    if about_client:
        return f"{remark} {about_client}"
    if handshake.era is Era.LEGACY:
        return f"{remark} It chose the older protocol itself, and may not support skills there, or at all."
    return f"{remark} It may not support skills, have them turned off, or ask only when it needs one."


def _about_client(progress: HostProgress) -> str:
    """Return what is known about whether this host asks for skills, or "" if nothing is."""
    client = progress.client
    if client is None:
        return ""
    version = progress.connection.client_version
    if client.asks_from and client.is_reported_to_ask(version):
        return (
            f"{client.title} did not ask for skills as of version {client.version}, but is reported to"
            f" from {client.asks_from}. They may be turned off."
        )
    if not client.asks_for_skills:
        return _about_not_asking(client, version)
    if progress.has_skills_off:
        remark = "It did not declare the extension, so skills are probably off on its side."
        return f"{remark} {client.switches}".strip()
    if client.switches:
        return f"This looks like {client.title}, so check that side. {client.switches}"
    return ""


def _about_not_asking(client: KnownClient, version: str | None) -> str:
    if client.is_known_not_to_ask(version):
        text = f"{client.title} {client.version} does not ask any server for skills (tested {client.date})."
    else:
        text = (
            f"{client.title} did not ask for skills as of version {client.version} (tested {client.date})."
            " This version was not tested."
        )
    if client.asks_from:
        text += f" It is reported to ask from version {client.asks_from}."
    return f"{text} {client.switches}".strip()
