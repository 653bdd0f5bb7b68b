"""Turns the streams of a stdio connection into the lines of a recording."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from inspector.model import limits
from inspector.model.command_lines import expand_home
from inspector.model.secrets.detect import (
    credentials_in_command,
    credentials_in_environment,
    masked_command,
)
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import show_size
from inspector.model.values import Json
from inspector.relay.events import Chunk, Ended, RelayEvent, Signalled
from inspector.relay.journal import Journal
from inspector.relay.lines import Lines, StreamLine
from inspector.relay.messages import MessageRecorder
from inspector.sources.targets import name_of_command
from inspector.store import recordings


class Transcript(MessageRecorder):
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], file: str | None, began: float
    ) -> None:
        secrets = Secrets([*credentials_in_environment(environment), *credentials_in_command(command)])
        super().__init__(secrets, began)
        shown = masked_command([self._secrets.mask(word) for word in command])
        name = name_of_command(shown)
        path = recordings.default_path(name, shown)
        if file is not None:
            path = Path(expand_home(file))  # a host starts us without a shell
        self._journal = Journal(path, began, {"name": name, "command": shown})
        self._lines = {"host": Lines(), "server": Lines(), "log": Lines()}
        self._is_server_gone = False
        self._has_ended = False
        self._log_bytes = 0
        self._unrecorded_lines = 0

    @property
    def is_over(self) -> bool:
        return self._has_ended or self._journal.is_cut

    def add(self, event: RelayEvent) -> None:
        self._at = event.at
        if isinstance(event, Chunk):
            self._add_chunk(event)
        elif isinstance(event, Signalled):
            self._write_host_event("signal", name=event.name)
        elif isinstance(event, Ended):
            self._end_output()
            self._add_line("log", self._lines["log"].take())
            self._write_unrecorded_count()
            self._write("end", status=event.status, problem=self._secrets.mask(event.problem) or None)
            self._has_ended = True
        else:
            self._journal.cut(self._at, "messages came faster than they could be recorded")

    def flush(self) -> None:
        self._write_unrecorded_count()
        self._journal.flush()

    def _write_host_event(self, event: str, **fields: Json) -> None:
        """Record an action of the host, unless the server is gone and the host is only cleaning up."""
        if not self._is_server_gone:
            self._write(event, **fields)

    def _add_chunk(self, chunk: Chunk) -> None:
        lines = self._lines[chunk.stream]
        for line in lines.add(chunk.content):
            self._add_line(chunk.stream, line)
        if chunk.content:
            return
        if chunk.stream == "host":
            self._write_host_event("closed")
        elif chunk.stream == "server":
            self._write("closed", sender="server")
            self._is_server_gone = True
            self._end_output()

    def _end_output(self) -> None:
        self._add_stray(self._lines["server"].take(), "not-a-message")  # hosts ignore an unfinished line

    def _add_line(self, stream: str, line: StreamLine) -> None:
        if not line.content.strip():
            return
        if stream == "log":
            self._add_log(line)
        elif stream == "host":
            self._from_host(line)
        else:
            self._from_server(line)

    def _add_log(self, line: StreamLine) -> None:
        if self._is_private or self._log_bytes > limits.RECORDED_LOG_BYTES:
            self._unrecorded_lines += 1
            return
        text = self._text(line)
        self._log_bytes += len(text) + 100  # plus the other fields of the recorded line
        self._write("log", text=text)

    def _write_unrecorded_count(self) -> None:
        if not self._unrecorded_lines:
            return
        reason = f"over the limit of {show_size(limits.RECORDED_LOG_BYTES)}"
        if self._is_private:
            reason = "after a tool call or similar request, the log may contain private data"
        self._write("log", lines=self._unrecorded_lines, withheld=reason)
        self._unrecorded_lines = 0
