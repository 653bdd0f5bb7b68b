"""The macOS bundle's Info.plist, the versions that each platform is given, and the smoke test."""

import importlib
import plistlib
import re
import tomllib
from collections import Counter
from importlib.metadata import Distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from inspector import __version__
from tests.support import run_cli

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return importlib.import_module


@pytest.fixture
def mac(script):
    return script("info_plist")


@pytest.fixture
def info(mac):
    return plistlib.loads(plistlib.dumps(mac.info_plist("14.0")))


def test_the_app_has_our_version_and_shows_its_window(info):
    assert info["CFBundleShortVersionString"] == info["CFBundleVersion"] == __version__
    assert re.fullmatch(r"\d+\.\d+\.\d+", __version__), "macOS takes only three numbers"
    assert re.fullmatch(r"[a-z-]+(\.[a-z-]+)+", info["CFBundleIdentifier"])
    assert info["CFBundleExecutable"] == "Skills Inspector"
    assert info["LSBackgroundOnly"] is False
    assert info["NSHighResolutionCapable"] is True
    assert info["NSRequiresAquaSystemAppearance"] is False
    assert info["LSMinimumSystemVersion"] == "14.0"


def test_a_double_click_comes_to_us_for_snapshots_and_recordings_alone(info):
    suffixes = {
        declared["UTTypeIdentifier"]: declared["UTTypeTagSpecification"]["public.filename-extension"]
        for declared in info["UTExportedTypeDeclarations"]
    }
    claimed = [
        suffixes[kind]
        for document in info["CFBundleDocumentTypes"]
        for kind in document["LSItemContentTypes"]
        if document["LSHandlerRank"] != "None"
    ]
    assert claimed == [["skillsnap"], ["skillsrec"]]


@pytest.mark.parametrize(
    ("tags", "python_needs", "minimum"),
    [
        (["py3-none-any"], "10.9", "13.0"),
        (["cp311-abi3-macosx_10_9_universal2"], "11", "13.0"),
        (["cp311-cp311-macosx_15_0_arm64"], "11.0", "15.0"),
        (["cp311-cp311-macosx_15_0_arm64", "cp311-cp311-macosx_14_0_arm64"], "11.0", "14.0"),
        (["py3-none-any"], "26.0", "26.0"),
    ],
)
def test_the_minimum_system_is_that_of_the_newest_part(mac, tmp_path, tags, python_needs, minimum):
    (tmp_path / "WHEEL").write_text("".join(f"Tag: {tag}\n" for tag in tags))
    assert mac.minimum_system([Distribution.at(tmp_path)], python_needs) == minimum


def applying(lines, environment):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return [each for each in requirements if each.marker is None or each.marker.evaluate(environment)]


@pytest.mark.parametrize(
    ("system", "machine"),
    [("linux", "x86_64"), ("win32", "AMD64"), ("darwin", "x86_64"), ("darwin", "arm64")],
)
def test_each_platform_has_one_pin_for_each_requirement_and_it_fits(system, machine):
    environment = {"sys_platform": system, "platform_machine": machine}
    lines = (ROOT / "packaging" / "pins.txt").read_text("utf-8").splitlines()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [line for group in project["optional-dependencies"].values() for line in group]
    wanted += project["dependencies"]
    # A kernel's release is no version, and a marker that compares it as one stops pip.
    assert not [line for line in lines + wanted if "platform_release" in line.partition("#")[0]]

    pins = applying(lines, environment)
    assert set(Counter(pin.name for pin in pins).values()) == {1}
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    assert [each for each in applying(wanted, environment) if versions[each.name] not in each.specifier] == []


def test_the_smoke_test_expects_what_the_demo_gives(script):
    assert script("smoke").DEMO_HEADLINE in run_cli("verify", "demo").stdout
