import itertools
import logging
import threading

import pytest

from hubslice.usage.figures import Gauge, Gpu, Host
from hubslice.usage.sampler import KEPT_SAMPLES, Sampler
from tests.server_ext.servers import eventually

CARD = Gpu("GPU-1", "T4", "card", Gauge(4, 16), 50)
BLANK_CARD = Gpu("GPU-1", "T4", "card", Gauge(None, 16), None)


@pytest.fixture
def sample():
    samplers = []

    def sample(read_host=Host, read_gpus=tuple):
        samplers.append(Sampler(read_host, read_gpus, 0.002, logging.getLogger()))
        samplers[-1].start()
        eventually(samplers[-1].recent)
        return samplers[-1]

    yield sample
    for sampler in samplers:
        sampler.stop()


def test_history_is_bounded(sample):
    count = itertools.count()
    sampler = sample(lambda: Host(cpu=Gauge(next(count))))
    eventually(lambda: sampler.recent()[0].host.cpu.used > 0)
    assert len(sampler.recent()) == KEPT_SAMPLES


def test_a_hung_driver_blanks_its_figures_until_it_recovers(sample):
    released, calls = threading.Event(), []

    def read_gpus():
        calls.append(None)
        if len(calls) > 1:
            released.wait()
        return (CARD,)

    sampler = sample(read_gpus=read_gpus)
    eventually(lambda: len(calls) == 2 and all(s.gpu_problem for s in sampler.recent()))
    assert sampler.recent()[-1].gpus == (BLANK_CARD,)
    assert len(calls) == 2, "calls must not pile up behind the hung one"
    released.set()
    eventually(lambda: sampler.recent()[-1].gpus == (CARD,))


def test_sampling_goes_on_after_a_failure(sample):
    loads = iter([1, 0])

    def read_gpus():
        raise OSError("gone")

    sampler = sample(lambda: Host(cpu=Gauge(1 / next(loads, 2))), read_gpus)
    eventually(lambda: len(sampler.recent()) > 2)
    assert sampler.recent()[-1].host.cpu.used == 0.5
    assert sampler.recent()[-1].gpu_problem == "The GPUs cannot be read: gone"
