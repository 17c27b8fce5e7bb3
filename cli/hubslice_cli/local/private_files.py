"""Files and folders that other users of the machine cannot read."""

import shutil
import tempfile
from pathlib import Path


def private_directory(path: Path, *, empty: bool = False) -> Path:
    if empty and path.exists():
        shutil.rmtree(path)
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o700)
    return path


def write_private(path: Path, text: str) -> Path:
    """Write with mode 0600, and so that a reader sees all of the text or none."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    return Path(draft.name).replace(path)
