"""Sends the real Copilot runtime through either relay, and reads the recording."""

import json

from inspector.model.settings.target import PathTarget
from tests.relay.host import relayed
from tests.relay.http.relays import relay_thread
from tests.support import verify


def through_relay(hosts, target, file, *, seconds=60, use_skills=True):
    """Return what the runtime loaded from the target, and the timelines of the recording."""

    def load(entry):
        request = entry | {"timeout": 1000 * seconds, "useSkills": use_skills}
        return hosts.load(json.dumps(request))["copilot"]

    if target.url:
        with relay_thread(target, file) as listener:
            outcome = load({"type": "http", "url": listener.url})
    else:
        program, *words = relayed(target.command, file)
        outcome = load({"type": "local", "command": program, "args": words})
    return outcome, verify(PathTarget(file.name, file)).timelines


def loaded_in_full(outcome):
    return {uri for uri, lost_files in outcome["loaded"].items() if not lost_files}
