"""Whether a person is at work in the server. Polls, open sockets and output say nothing of that."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

# Looked for as text: the server relays these messages without decoding them, and so do we.
_SENT_BY_PEOPLE = ('"execute_request"', '"input_reply"')


class Presence:
    """Hears of input from Lab's page, of code sent to a kernel, and of typing in a terminal.

    `settings` are those of the server's web application.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._seen = False
        self._terminals_read_at: dict[int, int] = {}
        key = "kernel_websocket_connection_class"
        settings[key] = self._noticing(settings[key])

    def note(self) -> None:
        self._seen = True

    def take(self) -> bool:
        """Whether there was input since the last call."""
        read_at = dict(self._terminal_reads())
        seen = self._seen or not read_at.items() <= self._terminals_read_at.items()
        self._seen, self._terminals_read_at = False, read_at
        return seen

    def _terminal_reads(self) -> Iterator[tuple[int, int]]:
        """Linux moves a terminal's access time when input is read from it, as `w` shows."""
        manager = self._settings.get("terminal_manager")
        for terminal in manager.terminals.values() if manager else ():
            with suppress(OSError):  # Its shell has just ended.
                pid = terminal.ptyproc.pid
                yield pid, Path(f"/proc/{pid}/fd/0").stat().st_atime_ns

    def _noticing(self, connection_class: Any) -> type:
        note = self.note

        class NoticingConnection(connection_class):  # type: ignore[misc]
            def handle_incoming_message(self, message: str | bytes) -> Any:
                if _is_a_persons(message):
                    note()
                return super().handle_incoming_message(message)

        return NoticingConnection


def _is_a_persons(message: str | bytes) -> bool:
    if isinstance(message, str):
        return any(kind in message for kind in _SENT_BY_PEOPLE)
    return any(kind.encode() in message for kind in _SENT_BY_PEOPLE)
