"""Whether a cgroup is this server's own, or one that it shares with unrelated processes.

Being in a container does not settle it, nor does a limit: a hub can run many servers as local
processes inside one limited container. What settles it is whom the cgroup was made for, and its
oldest process tells that.
"""

from collections.abc import Set
from contextlib import suppress

import psutil

# Together these name one server of one hub. A container gives them to all of its processes.
SERVER_MARKS = ("JUPYTERHUB_API_URL", "JUPYTERHUB_SERVICE_PREFIX")
CONTAINER_INIT = 1
OUTSIDE_NAMESPACE = 0


def made_for(server: psutil.Process, members: Set[int]) -> bool:
    """Whether the cgroup that holds the processes `members` exists to run `server`."""
    if server.pid not in members or OUTSIDE_NAMESPACE in members:
        return False
    founder = _oldest(members)
    if founder == server:
        return True
    # A founder that runs as root, and drops to the user's account, hides its environment.
    with suppress(psutil.AccessDenied):
        if any(marks := _marks(server)):
            return _marks(founder) == marks
    family = {server, *server.parents(), *server.children(recursive=True)}
    return founder.pid == CONTAINER_INIT and members <= {process.pid for process in family}


def _oldest(pids: Set[int]) -> psutil.Process:
    started = {}
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            # Start times are coarse, so a launcher and its child can tie.
            started[process] = (process.create_time(), pid)
    return min(started, key=started.__getitem__)


def _marks(process: psutil.Process) -> list[str | None]:
    environment = process.environ()
    return [environment.get(name) for name in SERVER_MARKS]
