"""DCGM's figures, from a stand-in for Prometheus's query API."""

import asyncio
import re
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from hubslice_spawner.cluster import dcgm
from hubslice_spawner.cluster.dcgm import Dcgm

MIB = 2**20
ANN = {"namespace": "hub", "pod": "jupyter-ann"}
EXPORTER = {"namespace": "gpu-operator", "pod": "dcgm-exporter-x"}


def series(labels, **values):
    return [
        {"metric": {"__name__": f"DCGM_FI_{name}", "UUID": "GPU-1"} | labels, "value": [1, str(it)]}
        for name, it in values.items()
    ]


@pytest.fixture
async def prometheus():
    state = SimpleNamespace(series=[], requests=[], instead=None)

    async def query(request):
        state.requests.append(request)
        if state.instead:
            return await state.instead()
        names = re.fullmatch(r'\{__name__=~"(.*)"\}', request.query["query"])[1]
        result = [it for it in state.series if re.fullmatch(names, it["metric"]["__name__"])]
        return web.json_response({"status": "success", "data": {"result": result}})

    app = web.Application()
    app.router.add_get("/prefix/api/v1/query", query)
    async with TestServer(app) as server:
        state.server = server
        state.dcgm = Dcgm(str(server.make_url("/prefix/")), {"Authorization": "Bearer secret"})
        yield state


async def test_a_slice_is_busy_by_its_engine_and_not_by_the_cards_zero(prometheus):
    figures = {"DEV_GPU_UTIL": 0, "DEV_FB_USED": 1000, "DEV_FB_FREE": 8728}
    prometheus.series = [
        *series(ANN | {"GPU_I_ID": "9"}, PROF_GR_ENGINE_ACTIVE=0.42, **figures),
        *series(ANN | {"GPU_I_ID": "10"}, **figures),
        *series(ANN | {"GPU_I_ID": "11", "pod": "jupyter-bob"}, PROF_GR_ENGINE_ACTIVE=1),
        *series(ANN | {"GPU_I_ID": "12", "namespace": "other"}, PROF_GR_ENGINE_ACTIVE=1),
    ]
    memory = {"used": 1000 * MIB, "limit": 9728 * MIB}
    assert await prometheus.dcgm.gpus_of("hub", "jupyter-ann") == [
        {"card": "GPU-1", "instance": 9, "utilization": 42, "memory": memory},
        {"card": "GPU-1", "instance": 10, "utilization": None, "memory": memory},
    ]
    assert prometheus.requests[0].headers["Authorization"] == "Bearer secret"


@pytest.mark.parametrize(
    "labels",
    [
        ANN,
        EXPORTER | {"exported_namespace": "hub", "exported_pod": "jupyter-ann"},
        EXPORTER | {"pod_namespace": "hub", "pod_name": "jupyter-ann"},
    ],
    ids=["honoured", "renamed", "legacy"],
)
async def test_each_way_of_naming_the_pod(prometheus, labels):
    prometheus.series = series(labels, DEV_GPU_UTIL=0, PROF_GR_ENGINE_ACTIVE=0.5)
    [card] = await prometheus.dcgm.gpus_of("hub", "jupyter-ann")
    assert (card["instance"], card["utilization"]) == (None, 0)
    assert await prometheus.dcgm.gpus_of(*EXPORTER.values()) == []


@pytest.mark.parametrize("blank", ["NaN", "+Inf", -1, 0x7FFFFFF0])
async def test_a_blank_value_is_unknown(prometheus, blank):
    prometheus.series = series(ANN, DEV_GPU_UTIL=blank, DEV_FB_USED=blank, DEV_FB_FREE=1)
    [card] = await prometheus.dcgm.gpus_of("hub", "jupyter-ann")
    assert (card["utilization"], card["memory"]) == (None, {"used": None, "limit": None})


async def test_all_servers_share_one_query_that_names_none_of_them(prometheus):
    pods = [f'jupyter-{number}"}} or up' for number in range(2000)]
    prometheus.series = series(ANN | {"pod": pods[7]}, DEV_GPU_UTIL=5)
    leaver = asyncio.create_task(prometheus.dcgm.gpus_of("hub", "gone"))
    await asyncio.sleep(0)
    leaver.cancel()
    answers = await asyncio.gather(*(prometheus.dcgm.gpus_of("hub", pod) for pod in pods))
    await prometheus.dcgm.gpus_of("hub", "later")
    assert [number for number, gpus in enumerate(answers) if gpus] == [7]
    [request] = prometheus.requests
    assert "jupyter" not in request.query["query"]


FAILURES = {
    "refused": lambda: asyncio.sleep(0, web.Response(status=401)),
    "redirected": lambda: asyncio.sleep(0, web.Response(status=302, headers={"Location": "query"})),
    "a login page": lambda: asyncio.sleep(0, web.Response(text="<html>")),
    "other JSON": lambda: asyncio.sleep(0, web.json_response([])),
    "silent": lambda: asyncio.sleep(1, web.Response()),
}


@pytest.mark.parametrize("failure", FAILURES)
async def test_a_failure_gives_nothing_rather_than_old_figures(
    prometheus, monkeypatch, caplog, failure
):
    monkeypatch.setattr(dcgm, "FRESH_SECONDS", 0)
    prometheus.series = series(ANN, DEV_GPU_UTIL=5)
    assert await prometheus.dcgm.gpus_of("hub", "jupyter-ann")

    with monkeypatch.context() as hurried:
        hurried.setattr(dcgm, "TIMEOUT_SECONDS", 0.2)
        prometheus.instead = FAILURES[failure]
        for _ in range(2):
            assert await prometheus.dcgm.gpus_of("hub", "jupyter-ann") == []
    assert caplog.text.count("No GPU metrics") == 1
    assert "secret" not in caplog.text

    prometheus.instead = None
    assert await prometheus.dcgm.gpus_of("hub", "jupyter-ann")


async def test_a_stopped_prometheus_gives_nothing(prometheus):
    await prometheus.server.close()
    assert await prometheus.dcgm.gpus_of("hub", "jupyter-ann") == []
