import pytest

from hubslice.display import quantities
from hubslice.display.usage import usage_groups
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.history import History


@pytest.mark.parametrize(
    ("spell", "value", "text"),
    [
        (quantities.cores, 0.001, "<0.01 cores"),
        (quantities.cores, 1200, "1,200 cores"),
        (quantities.size, 8 * 2**30, "8 GiB"),
        (quantities.size, 2**30 - 1, "1 GiB"),
        (quantities.size, 9984 * 2**20, "9.75 GiB"),
        (quantities.duration, 119, "1 minute"),
        (quantities.countdown, 59, "under a minute"),
        (quantities.countdown, 85 * 60 + 59, "1 h 25 min"),
        (quantities.countdown, 49 * 3600 + 60, "2 d 1 h"),
    ],
)
def test_spelling(spell, value, text):
    assert spell(value) == text


def groups_after(*samples):
    history = History()
    for index, sample in enumerate(samples):
        history.add(2 * index, sample)
    return usage_groups(samples[-1], history)


def test_unknown_is_a_gap_and_zero_is_a_figure():
    [group] = groups_after(*(Sample(cpu=Gauge(used, 2)) for used in (1, None, 0)))
    cpu, memory, *_ = group.meters
    assert (cpu.value, cpu.fraction, cpu.lines["recent"].heights[1:]) == ("0 cores", 0, [None, 0])
    assert (memory.value, memory.fraction, memory.lines) == (None, None, {})


@pytest.mark.parametrize(("throttled", "warning"), [(None, None), (0.1, None), (0.4, "Throttled")])
def test_full_memory_warns_and_a_full_processor_only_if_held_back(throttled, warning):
    [group] = groups_after(Sample(Gauge(2, 2), Gauge(95, 100), throttled))
    assert [meter.warning for meter in group.meters[:2]] == [warning, "Nearly full"]


def test_history_follows_a_gpu_when_another_goes():
    first, second = (Gpu(name, name, "card", utilization=n) for name, n in [("a", 90), ("b", 10)])
    _, group = groups_after(Sample(gpus=(first, second)), Sample(gpus=(second,)))
    assert (group.subtitle, group.meters[1].lines["recent"].caption) == ("b", "Recent peak 10%")
