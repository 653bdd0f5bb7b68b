"""A server from a client's config, before the user has chosen it."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from inspector.config.servers import variables
from inspector.model.errors import InputError
from inspector.model.frozen import frozen
from inspector.model.settings.target import ServerTarget


class ClientApp(StrEnum):
    """The client whose rules apply to an entry."""

    CLAUDE_DESKTOP = "Claude Desktop"
    CLAUDE_CODE = "Claude Code"
    CODEX = "Codex"
    VS_CODE = "VS Code"
    COPILOT = "Copilot CLI"
    CURSOR = "Cursor"
    GEMINI = "Gemini CLI"
    DEVIN = "Devin Desktop"
    WINDSURF = "Windsurf"
    OPENCODE = "OpenCode"
    ZED = "Zed"
    GOOSE = "Goose"
    PLUGIN = "Agent Plugins"
    ANY = "no particular client"


@frozen
class Prompt:
    """A value to ask the user for, such as one of VS Code's `inputs`."""

    id: str
    description: str
    is_secret: bool
    default: str | None


@frozen
class ConfiguredServer:
    """A parsed entry. It has either a `template`, with unexpanded variables, or a `problem`."""

    name: str
    template: ServerTarget | None = None
    problem: str | None = None
    prompts: tuple[Prompt, ...] = ()
    folders: tuple[Path, ...] = ()  # to create before the server starts
    client: ClientApp = ClientApp.ANY
    is_disabled: bool = False  # in its client; it can still be chosen here
    is_built_in: bool = False  # built into its client, so `problem` is not an error in the file
    notes: tuple[str, ...] = ()  # what may surprise the user, as whole sentences

    def answered(self, answers: Mapping[str, str]) -> ServerTarget:
        """Return the template with the answers to its prompts filled in, and create its folders."""
        if self.template is None:
            raise InputError(f"The server {self.name} cannot be used: {self.problem}.")
        for folder in self.folders:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        defaults = {prompt.id: prompt.default for prompt in self.prompts if prompt.default is not None}
        values = {**defaults, **answers}
        fill_in = variables.only_these({f"input:{name}": value for name, value in values.items()})
        target = variables.map_texts(self.template, fill_in)
        variables.refuse_protected_variables(target)
        secrets = (values.get(prompt.id) for prompt in self.prompts if prompt.is_secret)
        return replace(target, known_secrets=(*target.known_secrets, *filter(None, secrets)))

    def target(self, answers: Mapping[str, str]) -> ServerTarget:
        return variables.expanded(self.answered(answers))
