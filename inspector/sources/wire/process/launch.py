"""Prepares a target's command to start: finds the program and quotes the arguments."""

import asyncio
import os
from pathlib import Path

from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.process.environment import caller_environment, server_environment
from inspector.system import native
from inspector.system.launch import CannotStart, Launch


async def launch_of(target: ServerTarget, *, uses_login_path: bool = False) -> Launch:
    """Return the command and environment to start. Raises `CannotStart`."""
    if target.cwd and not target.cwd.is_dir():
        raise CannotStart(f"The working directory {target.cwd} does not exist.", "Correct its path (--cwd).")
    environment = server_environment(target)
    if uses_login_path:
        await _add_login_path(environment)
    program = await _find_program(target, environment)
    return await asyncio.to_thread(native.prepared, Launch((program, *target.command[1:]), environment))


async def _find_program(target: ServerTarget, environment: dict[str, str]) -> str:
    """Return the program's path. If it is not on the PATH, add the login shell's to `environment`."""
    name = target.command[0]
    folder = (target.cwd or Path()).absolute()
    if Path(name).name != name:
        found = native.program_at(folder / name)
    else:
        found = native.program_named(name, environment, folder)
        if not found and await _add_login_path(environment):
            found = native.program_named(name, environment, folder)
    if not found:
        raise CannotStart(f"The command {name} was not found.", "Check its spelling, or give its full path.")
    return found


async def login_path_adds_folders(target: ServerTarget) -> bool:
    return await _add_login_path(server_environment(target))


async def _add_login_path(environment: dict[str, str]) -> bool:
    """Add the login shell's PATH to `environment`. Return whether that added any folder."""
    own = environment.get("PATH", "").split(os.pathsep)
    login = await asyncio.to_thread(native.login_path, caller_environment())
    if set(login) <= {"", *own}:
        return False
    environment["PATH"] = os.pathsep.join(folder for folder in (*login, *own) if folder)
    return True
