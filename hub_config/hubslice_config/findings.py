"""What is wrong with a file, and where."""

from dataclasses import dataclass

KeyPath = tuple[str | int, ...]
Problem = tuple[KeyPath, str]


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


@dataclass(frozen=True)
class Finding:
    line: int | None
    path: str
    """The keys that lead to it, as in `templates.small.memory`. Empty for the whole file."""
    message: str

    def __str__(self) -> str:
        parts = [f"line {self.line}" if self.line else "", self.path, self.message]
        return ": ".join(filter(None, parts))


class Unreadable(ValueError):
    """The text is not YAML, or is past a limit."""

    def __init__(self, message: str, line: int | None = None) -> None:
        self.finding = Finding(line, "", message)
        super().__init__(str(self.finding))
