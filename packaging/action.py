"""The verify step of the GitHub Action: turns its inputs into an exit status, reports and a job summary."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

_USAGE = 2
_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of more than 1 MiB
_REPORTS = ("report.html", "report.json", "report.md", "report.sarif")


def arguments_from_inputs() -> list[str]:
    """Return the command-line arguments for the action's inputs. Raises `ValueError`."""
    target = os.environ["INSPECTOR_TARGET"].strip()
    command = shlex.split(os.environ["INSPECTOR_COMMAND"])
    options = shlex.split(os.environ["INSPECTOR_OPTIONS"])
    targets = shlex.split(os.environ["INSPECTOR_TARGETS"])
    all_input = os.environ["INSPECTOR_ALL"].strip().lower()
    if all_input not in ("true", "false", ""):
        raise ValueError("`all` must be true or false")
    wants_all = all_input == "true" or "--all" in options
    if sum(map(bool, (target, targets, wants_all, command))) > 1:
        raise ValueError("Give only one of `target`, `targets`, `all` and `command`")
    if wants_all:
        return [*options, "--all"]
    if command:
        return [*options, "--", *command]
    return [*options, *(targets or [target or "local"])]


def verify(words: list[str], reports: Path) -> int:
    outputs = [word for name in _REPORTS for word in ("-o", str(reports / name))]
    # The runner obeys lines such as `::add-mask::`, and a report quotes what the server sent.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    command = [sys.executable, "-P", "-m", "inspector", "verify", "-o", "-", *outputs, *words]
    status = subprocess.run(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, check=False
    ).returncode
    print(f"::{token}::", flush=True)
    return status


def summary_of(report: Path) -> str:
    content = report.read_bytes()
    if len(content) <= _SUMMARY_BYTES:
        return content.decode()
    start = content[:_SUMMARY_BYTES].rpartition(b"\n")[0].decode()
    return f"This summary is cut short. The whole is report.md, in the step's `reports`.\n\n{start}\n"


def verdicts_of(report: Path) -> dict[str, str]:
    if not report.exists():
        return {}
    document = json.loads(report.read_bytes())
    if document["report"] == "combined":
        return {row["name"]: row["verdict"] for row in document["targets"]}
    return {document["server"]["name"]: document["verdict"]}


def is_fit_to_upload(sarif: Path) -> bool:
    """Return whether the run was complete. Otherwise code scanning would close alerts that it did not see."""
    if not sarif.exists():
        return False
    (invocation,) = json.loads(sarif.read_bytes())["runs"][0]["invocations"]
    for notice in invocation["toolExecutionNotifications"]:
        if notice["level"] == "warning":  # our own text, which says what was cut
            print(f"::warning::{notice['message']['text']}")
    return bool(invocation["executionSuccessful"])


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    try:
        words = arguments_from_inputs()
    except ValueError as error:
        print(f"::error::The inputs cannot be used. {error}.")
        append("GITHUB_OUTPUT", f"status={_USAGE}\n")
        return _USAGE
    reports = Path(tempfile.mkdtemp(prefix="skills-reports-", dir=os.environ["RUNNER_TEMP"]))
    status = verify(words, reports)
    append("GITHUB_OUTPUT", f"status={status}\nreports={reports}\n")
    append("GITHUB_OUTPUT", f"verdicts={json.dumps(verdicts_of(reports / 'report.json'))}\n")
    if (reports / "report.md").exists():
        append("GITHUB_STEP_SUMMARY", summary_of(reports / "report.md"))
    if is_fit_to_upload(reports / "report.sarif"):
        append("GITHUB_OUTPUT", f"sarif={reports / 'report.sarif'}\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
