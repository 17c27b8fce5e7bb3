"""Programs that most machines have."""

import shutil
from pathlib import Path

from hubslice_cli.local.programs import ensure_programs


def program(name, package):
    """The one on PATH, or else the one in this package of conda-forge."""
    return Path(shutil.which(name) or ensure_programs((package,)) / name)
