"""Mixes faults with ordinary use at random, and checks the invariants after each round.

The seed fixes what is done. How it meets the hub's own timing differs from run to run.
"""

import argparse
import random
import secrets
import shutil
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hubslice_cli.local.kube_api import KubeApiError
from hubslice_cli.local.nodes import add_node, node
from tests.support.faults.invariants import GPU, owner_of
from tests.support.faults.rig import local_cluster, running_rig

PEOPLE = ["ann", "Bob", "cy+1@uni.example", "李雷", "{dee}", "e" * 200]
SERVERS = ["", "second", "third"]
TEMPLATES = ["small", "slow", "card", "card", "steady", "steady"]
REQUESTS = ["^POST", "^DELETE", "^PATCH", "^GET"]


class Soak:
    def __init__(self, rig, seed):
        self.rig, self.hub, self.proxy = rig, rig.hub, rig.proxy
        self.random = random.Random(seed)
        self.people = [rig.user(name) for name in PEOPLE]
        self.done = Counter()
        self.faults = [
            self.outage,
            self.busy_api,
            self.lost_answers,
            self.hung_watches,
            self.expired_watches,
            self.fewer_rights,
            self.lost_node,
            self.new_node,
            self.failing_database,
        ]
        self.deeds = [self.start] * 5 + [self.stop, self.end_pod] * 2 + [self.resize]

    def round(self):
        pick = self.random
        faults = pick.sample(self.faults, pick.randint(1, 3))
        deeds = pick.choices(self.deeds, k=pick.randint(3, 8))
        kill = [self.kill] if pick.random() < 0.25 and self.failing_database not in faults else []
        names = [each.__name__ for each in (*faults, *deeds, *kill)]
        print(time.strftime("%X"), *names, flush=True)
        self.done.update(names)
        with ExitStack() as stack:
            for fault in faults:
                stack.enter_context(fault())
            for deed in deeds:
                deed(pick.choice(self.people), pick.choice(SERVERS))
                time.sleep(pick.expovariate(3))
            for each in kill:
                each(stack)
        self.rig.check(seconds=180)
        self.rig.running.update(
            {owner_of(pod): pod["metadata"]["uid"] for pod in self.rig.invariants.pods()}
        )

    # What people and Kubernetes do. The hub may refuse any of it.

    def start(self, user, server):
        self.hub.start(user, self.random.choice(TEMPLATES), server)

    def stop(self, user, server):
        self.rig.order_stop(user, server)

    def resize(self, user, server):
        self.hub.ask(user, cpu=2, server=server)

    def end_pod(self, user, server):
        rig = self.rig
        end = self.random.choice([rig.delete, rig.evict, rig.kill_for_memory])
        if (pod := self.hub.pod(user, server)) and pod["status"]["phase"] == "Running":
            rig.running.pop((user, server), None)
            with suppress(KubeApiError):  # it has just gone
                end(pod)

    # Faults

    def kill(self, faults):
        with self.rig.killed():
            faults.close()

    @contextmanager
    def outage(self):
        with self.proxy.away():
            yield
            time.sleep(self.random.uniform(0, 8))

    def busy_api(self):
        return self.proxy.trap(self.random.choice(REQUESTS), answer=self.random.choice([429, 503]))

    def lost_answers(self):
        request, answer = self.random.choice(REQUESTS[:3]), self.random.choice([None, 500, 504])
        return self.proxy.trap(request, answer=answer, delivers=True, times=2)

    @contextmanager
    def hung_watches(self):
        self.proxy.hang_watches()
        yield
        self.proxy.end_watches()

    @contextmanager
    def expired_watches(self):
        self.proxy.page_size = self.random.choice([1, 3, None])
        self.proxy.expire_watches()
        yield

    @contextmanager
    def fewer_rights(self):
        with self.rig.without_rights([self.random.choice(["cluster-view", "resize"])]):
            self.proxy.end_watches()
            yield

    @contextmanager
    def lost_node(self):
        name, seconds = self.random.choice(["gpu-1", "gpu-2"]), self.random.choice([0, 8])
        for pod in self.rig.invariants.pods():
            if pod["spec"].get("nodeName") == name:
                self.rig.running.pop(owner_of(pod), None)
        with self.rig.node_lost(name):
            yield
            time.sleep(seconds)

    @contextmanager
    def new_node(self):
        """Or one with other cards than before."""
        cards = {GPU: str(self.random.randint(3, 5))}
        try:
            add_node(self.hub.kube, node("gpu-3", labels={"pool": "gpu"}, resources=cards))
        except KubeApiError:
            status = {"capacity": cards, "allocatable": cards}
            self.hub.kube.patch("/api/v1/nodes/gpu-3/status", {"status": status})
        yield

    def failing_database(self):
        return self.random.choice([self.rig.database_locked, self.rig.database_full])()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--minutes", type=float, default=10)
    given, directory = parser.parse_args(), Path(tempfile.mkdtemp(prefix="hubslice-soak-"))
    print(f"Seed {given.seed}. After a failure, the logs stay in {directory}.", flush=True)
    with local_cluster(directory) as plane, running_rig(plane, directory) as rig:
        soak, over_at = Soak(rig, given.seed), time.monotonic() + 60 * given.minutes
        while time.monotonic() < over_at:
            soak.round()
        rig.clear()
        rig.check()
        runs = len(rig.hub.client.get("/hubslice/ledger").json()["rows"])
    shutil.rmtree(directory)
    print(f"The invariants held, over {runs} rows of the ledger and {dict(soak.done)}.")


if __name__ == "__main__":
    main()
