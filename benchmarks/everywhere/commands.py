"""The command line and imports, each from the process's start to its exit."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from .pages import LAST_YEAR
from .timing import timed

ROUNDS = 3
IMPORTS = (
    "import hubslice",
    "from hubslice import usage",
    "import jupyterhub.app, kubespawner",  # what a hub has loaded anyway
    "from hubslice_spawner import configure",
)


def _workload(size):
    return {
        "teams": size.teams,
        "people_per_team": size.users // size.teams,
        "workspaces": {"active": 0.2, "cpu": 4, "memory": "8Gi"},
        "slices": {"A100-80GB": {"1g.10gb": size.running // 3, "3g.40gb": size.running // 6}},
        "nodes": {"a100": {"cpu": 64, "memory": "512Gi", "gpus": 4, "model": "A100-80GB"}},
    }


def _values(size):
    profiles = [
        {"display_name": f"Size {n}", "kubespawner_override": {"cpu_limit": n + 1}}
        for n in range(size.templates)
    ]
    return {"singleuser": {"profileList": profiles}}


def timings(hub):
    directory = hub.catalog.parent
    for name, content in {"workload": _workload(hub.size), "values": _values(hub.size)}.items():
        (directory / f"{name}.yaml").write_text(json.dumps(content))
    environment = os.environ | {
        "KUBECONFIG": str(hub.plane.kubeconfig),
        "JUPYTERHUB_API_TOKEN": hub.token("admin"),
    }

    def process(name, command, goal_ms=None):
        program, *arguments = shlex.split(command)

        def run(_):
            line = [Path(sys.executable).with_name(program), *arguments]
            done = subprocess.run(line, cwd=directory, env=environment, capture_output=True)
            assert done.returncode == 0, done

        return timed(name, run, goal_ms, ROUNDS)

    for command, more, goal_ms in [
        ("--help", "", None),
        ("check", "hubslice.yaml", 1000),
        ("check --cluster", f"hubslice.yaml -n {hub.namespace}", None),
        ("explain", "u1 t0 -g team1", None),
        ("schema", "", None),
        ("plan", "workload.yaml", 1000),
        ("plan --hub", hub.url, None),
        ("init --preset", "mainstream", None),
        ("init --from-cluster", "", None),
        ("init --from-values", "values.yaml", None),
        ("report --by person", f"--hub {hub.url} --{LAST_YEAR}", None),
    ]:
        yield process(f"`hubslice {command}`", f"hubslice {command} {more}", goal_ms)
    for code in IMPORTS:
        yield process(f"`{code}`", f"python -c '{code}'")
