"""What would take minutes on a real hub: a volume that a dead node holds, and a queue of writes."""

import asyncio
import logging

import pytest

from hubslice_spawner.kinds.notebook.causes import cause_of
from hubslice_spawner.store.write_queue import WriteQueue
from hubslice_spawner.upgrades.restarts import Restarter
from tests.support.simulation import Simulation

ON_A_NODE = {"metadata": {}, "spec": {"nodeName": "node"}, "status": {"phase": "Pending"}}
NOT_ATTACHED = cause_of(ON_A_NODE, [{"reason": "FailedAttachVolume"}]).message
LATE = f"The server did not start within 300 seconds. {NOT_ATTACHED}"
OPTIONS = {"profile": "steady", "team": "lab"}


class Starts:
    """The hub's REST API, where each start takes five minutes and ends as it is told to."""

    def __init__(self, hub, *outcomes):
        self.hub, self.outcomes, self.asked = hub, list(outcomes), []

    async def settle(self, user, server, old_run):
        pass

    async def start(self, user, server, options):
        self.asked.append(options)
        self.hub.now += 300
        if isinstance(outcome := self.outcomes.pop(0), BaseException):
            raise outcome
        return outcome

    def restarter(self):
        return Restarter(
            self.hub.gate, self.hub.desk, self, self.hub.messenger, logging.getLogger()
        )


@pytest.fixture
async def loss(tmp_path):
    catalog = {"templates": {"steady": {"cpu": 1, "restart": "on_node_loss"}}}
    async with Simulation(catalog, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        await hub.start("ann", "steady")
        (server,) = hub.gate.view.servers.values()
        hub.delete("ann")
        yield hub, server


@pytest.mark.parametrize(
    ("outcomes", "told"),
    [
        ([LATE, ""], "was started on another"),
        ([LATE, LATE], "could not be started on another. The server did not start"),
        (["Steady: Full."], "could not be started on another. Steady: Full."),
    ],
)
async def test_only_a_start_that_waited_for_its_volume_is_repeated(loss, outcomes, told):
    hub, server = loss
    starts = Starts(hub, *outcomes)
    await starts.restarter().bring_back(server, "ann", OPTIONS)

    assert starts.asked == [OPTIONS] * len(outcomes)
    assert told in hub.sent[-1][1]


async def test_a_move_is_finished_after_a_crash(loss):
    hub, server = loss
    starts = Starts(hub, asyncio.CancelledError(), "")
    with pytest.raises(asyncio.CancelledError):
        await starts.restarter().bring_back(server, "ann", OPTIONS)
    await hub.crash()
    await hub.boot()
    await starts.restarter().resume()

    assert await hub.gate.view.signals.until(lambda: hub.sent, None, 10)
    assert "was started on another" in hub.sent[-1][1]
    assert starts.asked == [OPTIONS, OPTIONS]


async def test_one_failed_write_answers_all_who_wait_and_nobody_later():
    queue, loop = WriteQueue(), asyncio.get_running_loop()
    writes = [loop.create_future() for _ in range(3)]
    waits = asyncio.gather(*map(queue.join, writes), return_exceptions=True)
    await asyncio.sleep(0)
    writes[0].set_exception(locked := OSError("locked"))

    assert await waits == [locked] * 3
    await queue.join(asyncio.create_task(asyncio.sleep(0)))
