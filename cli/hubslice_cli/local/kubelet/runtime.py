"""Runs a notebook container as a local process. The image is ignored: this Python serves."""

import json
import os
import re
import secrets
import sysconfig
from ipaddress import IPv4Address
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from hubslice_cli.local.kube_api import Object
from hubslice_cli.local.kubelet.devices import devices_for
from hubslice_cli.local.process import Process, clean_environment

# Stands in for what an image would bring: settings for Jupyter, and the GPU's driver.
_IMAGE = Path(__file__).with_name("image")
_IMAGE_COMMAND = ["jupyterhub-singleuser"]


def notebook_container(pod: Object) -> Object | None:
    if pod["metadata"].get("labels", {}).get("component") != "singleuser-server":
        return None
    return next((each for each in pod["spec"]["containers"] if each["name"] == "notebook"), None)


class Runtime:
    def __init__(self, homes: Path, logs: Path) -> None:
        self._homes = homes
        self._logs = logs
        # All of 127/8 is loopback. A random start keeps two clusters on one machine apart.
        self._addresses = count(int(IPv4Address("127.1.0.1")) + secrets.randbelow(200 << 16))

    def new_address(self) -> str:
        return str(IPv4Address(next(self._addresses)))

    def run(self, pod: Object, container: Object, node: Object, address: str) -> Process:
        metadata = pod["metadata"]
        # The label is a slug, and so safe in a path, whatever the user is called.
        home = self._homes / (
            metadata["labels"].get("hub.jupyter.org/username") or metadata["name"]
        )
        log_path = self._logs / metadata["namespace"] / f"{metadata['name']}.log"
        home.mkdir(exist_ok=True)
        log_path.parent.mkdir(exist_ok=True)

        declared = declared_environment(pod, container)
        words = [*container.get("command", []), *container.get("args", [])] or _IMAGE_COMMAND
        env = clean_environment() | {"JUPYTER_CONFIG_PATH": str(_IMAGE / "jupyter")} | declared
        env |= {
            "HOME": str(home),
            "HOSTNAME": metadata["name"],
            "PATH": _prepend(sysconfig.get_path("scripts"), env["PATH"]),
            # Also for a pod without a GPU, which must not see a real one of this machine.
            "PYTHONPATH": _prepend(str(_IMAGE / "driver"), env.get("PYTHONPATH")),
            "HUBSLICE_SIMULATED_GPUS": json.dumps(devices_for(container, node)),
        }
        if url := env.get("JUPYTERHUB_SERVICE_URL"):
            parts = urlsplit(url)
            env["JUPYTERHUB_SERVICE_URL"] = parts._replace(
                netloc=f"{address}:{parts.port}"
            ).geturl()
        command = [expand(word, declared) for word in words]
        return Process(metadata["name"], command, cwd=home, env=env, log_path=log_path)


def declared_environment(pod: Object, container: Object) -> dict[str, str]:
    """The container's `env`. Of `valueFrom`, only the pod's own plain fields are looked up."""
    env: dict[str, str] = {}
    for entry in container.get("env", []):
        if "valueFrom" not in entry:
            env[entry["name"]] = expand(entry.get("value", ""), env)
        elif reference := entry["valueFrom"].get("fieldRef"):
            section, _, field = reference["fieldPath"].partition(".")
            env[entry["name"]] = pod[section].get(field, "")
    return env


def expand(text: str, env: dict[str, str]) -> str:
    """Replace `$(NAME)` as Kubernetes does: an unknown name stays, and `$$` is a dollar sign."""
    return re.sub(
        r"\$\$|\$\(([^)]+)\)", lambda found: env.get(found[1], found[0]) if found[1] else "$", text
    )


def _prepend(folder: str, search_path: str | None) -> str:
    return f"{folder}{os.pathsep}{search_path}" if search_path else folder
