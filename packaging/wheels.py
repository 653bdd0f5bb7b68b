"""A dry run of the install on each supported platform, which fails if anything would have to be compiled.

uv does the resolving. pip's `--platform` evaluates markers for the machine that it runs on.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from info_plist import OLDEST_MACOS

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent / "pyproject.toml"
PINS = HERE / "pins.txt"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")


class Platform(NamedTuple):
    title: str
    triple: str
    pythons: tuple[str, ...] = PYTHONS


PLATFORMS = (
    Platform("Linux x86-64, glibc 2.34", "x86_64-manylinux_2_34"),
    Platform("Linux arm64, glibc 2.39", "aarch64-manylinux_2_39"),
    Platform("Windows x86-64", "x86_64-pc-windows-msvc"),
    Platform("Windows arm64", "aarch64-pc-windows-msvc", PYTHONS[1:]),  # PyYAML has no wheel for 3.11
    Platform(f"macOS {OLDEST_MACOS}, Intel", "x86_64-apple-darwin"),
    Platform(f"macOS {OLDEST_MACOS}, Apple silicon", "aarch64-apple-darwin"),
)


class CannotInstall(Exception):
    """The reason why an install would fail."""


def resolve(triple: str, python: str, *words: str | Path, given: str = "") -> list[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
    target = ["--python", sys.executable, "--python-platform", triple, "--python-version", python]
    done = subprocess.run(
        [*command, *target, *words],
        input=given,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        raise CannotInstall(done.stderr.strip())
    return done.stdout.split()


def check_pinned(triple: str, python: str) -> None:
    """Check what `bootstrap.py` installs, with every extra."""
    chosen = resolve(triple, python, PROJECT, "--all-extras", "--constraint", PINS, "--only-binary=:all:")
    pinned = {line.partition(";")[0] for line in PINS.read_text("utf-8").splitlines()}
    loose = [release for release in chosen if release not in pinned]
    if loose:
        raise CannotInstall(f"{PINS.name} is missing {', '.join(loose)}")


def check_newest(triple: str, python: str) -> None:
    """Check what pip and pipx install: the newest release, even if only an older one has a wheel."""
    chosen = resolve(triple, python, PROJECT)
    resolve(triple, python, "-", "--no-deps", "--only-binary=:all:", given="\n".join(chosen))


def problems_on(platform: Platform) -> list[str]:
    problems = []
    for python in platform.pythons:
        for versions, check in (("pinned", check_pinned), ("newest", check_newest)):
            try:
                check(platform.triple, python)
            except CannotInstall as reason:
                problems.append(f"Python {python}, {versions} versions: {reason}")
    return problems


def main() -> int:
    status = 0
    with ThreadPoolExecutor() as pool:
        for platform, problems in zip(PLATFORMS, pool.map(problems_on, PLATFORMS), strict=True):
            if problems:
                print(f"FAILED: {platform.title}", *problems, sep="\n\n")
                status = 1
            else:
                print(f"ok: {platform.title}, Python {platform.pythons[0]} to {platform.pythons[-1]}")
    return status


if __name__ == "__main__":
    sys.exit(main())
