"""Small helpers for the tests of the local cluster."""

import time
from contextlib import suppress

import psutil


def eventually(probe, timeout=30):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.02)
    return value


def those(processes, condition):
    """The processes that meet the condition. Any of them may end while we look."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if condition(process):
                found.append(process)
    return found


def alive(processes):
    return those(processes, lambda each: each.is_running() and each.status() != "zombie")


def listening_addresses(processes):
    return [
        connection.laddr
        for process in alive(processes)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]


def pod(name, *, script=None, user="ann", annotations=None, spec=None, **container):
    """With `script`, a notebook pod that runs it in a shell."""
    metadata = {"name": name, "annotations": annotations or {}}
    if script:
        metadata["labels"] = {"component": "singleuser-server", "hub.jupyter.org/username": user}
        container |= {"command": ["sh", "-c"], "args": [script]}
    containers = [{"name": "notebook", "image": "lab:1", **container}]
    return {"metadata": metadata, "spec": {"containers": containers, **(spec or {})}}


class Namespace:
    def __init__(self, api, name):
        self.api = api
        self.name = name
        self.pods = f"/api/v1/namespaces/{name}/pods"

    def create(self, name, **details):
        return self.api.post(self.pods, pod(name, **details))

    def get(self, name):
        return self.api.get(f"{self.pods}/{name}")

    def names(self):
        return [each["metadata"]["name"] for each in self.api.get(self.pods)["items"]]

    def wait_for(self, name, phase):
        eventually(lambda: self.get(name)["status"]["phase"] == phase)
        return self.get(name)

    def events(self, name, source):
        selector = f"involvedObject.name={name},source={source}"
        return self.api.get(f"/api/v1/namespaces/{self.name}/events", fieldSelector=selector)[
            "items"
        ]
