"""What a server tells of its work and of input: the sums and the sending."""

import asyncio
import logging
import math

import pytest

from hubslice.activity import Activity, Settings
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient, HubError
from hubslice.hub.reporter import Reporter
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.tally import Tally
from tests.support.server_ext.fake_hub import SERVER_TOKEN, stop_in


def card(busy, **more):
    return Gpu("id", "A100", "card", Gauge(10, 80), busy, **more)


def sample(cores, *gpus):
    return Sample(Gauge(cores), Gauge(100), gpus=gpus)


def tally_of(*timed):
    tally = Tally(longest=30)
    for each, seconds in timed:
        tally.add(each, seconds)
    return tally


def test_means_are_over_time_and_the_peak_is_of_any_one_gpu():
    tally = tally_of((sample(4, card(80), card(0)), 10), (sample(0, card(0), card(0)), 30))
    means = {"cpu": 1, "memory": 100, "gpu": 0.1, "gpu_memory": 20}
    assert tally.figures() == means | {"seconds": 40, "gpu_peak": 0.8}


@pytest.mark.parametrize(
    ("odd_one", "seconds", "left"),
    [
        (sample(None, card(0)), 10, {"memory", "gpu", "gpu_peak", "gpu_memory"}),
        (sample(0, card(0), card(None)), 10, {"cpu", "memory", "gpu_memory"}),
        (sample(0, card(0, shared=True)), 10, {"cpu", "memory"}),
        (sample(0), 10, {"cpu", "memory"}),
        (sample(0, card(0)), 31, set()),
    ],
    ids=["no CPU figure", "no utilisation", "time-shared", "no GPU seen", "a stall"],
)
def test_a_figure_that_one_sample_lacks_is_left_out(odd_one, seconds, left):
    tally = tally_of((sample(0, card(0)), 10), (odd_one, seconds), (sample(0, card(0)), 10))
    assert tally.figures().keys() == left | {"seconds"}


@pytest.mark.parametrize(
    ("first", "is_work"),
    [
        (sample(0.3), True),
        (sample(0, card(5)), True),
        (sample(0.1, card(4)), False),
        (sample(0, card(99, shared=True)), False),
        (Sample(), False),
    ],
)
def test_work_is_only_what_was_measured_of_this_server(first, is_work):
    assert tally_of((first, 10), (Sample(), 10)).shows_work(0.1, 5) is is_work


class Sending:
    def __init__(self):
        self.now, self.refusal, self.calls = 0, None, []
        self.reporter = Reporter(self.send, logging.getLogger(), lambda: self.now)

    async def send(self, report):
        self.calls.append([span["minute"] for span in report["spans"]])
        if self.refusal:
            raise HubError(self.refusal, "No.")
        return {"next_seconds": 180}

    async def live(self, minutes, urgent=False):
        for _ in range(minutes):
            self.now += 60
            span = {"seconds": 60, "minute": self.now // 60}
            self.reporter.add(span, simulated=False, urgent=urgent)
            await self.reporter.call


async def test_batches_go_at_the_hubs_pace_unless_one_is_urgent():
    sending = Sending()
    await sending.live(7)
    await sending.live(1, urgent=True)
    assert sending.calls == [[1], [2, 3, 4], [5, 6, 7], [8]]


async def test_what_the_hub_missed_is_sent_again_as_far_as_a_batch_holds():
    sending = Sending()
    sending.refusal = 503
    await sending.live(20)
    sending.refusal = None
    await sending.live(4)
    assert sending.calls[-2:] == [list(range(7, 22)), [22, 23, 24]]


async def test_a_hub_that_does_not_know_the_route_is_tried_once_an_hour(caplog):
    caplog.set_level(logging.INFO)
    sending = Sending()
    sending.refusal = 404
    await sending.live(120, urgent=True)
    assert (len(sending.calls), caplog.text) == (2, "")


@pytest.mark.parametrize(("keeps_left", "sent"), [(0, [2]), (None, [])])
async def test_input_is_reported_at_once_only_under_a_warning(fake_hub, keeps_left, sent):
    fake_hub.run["stops"] = [stop_in(5), stop_in(9, keeps_left=keeps_left)]
    account = Account(HubClient(fake_hub.url, "ann", "", "", SERVER_TOKEN))
    await account.status.get()
    settings = Settings(60, 30, 0.1, 5)
    activity = Activity(settings, lambda: True, pytest.fail, account, logging.getLogger())
    fake_hub.run["stops"] = []
    for now in (0, 2):
        activity.add(now, sample(0))
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    assert [report["spans"][0]["seconds"] for report in fake_hub.reports] == sent
    await account.status.get(fresh=math.inf)
    assert not account.is_warned_as_idle
