"""How often "N free" is the number that the real scheduler then places."""

import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import Figure
from hubslice_cli.local.control_plane import ControlPlane
from tests.support.differential import compare

CLUSTERS = 200


async def _disagreements(plane):
    return [result async for result in compare(plane, range(CLUSTERS)) if result[1] != result[2]]


def run():
    with tempfile.TemporaryDirectory() as directory, ControlPlane(Path(directory)) as plane:
        wrong = asyncio.run(_disagreements(plane))
    for seed, predicted, placed in wrong:
        print(f"seed {seed}: predicted {predicted}, placed {placed}", file=sys.stderr)
    agreed = f"{CLUSTERS - len(wrong)} of {CLUSTERS}"
    return [Figure("Random clusters counted as the scheduler places", agreed, "", "all", not wrong)]
