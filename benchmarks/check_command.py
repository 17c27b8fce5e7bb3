"""How long `hubslice check` takes as a command, from its start to its exit."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, medians_ms

USUAL = Path(__file__).parents[1] / "hub_config/examples/hubslice.yaml"
POOLS, TEMPLATES, TEAMS, USERS = 50, 500, 300, 3000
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


def very_large() -> str:
    """The most templates that a catalog may have, in nearly the most bytes."""
    return "".join(
        [
            "pools:\n",
            *(POOL.format(n=n) for n in range(POOLS)),
            "templates:\n",
            *(TEMPLATE.format(n=n, pool=n % POOLS) for n in range(TEMPLATES)),
            "teams:\n",
            *(f"  team-{n}: {{gpus: 4, gpu_hours: 100, per: week}}\n" for n in range(TEAMS)),
            "quotas:\n  users:\n",
            *(f"    user-{n}: {{cpu: 16, memory: 64Gi, gpus: 2}}\n" for n in range(USERS)),
        ]
    )


def check(path, exit_code):
    command = [Path(sys.executable).with_name("hubslice"), "check", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stderr


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as directory:
        large, faulty = Path(directory, "large.yaml"), Path(directory, "faulty.yaml")
        large.write_text(very_large())
        faulty.write_text(very_large().replace("max_hours", "max_huors"))
        size = f"{TEMPLATES} templates and {USERS:,} users in {large.stat().st_size // 1024} KiB"
        cases = {
            "the example catalog": partial(check, USUAL, 0),
            size: partial(check, large, 0),
            "the same, with a slip in every template": partial(check, faulty, 1),
        }
        times = medians_ms(*cases.values(), rounds=7)
    return [
        Figure(f"`hubslice check`, {name}", f"{ms / 1000:.2f} s", "", "under 1 s", ms < 1000)
        for name, ms in zip(cases, times, strict=True)
    ]
