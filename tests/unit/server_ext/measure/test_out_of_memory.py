"""Warnings before memory runs out, and what counts as a kill for lack of it."""

import signal
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from hubslice.display import notices
from hubslice.measure.figures import Gauge, Kernel, Sample
from hubslice.measure.kernels import RunningKernel
from hubslice.measure.oom import OomKill, OomWatch
from hubslice.measure.pressure import Pressure

START = datetime.now(UTC)


@pytest.mark.parametrize(
    ("ending", "counts", "ours", "told"),
    [
        (signal.SIGKILL, [4, 4, 5, 5], False, ["a.ipynb"]),
        (signal.SIGKILL, [4, 5, 5, 5], True, ["a.ipynb"]),
        (signal.SIGKILL, [4, 4, 4, 4], True, []),
        (signal.SIGKILL, [None] * 4, True, []),
        (signal.SIGTERM, [4, 4, 5, 5], True, [None]),
        (signal.SIGTERM, [4, 4, 5, 5], False, []),
    ],
    ids=["a kernel", "slow to die", "by hand", "no count", "another process", "someone else's"],
)
def test_kills(ending, counts, ours, told):
    watch = OomWatch()
    with subprocess.Popen(["sleep", "60"]) as process:
        running = [RunningKernel("1", "a.ipynb", process)]
        for seconds, count in zip([0, 2, 4, 20], counts, strict=True):
            if seconds == 4:
                process.send_signal(ending)
                process.wait()
            now = START + timedelta(seconds=seconds)
            watch.update(watch.victims(running), count, ours=ours, now=now)
    assert [kill.kernel for kill in watch.kills] == told


@pytest.mark.parametrize(
    ("percents", "warnings"),
    [
        ([78, 79, 80, 81, 82], 0),
        ([88, 89, 90], 1),
        ([60, 77], 1),
        ([10, 50], 0),
        ([91, 85, None, 92, 89, 95], 1),
        ([91, 50, 91], 2),
    ],
    ids=["steady", "creeping", "rising fast", "far off", "hovering", "again"],
)
def test_one_warning_for_each_shortage(percents, warnings):
    pressure, seen = Pressure(), set()
    for percent in percents:
        pressure.update(Gauge(percent, 100))
        seen.add(pressure.since)
    assert len(seen - {None}) == warnings


@pytest.mark.parametrize(
    ("later", "holds"),
    [
        ([Gauge(92, 110)], False),
        ([Gauge(92, 101)], True),
        ([Gauge(85, 100)] * 5, True),
        ([Gauge(85, 100)] * 30, False),
    ],
    ids=["more memory", "hardly more", "a dip", "calm"],
)
def test_a_warning_ends_with_the_shortage(later, holds):
    pressure = Pressure()
    for memory in (Gauge(92, 100), *later):
        pressure.update(memory)
    assert (pressure.since is not None) is holds


def test_a_kill_is_news_for_an_hour():
    kills = [OomKill(datetime.now(UTC) - timedelta(minutes=ago), "a") for ago in (61, 59)]
    assert [notice.at for notice in notices.of_kills(kills)] == [kills[1].at.isoformat()]


def test_a_long_name_does_not_push_the_news_out_of_a_notification():
    name = "folder/" + "x" * 200
    sample = Sample(memory=Gauge(123.4 * 2**30, 128 * 2**30), kernels=(Kernel("1", name),) * 2)
    told = [notices.of_low_memory(START, sample), *notices.of_kills([OomKill(START, name)])]
    assert max(len(notice.message) for notice in told) <= 140
