"""Spawners that see a catalog which is not in force."""

import asyncio

from ...gate import Candidate, Gate
from ...runtime import HubSlice
from ...spawning.manifest import estimated_spec
from ...spawning.seams import KubeSpawnerSeams


def trying(spawner: KubeSpawnerSeams, hubslice: HubSlice, trial: Gate) -> KubeSpawnerSeams:
    scratch, stand_in = spawner.scratch_copy(), hubslice.trying(trial)
    # The copy shares the user and the database row, which a mere preview must not be able to set.
    settings = spawner.traits(config=True)
    for profile in stand_in.profiles:
        override = profile["kubespawner_override"]
        profile["kubespawner_override"] = {k: v for k, v in override.items() if k in settings}
    scratch.hubslice = stand_in
    return scratch


async def candidates(hubslice: HubSlice, trial: Gate) -> list[Candidate]:
    """Each template with its default choices, whoever may see it."""
    scratch, found = trying(hubslice.sample_spawner, hubslice, trial), []
    for profile in scratch.hubslice.profiles:
        profile.pop("allowed_groups", None)
    for profile in scratch.initialized_menu([]):
        found.append(Candidate(profile["slug"], scratch.try_on(profile, {}, estimated_spec)))
        await asyncio.sleep(0)
    return found
