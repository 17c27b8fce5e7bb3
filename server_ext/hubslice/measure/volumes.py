"""How full the home volume and /dev/shm are."""

import shutil
from pathlib import Path

from hubslice.measure.figures import Gauge


def read_volumes() -> tuple[Gauge, Gauge]:
    """This can hang, as when the home is on a file server that is away."""
    return _volume(Path.home()), _volume(Path("/dev/shm"))


def _volume(path: Path) -> Gauge:
    try:
        _, used, free = shutil.disk_usage(path)
    except OSError:
        return Gauge()
    # Blocks that are kept for root are no part of the limit. Some file systems report no size.
    return Gauge(used, used + free) if used + free else Gauge()
