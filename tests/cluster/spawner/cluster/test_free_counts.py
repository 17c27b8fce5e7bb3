"""Free counts against the real scheduler. `make bench` runs many more seeds."""

import pytest

from hubslice_cli.local.control_plane import ControlPlane
from hubslice_cli.local.nodes import add_node, node
from tests.support.differential import GPU, compare, place_until_full, predict, viewing
from tests.support.hubs import filler_pod

pytestmark = pytest.mark.any_hub


async def test_predictions_match_the_scheduler(plane, add_nodes):
    results = [result async for result in compare(plane, range(12))]

    assert [result for result in results if result[1] != result[2]] == []
    assert len({placed for _, _, placed in results}) > 4, "the seeds should differ"
    plane.api.delete("/api/v1/namespaces/theirs/pods", gracePeriodSeconds=0)
    plane.api.delete("/api/v1/namespaces/ours/pods", gracePeriodSeconds=0)


async def test_a_cluster_that_tolerates_gpu_taints_for_its_pods(tmp_path):
    plugin = "--enable-admission-plugins=ExtendedResourceToleration"
    taint = {"key": GPU, "value": "present", "effect": "NoSchedule"}
    spec = filler_pod("notebook", {GPU: 1})["spec"]
    with ControlPlane(tmp_path, apiserver_args=[plugin]) as plane:
        plane.create_namespace("ours")
        add_node(plane.api, node("gke", resources={GPU: 2}, taints=[taint]))
        async with viewing(plane, "ours") as parts:
            assert not await parts.changes.until(lambda: predict(parts, spec).free != 2, None, 0.5)
        assert place_until_full(plane.api, spec) == 2
