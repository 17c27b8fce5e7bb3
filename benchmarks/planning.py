"""How long `hubslice plan` takes for a thousand slices, from the process's start to its end."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.figures import Figure
from hubslice_config.gpu_facts import MODELS

SLICES = 1000
MIXES_A_MODEL = 5


def _seconds(directory, model, rng):
    weights = [rng.random() ** 3 for _ in model.profiles]
    wanted = Counter(rng.choices(list(model.profiles), weights, k=SLICES))
    shape = {"cpu": 128, "memory": "1Ti", "gpus": 8, "model": model.name}
    workload = {"slices": {model.name: wanted}, "nodes": {"large": shape}}
    (directory / "workload.json").write_text(json.dumps(workload))
    command = [Path(sys.executable).with_name("hubslice"), "plan", "workload.json", "--json"]
    command += ["--write-mig-config", "mig.yaml", "--force"]

    began = time.perf_counter()
    answer = subprocess.run(command, cwd=directory, capture_output=True, check=True)
    taken = time.perf_counter() - began

    placed = Counter()
    for layout in json.loads(answer.stdout)["mig"][0]["layouts"]:
        placed.update({size: count * layout["cards"] for size, count in layout["slices"].items()})
    assert placed == wanted, (model.name, wanted)
    return taken


def run():
    rng = random.Random()  # new mixes each time, so that nothing is tuned to them
    models = [model for model in MODELS if model.profiles] * MIXES_A_MODEL
    with tempfile.TemporaryDirectory() as directory:
        times = [_seconds(Path(directory), model, rng) for model in models]
    ours = f"median {statistics.median(times):.2f} s, slowest of {len(times)} {max(times):.2f} s"
    name = "`hubslice plan` for 1,000 slices, with the MIG config"
    return [Figure(name, ours, "", "under 1 s", max(times) < 1)]
