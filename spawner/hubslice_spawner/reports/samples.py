"""Each template as it would start for nobody in particular, so that its free places can be told."""

import asyncio
from contextlib import suppress

from hubslice_config import Catalog

from ..admission.sizing import Candidate
from ..workloads.drivers import Driver


async def samples_of(catalog: Catalog, driver: Driver) -> list[Candidate]:
    samples = []
    for name, template in catalog.templates.items():
        with suppress(ValueError):  # it is open to no group at all
            estimate = driver.estimate_for_groups(template.groups or (), name)
            samples.append(Candidate(name, estimate.spec if estimate else None))
        await asyncio.sleep(0)
    return samples
