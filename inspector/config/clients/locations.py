"""Where each client stores its config, and which client a file belongs to."""

import os
import sys
from pathlib import Path

from inspector.config.clients.imported_server import ClientApp

_IN_A_PROJECT = {
    ".mcp.json": ClientApp.CLAUDE_CODE,
    ".claude-plugin/plugin.json": ClientApp.CLAUDE_CODE,
    ".vscode/mcp.json": ClientApp.VS_CODE,
    ".github/mcp.json": ClientApp.COPILOT,
    ".cursor/mcp.json": ClientApp.CURSOR,
    ".codex/config.toml": ClientApp.CODEX,
    ".gemini/settings.json": ClientApp.GEMINI,
    ".devin/mcp_config.json": ClientApp.DEVIN,
    ".devin/mcp_config.local.json": ClientApp.DEVIN,
    "opencode.json": ClientApp.OPENCODE,
    "opencode.jsonc": ClientApp.OPENCODE,
    ".opencode/opencode.json": ClientApp.OPENCODE,
    ".opencode/opencode.jsonc": ClientApp.OPENCODE,
    ".zed/settings.json": ClientApp.ZED,
}
_KNOWN_BY_NAME = _IN_A_PROJECT | {
    "claude_desktop_config.json": ClientApp.CLAUDE_DESKTOP,
    ".claude.json": ClientApp.CLAUDE_CODE,
    "managed-mcp.json": ClientApp.CLAUDE_CODE,
    ".vscode/settings.json": ClientApp.VS_CODE,
    "User/mcp.json": ClientApp.VS_CODE,
    "User/settings.json": ClientApp.VS_CODE,
    ".copilot/mcp-config.json": ClientApp.COPILOT,
    "devin/mcp_config.json": ClientApp.DEVIN,
    "windsurf/mcp_config.json": ClientApp.WINDSURF,
}
_CLIENT_FOLDERS = {name.partition("/")[0] for name in _IN_A_PROJECT if "/" in name}


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def user_config_files(platform: str = sys.platform) -> dict[Path, ClientApp]:
    """Return the user-level and system-level config files of each client, whether or not they exist."""
    home = Path.home()
    xdg = _folder("XDG_CONFIG_HOME", home / ".config")
    desktops = []
    devin = xdg / "devin"
    if platform == "win32":
        apps = _folder("APPDATA", home / "AppData/Roaming")
        store = _folder("LOCALAPPDATA", home / "AppData/Local") / "Packages"
        desktops = sorted(store.glob("Claude_*/LocalCache/Roaming/Claude"))
        devin = apps / "devin"
        zed = apps / "Zed"
        goose = apps / "Block/goose/config"
        managed_claude = Path("C:/Program Files/ClaudeCode")
        managed_gemini = Path("C:/ProgramData/gemini-cli")
    elif platform == "darwin":
        apps = home / "Library/Application Support"
        zed = home / ".config/zed"
        goose = xdg / "goose"
        managed_claude = Path("/Library/Application Support/ClaudeCode")
        managed_gemini = Path("/Library/Application Support/GeminiCli")
    else:
        apps = xdg
        zed = xdg / "zed"
        goose = xdg / "goose"
        managed_claude = Path("/etc/claude-code")
        managed_gemini = Path("/etc/gemini-cli")
    if os.environ.get("GOOSE_PATH_ROOT"):
        goose = Path(os.environ["GOOSE_PATH_ROOT"], "config")

    editors = [apps / "Code/User", apps / "Code - Insiders/User"]
    profiles = [profile for editor in editors for profile in sorted(editor.glob("profiles/*"))]
    files = {
        ClientApp.CLAUDE_DESKTOP: [
            app / "claude_desktop_config.json" for app in (*desktops, apps / "Claude")
        ],
        ClientApp.CLAUDE_CODE: [
            _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
            managed_claude / "managed-mcp.json",
        ],
        ClientApp.VS_CODE: [folder / "mcp.json" for folder in (*editors, *profiles)],
        ClientApp.COPILOT: [_folder("COPILOT_HOME", home / ".copilot") / "mcp-config.json"],
        ClientApp.CURSOR: [home / ".cursor/mcp.json"],
        ClientApp.CODEX: [_folder("CODEX_HOME", home / ".codex") / "config.toml"],
        ClientApp.GEMINI: [
            _folder("GEMINI_CLI_HOME", home) / ".gemini/settings.json",
            managed_gemini / "settings.json",
        ],
        ClientApp.DEVIN: [devin / "mcp_config.json"],
        ClientApp.WINDSURF: [home / ".codeium/windsurf/mcp_config.json"],
        ClientApp.OPENCODE: [xdg / "opencode/opencode.json", xdg / "opencode/opencode.jsonc"],
        ClientApp.ZED: [zed / "settings.json"],
        ClientApp.GOOSE: [goose / "config.yaml"],
    }
    return {path: client for client, paths in files.items() for path in paths}


def find_config_files() -> list[tuple[str, Path]]:
    """Return the existing config files of the current folder and of this user, each with a title."""
    here = Path.cwd()
    titles = {here / name: f"{client}, this folder" for name, client in _IN_A_PROJECT.items()}
    titles[here / "mcp.json"] = f"{ClientApp.PLUGIN}, this folder"
    titles |= user_config_files()
    found = filter(os.path.isfile, titles)  # `Path.is_file` raises for an unreadable folder
    return [(str(titles[path]), path) for path in found]


def client_of_user_file(path: Path) -> ClientApp | None:
    """Return the client whose user-level config this is. Being in the home folder is not enough."""
    real = os.path.realpath(path)
    for place, client in user_config_files().items():
        if os.path.realpath(place) == real:
            return client
    return None


def client_by_name(path: Path) -> ClientApp:
    for name, client in _KNOWN_BY_NAME.items():
        if path.match(name):
            return client
    if path.name == "mcp.json" and (path.parent / "plugin.json").is_file():
        return ClientApp.PLUGIN
    return ClientApp.ANY


def project_of(path: Path) -> Path:
    """Return the folder that a config belongs to. For a user-level config, that is the current folder."""
    folder = path.parent
    if folder.name in _CLIENT_FOLDERS:
        folder = folder.parent
    if folder == Path.home() or path.match("User/*.json"):
        return Path.cwd()
    return folder
