"""How soon the hub knows of an ending, and starts servers after an outage, beside a stock hub."""

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.figures import Figure
from tests.support.faults.rig import local_cluster, proxied_hub, running_rig

ENDINGS = 8
OUTAGE_SECONDS = 75
PATIENCE_SECONDS = 70
STOCK_POLL_SECONDS = 30
STOCK = 'c.KubeSpawner.node_selector = {"pool": "cpu"}\n'


def _seconds_until(holds, since):
    """None if it never does. Asks less often as time passes, so as not to load the hub."""
    while not holds():
        if (waited := time.monotonic() - since) > PATIENCE_SECONDS:
            return None
        time.sleep(max(0.02, waited / 30))
    return time.monotonic() - since


def _shown(seconds):
    return f"not in {PATIENCE_SECONDS} s" if seconds is None else f"{seconds:.2f} s"


class Side:
    """The stock hub, or with `rig` ours, which must also have closed the charge and said why."""

    def __init__(self, hub, rig=None):
        self.hub, self.rig = hub, rig

    def user(self):
        return self.rig.user() if self.rig else self.hub.user()

    def start(self, user):
        self.hub.start(user, "small" if self.rig else None).raise_for_status()

    def is_ready(self, user):
        return self.hub.client.get(f"/users/{user}").json()["servers"].get("", {}).get("ready")

    def run(self):
        self.start(user := self.user())
        assert self.hub.progress(user)[-1]["ready"]
        return user, self.hub.pod(user)

    def knows(self, user, pod):
        rig = self.rig
        return not self.is_ready(user) and (
            not rig or (rig.told(user) and rig.invariants.rows_of(pod))
        )


def _endings(sides, name, end):
    """They are spread evenly over the stock hub's polling interval."""

    def one(side, user, pod, number):
        time.sleep((number + 0.5) * STOCK_POLL_SECONDS / ENDINGS)
        began = time.monotonic()
        end(pod)
        return _seconds_until(lambda: side.knows(user, pod), began)

    servers = [[(side, *side.run(), number) for number in range(ENDINGS)] for side in sides]
    with ThreadPoolExecutor(2 * ENDINGS) as pool:
        waits = [[pool.submit(one, *server) for server in each] for each in servers]
    ours, stock = ([wait.result() or PATIENCE_SECONDS for wait in each] for each in waits)
    return Figure(
        f"A pod is {name}: until the hub knows (median, slowest)",
        *(f"{statistics.median(each):.2f} s, {max(each):.2f} s" for each in (ours, stock)),
        "under 1 s",
        max(ours) < 1,
    )


def _node_loss(sides, rig):
    servers = [(side, *side.run()) for side in sides]
    began = time.monotonic()
    with rig.node_lost("cpu"):
        ours, stock = (
            _seconds_until(lambda s=side, u=user, p=pod: s.knows(u, p), began)
            for side, user, pod in servers
        )
    name = "A node is lost: until its server no longer counts as ready"
    return Figure(name, _shown(ours), _shown(stock), "under 1 s", (ours or 1) < 1)


def _outage(sides, proxies):
    def start(side, user, back_at):
        side.start(user)
        created = _seconds_until(lambda: side.hub.pod(user), back_at)
        return created, _seconds_until(lambda: side.is_ready(user), back_at)

    users = [side.user() for side in sides]
    with proxies[0].away(), proxies[1].away():
        time.sleep(OUTAGE_SECONDS)
    with ThreadPoolExecutor(2) as pool:
        ours, stock = pool.map(start, sides, users, [time.monotonic()] * 2)
    return Figure(
        f"After {OUTAGE_SECONDS} s without the API: until a start has its pod, and is ready",
        *(", ".join(map(_shown, each)) for each in (ours, stock)),
        "the pod within 10 s",
        (ours[0] or 10) < 10,
    )


def run():
    with (
        tempfile.TemporaryDirectory() as name,
        local_cluster(Path(name)) as plane,
        running_rig(plane, Path(name, "ours")) as rig,
        proxied_hub(plane, Path(name, "stock"), STOCK) as (stock, its_proxy),
    ):
        sides = Side(rig.hub, rig), Side(stock)
        return [
            _endings(sides, "deleted by hand", rig.delete),
            _endings(sides, "evicted", rig.evict),
            _endings(sides, "killed for memory", rig.kill_for_memory),
            _node_loss(sides, rig),
            _outage(sides, [rig.proxy, its_proxy]),
        ]
