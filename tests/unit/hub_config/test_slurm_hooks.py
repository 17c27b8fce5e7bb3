"""The example hooks, against a stand-in for Slurm's commands."""

import json
import runpy
import sys

import pytest
from traitlets.config import Config

from hubslice_spawner.nodes.handover_hooks import Handover, HandoverHooks
from tests.support.paths import ROOT

EXAMPLE = ROOT / "hub_config/examples/slurm_hooks.py"
STAND_IN = """
import json, pathlib, sys
program = pathlib.Path(sys.argv[0])
file = program.with_name("state.json")
state = json.loads(file.read_text())
drained, jobs = state["drained"], state["jobs"]
match [program.name, *sys.argv[1:]]:
    case ["scontrol", "show", "node", name]:
        if name not in drained:
            sys.exit(f"Node {name} not found")
        print(f"NodeName={name} Arch=x86_64\\n   State=IDLE")
        if drained[name]:
            print(f"   Reason={drained[name]} [root@2027-01-04T06:00:00]")
    case ["scontrol", "update", name, "State=UNDRAIN"]:
        drained[name.removeprefix("NodeName=")] = None
    case ["scontrol", "update", name, "State=DRAIN", reason]:
        drained[name.removeprefix("NodeName=")] = reason.removeprefix("Reason=")
    case ["scontrol", "requeue", number]:
        if jobs[number]["interactive"]:
            sys.exit("Only batch jobs are accepted or processed")
        jobs[number] |= {"node": None, "fate": "requeued"}
    case ["scancel", number]:
        jobs[number] |= {"node": None, "fate": "cancelled"}
    case ["squeue", "--all", "--noheader", "--format=%A %T", nodes]:
        for number, job in jobs.items():
            if job["node"] in nodes.removeprefix("--nodelist=").split(","):
                print(number, "RUNNING")
    case other:
        sys.exit(f"not understood: {other}")
file.write_text(json.dumps(state))
"""


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    for name in ("scontrol", "squeue", "scancel"):
        (tmp_path / name).write_text(f"#!{sys.executable} -S\n{STAND_IN}")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    jobs = {
        number: {"node": node, "interactive": number == "2", "fate": None}
        for number, node in {"1": "a", "2": "a", "3": "elsewhere"}.items()
    }
    state = tmp_path / "state.json"
    state.write_text(json.dumps({"drained": {"a": "jupyterhub", "b": "bad fan"}, "jobs": jobs}))
    return lambda: json.loads(state.read_text())


@pytest.fixture
def hooks():
    config = Config()
    runpy.run_path(str(EXAMPLE), {"get_config": lambda: config})
    return HandoverHooks(config=config)


def test_a_night_under_slurm(slurm, hooks):
    nodes = ("a", "b")
    for _ in range(2):
        hooks.closing_hook(Handover("gpu", nodes))
        assert slurm()["drained"] == {"a": None, "b": "bad fan"}

    assert hooks.opening_hook(Handover("gpu", nodes, 840)) is False
    assert slurm()["drained"] == {"a": "jupyterhub", "b": "bad fan"}
    assert not any(job["fate"] for job in slurm()["jobs"].values())

    assert hooks.opening_hook(Handover("gpu", nodes, 0)) is False
    assert [job["fate"] for job in slurm()["jobs"].values()] == ["requeued", "cancelled", None]
    assert hooks.opening_hook(Handover("gpu", nodes, 0)) is True


def test_what_slurm_says_is_passed_on(slurm, hooks):
    with pytest.raises(RuntimeError, match="scontrol show node c: Node c not found"):
        hooks.closing_hook(Handover("gpu", ("c",)))
