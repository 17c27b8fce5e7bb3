"""Where the catalog's text comes from: a file, or a dict in the hub's config."""

import codecs
import hashlib
import io
import os
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from hubslice_config import Checked, Finding, check_catalog
from hubslice_config.yaml_text import MAX_BYTES, read_file

_TOO_LARGE = f"larger than {MAX_BYTES // 1024} KiB"
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Reading(NamedTuple):
    """What a file held at one moment."""

    content: bytes
    failure: str = ""
    """Why it could not be read."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.failure.encode() + self.content).hexdigest()

    @property
    def text(self) -> str:
        return with_plain_line_ends(self.content.decode(self._encoding, "replace"))

    def check(self) -> Checked:
        if self.failure:
            return Checked(None, [Finding(None, "", self.failure)])
        return check_catalog(self.content)

    def holding(self, text: str) -> "Reading":
        """The same file with another text, in the encoding and line ends that it has."""
        crlf = "\r\n" in self.content.decode(self._encoding, "replace")
        text = with_plain_line_ends(text).replace("\n", "\r\n" if crlf else "\n")
        return Reading(text.encode(self._encoding))

    @property
    def _encoding(self) -> str:
        marked = (name for mark, name in _ENCODINGS.items() if self.content.startswith(mark))
        return next(marked, "utf-8")


def with_plain_line_ends(text: str) -> str:
    """As a browser's text field has it."""
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


class CatalogFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Links are followed anew each time, since Kubernetes updates a ConfigMap by swapping one.
        self._path = Path(path).expanduser().absolute()
        self.name = str(self._path)

    def read(self) -> Reading:
        try:
            content = read_file(self._path)
        except OSError as error:
            return Reading(b"", str(error.strerror))
        # Only its beginning was read, which the editor must not take for the whole.
        too_large = len(content) > MAX_BYTES
        return Reading(b"", f"the file is {_TOO_LARGE}") if too_large else Reading(content)

    def why_read_only(self) -> str:
        target = self._target()
        try:
            if target.stat().st_size > MAX_BYTES:
                return f"{self.name} is {_TOO_LARGE}, so the hub cannot edit it."
            # Root may write anything, and the mode still says what the file's owner wants.
            writable = target.stat().st_mode & 0o222 and os.access(target, os.R_OK | os.W_OK)
        except OSError:
            writable = True  # saving makes it anew
        if not writable:
            return f"{self.name} is read-only."
        return "" if os.access(target.parent, os.W_OK) else f"{target.parent} is read-only."

    def write(self, content: bytes) -> None:
        """A reader finds the old content or the new, even after a crash."""
        target = self._target()
        handle, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        try:
            with os.fdopen(handle, "wb") as file:
                with suppress(FileNotFoundError):
                    _take_over(handle, target.stat())
                file.write(content)
                file.flush()
                os.fsync(handle)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _target(self) -> Path:
        return Path(os.path.realpath(self._path))


def _take_over(handle: int, former: os.stat_result) -> None:
    with suppress(OSError):  # only root can give a file away
        os.fchown(handle, -1, former.st_gid)
        os.fchown(handle, former.st_uid, -1)
    os.fchmod(handle, stat.S_IMODE(former.st_mode))


class GivenCatalog:
    """A dict, shown as the YAML that would say the same."""

    name = "the hub's config"

    def __init__(self, data: Mapping[str, Any]) -> None:
        yaml, text = YAML(), io.BytesIO()
        if data:
            yaml.dump(_plain(data), text)
        self._reading = Reading(text.getvalue())

    def read(self) -> Reading:
        return self._reading

    def why_read_only(self) -> str:
        return "The hub's config names no catalog file."

    def write(self, content: bytes) -> None:
        raise PermissionError(self.why_read_only())


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    return value if value is None or type(value) in (bool, int, float) else str(value)


Source = CatalogFile | GivenCatalog
