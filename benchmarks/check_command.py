"""How long `hubslice check` takes as a command, from its start to its exit."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, medians_ms

USUAL = Path(__file__).parents[1] / "hub_config/examples/hubslice.yaml"
LARGE = {"pools": 20, "templates": 100, "teams": 100, "users": 500}
AT_THE_LIMITS = {"pools": 50, "templates": 500, "teams": 300, "users": 3000}
POOL = """\
  pool-{n}:
    labels: {{pool: pool-{n}}}
    gpu: {{model: A100-80GB, mig: mixed}}
"""
TEMPLATE = """\
  template-{n}:
    display_name: Template {n}
    description: Prototyping and inference, with 10 GB of your own.
    pool: pool-{pool}
    cpu: 2
    memory: 8Gi
    gpu: {{mig: 1g.10gb}}
    max_hours: 8
"""


def catalog(pools, templates, teams, users) -> str:
    return "".join(
        [
            "pools:\n",
            *(POOL.format(n=n) for n in range(pools)),
            "templates:\n",
            *(TEMPLATE.format(n=n, pool=n % pools) for n in range(templates)),
            "teams:\n",
            *(f"  team-{n}: {{gpus: 4, gpu_hours: 100, per: week}}\n" for n in range(teams)),
            "quotas:\n  users:\n",
            *(f"    user-{n}: {{cpu: 16, memory: 64Gi, gpus: 2}}\n" for n in range(users)),
        ]
    )


def check(path, exit_code):
    command = [Path(sys.executable).with_name("hubslice"), "check", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stderr


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as directory:
        cases = {"the example catalog": partial(check, USUAL, 0)}
        for counts in (LARGE, AT_THE_LIMITS):
            text, path = catalog(**counts), Path(directory, f"{counts['users']}.yaml")
            faulty = path.with_suffix(".faulty.yaml")
            path.write_text(text)
            faulty.write_text(text.replace("max_hours", "max_huors"))
            size = f"{counts['templates']} templates and {counts['users']:,} users"
            cases[f"{size} in {len(text) // 1024} KiB"] = partial(check, path, 0)
            cases[f"{size}, with a slip in every template"] = partial(check, faulty, 1)
        times = medians_ms(*cases.values(), rounds=7)
    return [
        Figure(f"`hubslice check`, {name}", f"{ms / 1000:.2f} s", "", "under 1 s", ms < 1000)
        for name, ms in zip(cases, times, strict=True)
    ]
