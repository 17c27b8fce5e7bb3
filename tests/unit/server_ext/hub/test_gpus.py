"""What the hub adds to NVML's figures."""

import asyncio

from hubslice.display.gpus import gpu_groups
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient
from hubslice.hub.gpus import complete
from hubslice.measure.figures import Gauge, Gpu
from tests.support.server_ext.fake_hub import SERVER_TOKEN, gpu, run_of


async def completed(hub, *gpus, watched=True):
    account = Account(HubClient(hub.url, "ann", "", "/hub/home", SERVER_TOKEN))
    assert complete(gpus, account, watched=watched) == gpus, "it must not wait for the hub"
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    return complete(gpus, account, watched=watched)


def entry(card, instance, utilization):
    memory = {"used": 3, "limit": 9}
    return {"card": card, "instance": instance, "utilization": utilization, "memory": memory}


async def test_dcgm_fills_only_what_is_missing_and_only_for_the_same_slice(fake_hub):
    fake_hub.gpu_metrics = [entry("A", 1, 42), entry("A", 2, 50), entry("B", 3, 99)]
    gpus = await completed(
        fake_hub,
        Gpu("1", "", "slice", card="A", instance=1),
        Gpu("2", "", "slice", Gauge(1, 9), 0, "gpm", card="A", instance=2),
        Gpu("3", "", "slice", Gauge(1, 9), card="A", instance=3),
    )
    assert [(it.utilization, it.utilization_source, it.memory.used) for it in gpus] == [
        (42, "dcgm", 3),
        (0, "gpm", 1),
        (None, None, 1),
    ]


async def test_a_time_sliced_card_is_marked_but_a_vgpu_has_figures_of_its_own(fake_hub):
    fake_hub.run = run_of("slice", gpu=gpu(None, 1 / 4, 16, shared=True))
    gpus = await completed(fake_hub, Gpu("1", "T4", "card"), Gpu("2", "GRID T4-8Q", "vgpu"))
    assert [group.caption for group in gpu_groups(gpus, None)] == [
        "Time-shared: figures are for the whole card, other people's work included.",
        None,
    ]


async def test_while_nobody_looks_the_hub_is_asked_only_whether_the_card_is_shared(fake_hub):
    await completed(fake_hub, Gpu("1", "", "slice"), watched=False)
    assert fake_hub.paths == ["/hub/api/hubslice/users/ann/status?server="]
