"""What a server tells of its work and of input: the sums, the sending, and a real server's."""

import asyncio
import json
import logging
import math
import uuid

import pytest
from jupyter_server.services.kernels.connection.base import serialize_msg_to_ws_v1

from hubslice.activity import Activity, Settings
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient, HubError
from hubslice.hub.reporter import Reporter
from hubslice.measure.figures import Gauge, Gpu, Sample
from hubslice.measure.tally import Tally
from tests.support.server_ext.fake_hub import SERVER_TOKEN
from tests.support.server_ext.servers import eventually, hub_server
from tests.support.server_ext.terminals import connect, terminal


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
    fake_hub.run["keeps_left"] = keeps_left
    account = Account(HubClient(fake_hub.url, "ann", "", "", SERVER_TOKEN))
    await account.status.get()
    settings = Settings(60, 30, 0.1, 5)
    activity = Activity(settings, lambda: True, pytest.fail, account, logging.getLogger())
    fake_hub.run["keeps_left"] = None
    for now in (0, 2):
        activity.add(now, sample(0))
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    assert [report["spans"][0]["seconds"] for report in fake_hub.reports] == sent
    await account.status.get(fresh=math.inf)
    assert not account.is_warned_as_idle


@pytest.fixture(scope="module")
def server(tmp_path_factory, running_hub):
    home = tmp_path_factory.mktemp("ann")
    with hub_server(home, running_hub, {}, "--HubSliceExtension.work_interval=1") as client:
        yield client


def has_input(hub, action):
    """Whether any span from before `action` to after it has input."""
    hub.reports.clear()
    eventually(lambda: hub.reports and not hub.reports[-1]["spans"][-1]["input"], 30)
    hub.reports.clear()
    action()
    enough = len(hub.reports) + 2
    eventually(lambda: len(hub.reports) >= enough, 30)
    return any(span["input"] for report in hub.reports for span in report["spans"])


def message(kind, **content):
    header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": "", "version": "5.3"}
    return {"header": header, "parent_header": {}, "metadata": {}, "content": content}


@pytest.mark.server
def test_running_code_is_input_but_polls_and_output_are_not(server, fake_hub):
    kernel = server.post("api/kernels", timeout=60).json()["id"]
    channels = f"api/kernels/{kernel}/channels"
    chatter = "import time\nwhile True: print(1); time.sleep(0.2)"
    code = message("execute_request", code=chatter, silent=False)

    def poll():
        for route in ("api/kernels", "api/contents", "api/terminals", "hubslice/usage"):
            server.get(route).raise_for_status()
        plain.send(json.dumps(message("kernel_info_request") | {"channel": "control"}))

    with (
        connect(server, channels) as plain,
        connect(server, channels, subprotocols=["v1.kernel.websocket.jupyter.org"]) as binary,
    ):
        assert has_input(fake_hub, lambda: plain.send(json.dumps(code | {"channel": "shell"})))
        while json.loads(plain.recv())["msg_type"] != "stream":
            pass
        assert not has_input(fake_hub, poll)
        packed = serialize_msg_to_ws_v1(code, "shell", lambda part: json.dumps(part).encode())
        assert has_input(fake_hub, lambda: binary.send_binary(packed))
    server.delete(f"api/kernels/{kernel}", timeout=30)


@pytest.mark.server
def test_typing_in_a_terminal_is_input_but_its_output_is_not(server, fake_hub):
    def type_until_noticed():
        # Linux moves a terminal's access time once in 8 s.
        return has_input(fake_hub, lambda: type_line("true"))

    with terminal(server) as type_line:
        type_line("(while sleep 0.2; do date; done &)")
        assert not has_input(fake_hub, lambda: None)
        eventually(type_until_noticed, 30)


@pytest.mark.server
def test_only_the_owner_keeps_the_server(server, fake_hub):
    as_bob = {"Authorization": "token token-of-bob"}
    assert server.post("hubslice/keep", headers=as_bob).status_code == 403
    assert server.post("hubslice/input", headers=as_bob).status_code == 200
    assert fake_hub.posted == []
    server.post("hubslice/keep").raise_for_status()
    assert fake_hub.posted == [{"server": ""}]
