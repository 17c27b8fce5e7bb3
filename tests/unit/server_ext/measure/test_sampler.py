"""The pace of sampling, and readers that hang or fail."""

import asyncio
import logging
import threading

import pytest

from hubslice.measure import sampler as sampling
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.host import Host
from hubslice.measure.instruments import Instruments
from hubslice.measure.nvml import Devices, GpuUnreadable
from hubslice.measure.sampler import Sampler
from hubslice.monitor import Monitor

HOST = Host(Sample(memory=Gauge(1, 2)))
CARD = Gpu("GPU-1", "T4", "card", Gauge(4, 16), 50, "nvml")
VOLUMES = Gauge(1, 10), Gauge(2, 10)


@pytest.fixture
async def sampler():
    """A sampler whose own pace is too slow to matter, and which counts its `samples`."""

    async def sample():
        sampler.samples += 1

    sampler = Sampler(sample, interval=100)
    sampler.samples = 0
    running = asyncio.create_task(sampler.run())
    yield sampler
    running.cancel()


async def test_any_number_of_tabs_share_a_sample_but_code_gets_a_fresh_one(sampler):
    await asyncio.gather(*(sampler.look() for _ in range(50)))
    await sampler.look()
    assert sampler.samples == 1
    await sampler.look(fresh=True)
    assert sampler.samples == 2


async def test_it_slows_down_while_nobody_looks(sampler, monkeypatch):
    pauses, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda pause: pauses.append(pause) or timeout(0))
    await sampler.look()
    assert pauses[-1] == 100
    now = sampling.time.monotonic()
    monkeypatch.setattr(sampling.time, "monotonic", lambda: now + 301)
    for _ in range(10):
        await asyncio.sleep(0)
    assert pauses[-1] == 500


async def test_a_hung_driver_and_volume_blank_their_figures_until_they_recover():
    flowing, calls = threading.Event(), []

    def stalling(value):
        return lambda: calls.append(value) or (flowing.wait() and value)

    gpus, volumes = stalling(Devices((CARD,), {})), stalling(VOLUMES)
    instruments = Instruments(lambda: HOST, gpus, volumes, patience=0.1)
    flowing.set()
    live, _ = await instruments.read([])
    assert (live.gpus, live.home) == ((CARD,), VOLUMES[0])

    flowing.clear()
    for _ in range(3):
        stalled, _ = await instruments.read([])
    assert len(calls) == 4, "calls must not pile up behind a hung one"
    assert stalled.gpus == (Gpu("GPU-1", "T4", "card", Gauge(None, 16)),)
    assert (stalled.memory, stalled.home) == (Gauge(1, 2), Gauge())
    assert stalled.gpu_problem == "The GPU driver is not answering."

    flowing.set()
    for _ in range(1000):
        await asyncio.sleep(0.01)
        if (recovered := (await instruments.read([]))[0]) == live:
            break
    assert recovered == live


@pytest.mark.parametrize("error", [GpuUnreadable("gone"), AttributeError("gone")])
async def test_a_broken_driver_is_not_taken_for_no_gpus(error):
    def read_gpus():
        raise error

    sample, _ = await Instruments(lambda: HOST, read_gpus, lambda: VOLUMES, patience=5).read([])
    assert (sample.gpus, sample.gpu_problem) == (None, "The GPUs cannot be read: gone")
    assert sample.memory == Gauge(1, 2)


async def test_a_failed_sample_is_unknown_and_sampling_goes_on():
    failure = None

    async def list_kernels():
        if failure:
            raise failure
        return []

    monitor, known = Monitor(list_kernels, None, logging.getLogger()), []
    for failure in (None, OSError(), None):  # noqa: B007
        await monitor.take_sample()
        known.append(monitor.sample.memory.used is not None)
    assert known == [True, False, True]
