"""What must hold after any fault, judged from the pods and not from the hub's own view of them."""

import json
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from fractions import Fraction
from itertools import pairwise

import httpx
import sqlalchemy as sa

from hubslice_cli.local.kube_api import KubeApi
from hubslice_cli.local.nodes import readiness
from hubslice_config.quantities import parse_cores

GPU = "nvidia.com/gpu"
SLICES = {"1g.10gb": 1, "3g.40gb": 3}
GPUS_EACH, GPUS_IN_ALL = 1, 3


def stamp_of(pod):
    return json.loads(pod["metadata"].get("annotations", {}).get("hubslice/stamp", "{}"))


def owner_of(pod):
    notes = pod["metadata"]["annotations"]
    return notes["hub.jupyter.org/username"], notes.get("hub.jupyter.org/servername", "")


def amount(pod, resource):
    limits = pod["spec"]["containers"][0]["resources"].get("limits", {})
    return parse_cores(limits.get(resource, "0"))


def cards(pod):
    slices = (Fraction(n, 7) * amount(pod, f"nvidia.com/mig-{size}") for size, n in SLICES.items())
    return amount(pod, GPU) + sum(slices)


def is_live(pod):
    return pod["status"]["phase"] not in ("Failed", "Succeeded")


class Invariants:
    """Follows every change of the hub's pods, so a limit that is passed for a moment is seen."""

    def __init__(self, hub, kubeconfig, db_url):
        self.hub = hub
        self.running = {}
        """By owner and name, the uid of each server that must not be lost."""
        self.people = set()
        self._database = sa.create_engine(db_url, poolclass=sa.NullPool)
        (self._installation,) = self._select("id FROM hubslice_installation")[0]
        self._excesses, self._ran, self._gone_at = [], set(), {}
        threading.Thread(target=self._follow, args=[kubeconfig], daemon=True).start()

    def check(self, seconds=30):
        deadline = time.monotonic() + seconds
        while problems := self.problems():
            assert time.monotonic() < deadline, "\n".join(problems)
            time.sleep(0.1)

    def problems(self):
        pods = {owner_of(pod): pod for pod in self.pods()}
        users = self.hub.client.get("/users", params={"state": "active"}).json()
        servers = {(u["name"], name): it for u in users for name, it in u["servers"].items()}
        return [
            *self._lost(pods, servers),
            *self._excesses,
            *self._reserved(pods, servers),
            *self._misbooked(pods),
        ]

    def pods(self):
        return [pod for pod in self.hub.pods() if self._is_ours(pod) and is_live(pod)]

    def rows_of(self, pod):
        columns = "end_reason, estimated FROM hubslice_ledger WHERE run = :run ORDER BY part"
        return self._select(columns, run=stamp_of(pod)["run"])

    def _is_ours(self, pod):
        return stamp_of(pod).get("installation") == self._installation

    def _lost(self, pods, servers):
        for key, uid in self.running.items():
            if key not in pods or pods[key]["metadata"]["uid"] != uid:
                yield f"lost: the pod of {key}"
            elif not servers.get(key, {}).get("ready"):
                yield f"lost: the hub does not have {key} as ready"
            elif self.hub.client.get(self.hub.url + servers[key]["url"]).text != "running":
                yield f"lost: {key} cannot be reached"

    def _reserved(self, pods, servers):
        for key in pods.keys() ^ servers.keys():
            yield f"reserved: {key} has only {'a pod' if key in pods else 'a server in the hub'}"
        for key in (key for key, server in servers.items() if server["pending"]):
            yield f"reserved: {key} is pending"
        try:
            for user in self.people:
                own = [pod for (owner, _), pod in pods.items() if owner == user]
                held = [sum(amount(pod, "cpu") for pod in own), sum(map(cards, own))]
                quota = self.hub.quota(user)
                if [quota["cpu"][0], quota["gpus"][0]] != list(map(float, held)):
                    yield f"reserved: {user} holds {held}, and is counted {quota}"
        except httpx.HTTPStatusError as error:
            yield f"reserved: {error}"
        counted, free = self.hub.templates("admin")["card"]["free"], self._free_cards()
        if counted != free:
            yield f"reserved: {free} cards are free, and {counted} are offered"

    def _free_cards(self):
        nodes = self.hub.kube.get("/api/v1/nodes", labelSelector="pool=gpu")["items"]
        ready = {n["metadata"]["name"]: n for n in nodes if readiness(n) == "True"}
        there = [p for p in self.hub.pods() if is_live(p) and p["spec"].get("nodeName") in ready]
        fitted = sum(int(node["status"]["allocatable"][GPU]) for node in ready.values())
        return fitted - sum(amount(pod, GPU) for pod in there)

    def _misbooked(self, pods):
        runs = [json.loads(state) for (state,) in self._select("state FROM hubslice_runs")]
        for run in (run for run in runs if run.get("stop_code")):
            yield f"reserved: the stop of {run['pod_key']} is not carried out"
        charged = {
            run["stamp"]["run"]: Fraction(run["stamp"]["charge"]["cpu"])
            for run in runs
            if run.get("charged_since")
        }
        held = {stamp_of(pod)["run"]: amount(pod, "cpu") for pod in pods.values()}
        if charged != held:
            yield f"ledger: it charges {charged}, and the pods hold {held}"
        rows = self._select("run, started_at, ended_at FROM hubslice_ledger ORDER BY run, part")
        for run in self._ran - held.keys() - {row.run for row in rows}:
            yield f"ledger: run {run} has no row"
        for former, row in pairwise(rows):
            if former.run == row.run and row.started_at < former.ended_at:
                yield f"ledger: run {row.run} is charged twice from {row.started_at}"
        for row in rows:
            if not row.started_at <= row.ended_at <= self._gone_at.get(row.run, time.time()) + 15:
                yield f"ledger: {row} outlasts its pod"

    def _select(self, rest, **values):
        with self._database.connect() as database:
            return database.execute(sa.text(f"SELECT {rest}"), values).all()

    def _follow(self, kubeconfig):
        live, path = {}, self.hub.in_namespace("pods")
        with closing(KubeApi.from_kubeconfig(kubeconfig)) as api, suppress(httpx.TransportError):
            for event in api.watch(path, timeoutSeconds=24 * 3600):
                if not self._is_ours(pod := event["object"]):
                    continue
                run = stamp_of(pod)["run"]
                if pod["status"]["phase"] == "Running":
                    self._ran.add(run)
                if event["type"] == "DELETED" or not is_live(pod):
                    live.pop(run, None)
                    self._gone_at.setdefault(run, time.time())
                else:
                    live[run] = pod
                held = Counter()
                for each in live.values():
                    held[owner_of(each)[0]] += cards(each)
                if held.total() > GPUS_IN_ALL or max(held.values(), default=0) > GPUS_EACH:
                    self._excesses.append(f"limit: GPUs were held as {dict(held)}")
