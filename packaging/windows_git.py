"""Builds a git.exe for the tests under Wine, from Debian's source. It has no sh, so it cannot clone."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from provisioning import need_packages, run

_TOOLS = "x86_64-w64-mingw32"
_SETTINGS = (
    *("uname_S=MINGW", "uname_R=3", "MSYSTEM=MINGW64"),
    *(f"CC={_TOOLS}-gcc", f"AR={_TOOLS}-ar", f"RC={_TOOLS}-windres -O coff"),
    *("CFLAGS=-O0 -w", "LDFLAGS=-static -fstack-protector"),
    *("NO_CURL=1", "NO_EXPAT=1", "NO_GETTEXT=1", "NO_ICONV=1", "NO_OPENSSL=1"),
    *("HAVE_LIBCHARSET_H=", "USE_LIBPCRE=", "USE_NED_ALLOCATOR="),
)
_EDITS = (
    # On Linux, header names are case-sensitive.
    ("wrapper.c", "NTSecAPI.h", "ntsecapi.h"),
    ("compat/win32/trace2_win32_process_info.c", "Psapi.h", "psapi.h"),
    ("compat/win32/trace2_win32_process_info.c", "tlHelp32.h", "tlhelp32.h"),
    # It asks for the name of each pipe, and crashes on Wine's answer.
    ("config.mak.uname", "-DDETECT_MSYS_TTY", ""),
)


def programs_in(home: Path) -> Path:
    return home / "git" / "bin"


def build_in(home: Path) -> None:
    program = programs_in(home) / "git.exe"
    if program.exists():
        return
    need_packages("libz-mingw-w64-dev make xz-utils")
    print("Building git for Windows; this takes two minutes, once.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        source = _source_in(Path(scratch))
        for name, old, new in _EDITS:
            file = source / name
            file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
        run("make", "--silent", "-C", source, f"--jobs={os.cpu_count()}", "git.exe", *_SETTINGS)
        run("install", "-D", source / "git.exe", program)


def _source_in(folder: Path) -> Path:
    """Download git's source from the machine's mirrors, without changing its apt settings."""
    query = ["apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI) $(RELEASE)"]
    targets = subprocess.check_output([*query, "Identifier: Packages", "Release: bookworm"], text=True)
    (folder / "sources.list").write_text(f"deb-src {targets.splitlines()[0]} main\n")
    (folder / "lists" / "partial").mkdir(parents=True)
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": os.devnull,
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "source", "--download-only", "git"], cwd=folder, check=True)
    (archive,) = folder.glob("git_*.orig.tar.xz")
    source = folder / "source"
    source.mkdir()
    run("tar", "--extract", "--file", archive, "--directory", source, "--strip-components=1")
    return source
