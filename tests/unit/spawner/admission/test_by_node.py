"""A pool's rules, and the size of a GPU, follow the node that a pod gets."""

from fractions import Fraction

import msgspec
import pytest

from hubslice_config import check_catalog
from hubslice_config.gpu_requests import gpus_in
from hubslice_config.node_kinds import as_labelled, gpu_labels
from hubslice_spawner.admission.sizing import Candidate
from hubslice_spawner.cluster.objects import PodSpec, Requirement
from tests.support.campus import Campus
from tests.support.simulation import HOUR

GPU = "nvidia.com/gpu"
POOLS = {
    name: {"labels": {"pool": name}, "gpu": {"model": "T4"}, "rates": {"gpu": rate}}
    for name, rate in (("cheap", 1), ("dear", 5))
}
CATALOG = {
    "time_zone": "UTC",
    "currency": "EUR",
    "pools": POOLS,
    "templates": {"any": {"cpu": 1, "gpu": 1}, "cheap": {"pool": "cheap", "cpu": 1, "gpu": 1}},
}
NODES = {"cheap-1": {GPU: 1}, "dear-1": {GPU: 2}}


def campus_with(nodes=NODES, **sections):
    return Campus(CATALOG | sections, "sqlite://", nodes)


def limited(**limits):
    return {"default": limits}


async def test_it_is_charged_as_the_pool_that_it_lands_in():
    async with campus_with() as campus:
        for user in ("ann", "bob"):
            await campus.start(user, "any")
        await campus.tick()
        await campus.use(CATALOG | {"pools": {"cheap": POOLS["cheap"] | {"rates": {"gpu": 9}}}})
        campus.retell("MODIFIED", "ann")
        await campus.crash()
        await campus.boot()
        await campus.tick(HOUR)
        for user in ("ann", "bob"):
            await campus.stop(user)

        rows = [(row["pool"], float(row["rate"])) for row in await campus.rows()]
        assert rows == [("cheap", 1), ("dear", 5)]


async def test_it_keeps_off_a_pool_where_its_owner_has_no_quota():
    async with campus_with(quotas=limited(gpus_by_pool={"cheap": 0})) as campus:
        assert (await campus.start("ann", "any")).free == 2
        assert campus.node_of("ann") == "dear-1"
        campus.remove_node("dear-1")
        assert "cheap GPU quota is 0" in (await campus.start("bob", "any")).reason


async def test_starts_that_have_no_node_yet_count_in_each_pool_that_they_may_get():
    async with campus_with(quotas=limited(gpus_by_pool={"cheap": 1, "dear": 1})) as campus:
        await campus.start("ann", "any", bind=False)
        assert (await campus.start("ann", "any", "second")).state == "over_quota"
        campus.bind("ann", node="cheap-1")
        assert not (await campus.start("ann", "any", "second")).refused


async def test_it_keeps_off_a_closed_pool_and_stops_as_its_own_closes():
    hours = {"cheap": "12:00-13:00", "dear": "06:00-10:00"}
    pools = {name: pool | {"hours": hours[name]} for name, pool in POOLS.items()}
    async with campus_with(pools=pools) as campus:
        assert (await campus.start("ann", "any")).stop.at == campus.now + HOUR
        assert campus.node_of("ann") == "dear-1"
        for _ in range(12):
            await campus.tick(300)
        assert campus.stopped == [("ann", campus.now)]
        assert (await campus.start("bob", "any")).state == "closed"


async def test_many_closed_pools_take_one_term():
    labels = {"site": "here", "make": "nvidia"}
    closed = {
        f"p{n}": {"labels": labels | {"pool": f"p{n}"}, "hours": "12:00-13:00"} for n in range(10)
    }
    async with Campus({"pools": closed, "time_zone": "UTC"}, "sqlite://", {}) as campus:
        campus.add_node("other-1", {}, labels)
        candidate = Candidate("own", PodSpec())
        (term,) = campus.parts.admission.admit(await campus.payers("ann"), candidate, "hub/a").terms
        assert term.match_expressions == (Requirement("pool", "NotIn", tuple(closed)),)


def test_check_warns_of_a_pool_that_leaves_out_a_wider_ones_rules():
    text = b"pools: {all: {labels: {a: b}, hours: 06:00-22:00}, fast: {labels: {a: b, c: d}}}"
    (warning,) = check_catalog(text).warnings
    assert (warning.path, warning.message) == (
        "pools.fast",
        "lies within pool 'all', and does not take its hours",
    )


async def test_no_place_is_held_where_its_owner_may_not_start():
    quotas = {"users": {"ann": {"gpus_by_pool": {"cheap": 0}}}}
    async with campus_with(quotas=quotas) as campus:
        for user in ("bob", "cy", "dee"):
            await campus.start(user, "any")
        await campus.join("ann", "any")
        await campus.stop("bob")
        assert (campus.holders(), (await campus.card("eve", "cheap")).free) == ([], 1)
        await campus.stop("cy")
        assert campus.holders() == ["ann"]


@pytest.mark.parametrize(("declared", "labelled"), [(1, 4), (4, 1)])
async def test_a_share_counts_as_its_node_says(declared, labelled):
    pools = {"cheap": POOLS["cheap"] | {"gpu": {"model": "T4", "replicas": declared}}}
    async with campus_with({}, pools=pools, quotas=limited(gpus="1/4")) as campus:
        campus.add_node("cheap-1", {GPU: labelled}, {f"{GPU}.replicas": str(labelled)})
        assert (await campus.start("ann", "cheap")).refused == (labelled == 1)
        assert await campus.used("ann", "user", "gpus") == Fraction(labelled == 4, 4)


@pytest.mark.parametrize(
    ("resource", "labels", "offered", "share"),
    [
        (GPU, {}, 4, 1),
        (GPU, {f"{GPU}.product": "GRID-A100D-2-20C"}, 1, "2/7"),
        (GPU, {f"{GPU}.product": "NVIDIA-A100-SXM4-80GB"}, 1, 1),
        (GPU, {f"{GPU}.replicas": "0"}, 1, 1),
        (f"{GPU}.shared", {f"{GPU}.replicas": "4"}, 4, "1/4"),
        (GPU, {"cloud.google.com/gke-max-shared-clients-per-gpu": "2"}, 2, "1/2"),
        (GPU, {"cloud.google.com/gke-gpu-partition-size": "1g.5gb"}, 7, "1/7"),
        (GPU, {f"{GPU}.product": "NVIDIA-H100-NVL-MIG-3g.47gb"}, 2, "3/7"),
        (GPU, {f"{GPU}.product": "A30-MIG-1g.6gb-SHARED", f"{GPU}.replicas": "2"}, 8, "1/8"),
        ("nvidia.com/mig-1g.10gb", {"nvidia.com/mig-1g.10gb.replicas": "2"}, 14, "1/14"),
        ("nvidia.com/mig-1g.10gb", {f"{GPU}.replicas": "2"}, 7, "1/7"),
    ],
)
def test_what_labels_say(resource, labels, offered, share):
    (gpu,) = gpus_in({resource: 1}, None)
    assert as_labelled(gpu, gpu_labels(resource, labels, offered)).cards == Fraction(share)


def test_a_label_that_misses_other_means_of_sharing_is_not_believed():
    assert gpu_labels(GPU, {f"{GPU}.replicas": "1", f"{GPU}.count": "2"}, 20) == ()


async def judged(limits, resources=None, **spec):
    catalog = CATALOG | {"rates": {"cpu": 1}, "quotas": limited(**limits, per="day")}
    async with Campus(catalog, "sqlite://", {}) as campus:
        spec["containers"] = [{"name": "notebook", "resources": resources or {}}]
        candidate = Candidate("own", msgspec.convert(spec, PodSpec))
        return campus.parts.admission.admit(await campus.payers("ann"), candidate, "hub/ann-")


@pytest.mark.parametrize(
    "pod",
    [
        {"resourceClaims": [{"name": "gpu"}]},
        {"resources": {"limits": {"aliyun.com/gpu-mem": 8}}},
        {"resources": {"limits": {"nvidia.com/t4": 1}}},
    ],
)
async def test_a_gpu_that_cannot_be_counted_fails_closed(pod):
    for limits in ({"gpus": 0}, {"gpus": 8}, {"gpu_hours": 9}, {"gpus_by_pool": {"dear": 1}}):
        assert (await judged(limits, **pod)).decision.status == "Cannot be counted"
    assert (await judged({"cpu": 8}, **pod)).stamp.charge["gpus"] == 1


@pytest.mark.parametrize("limits", [{"cpu_hours": 0}, {"cost": 0}, {"cpu": 0}, {"memory": 0}])
async def test_what_is_used_up_is_refused_to_a_pod_that_reserves_none_of_it(limits):
    assert (await judged(limits)).decision.state == "over_quota"
    assert not (await judged({"gpu_hours": 0, "gpus": 0})).decision.refused


@pytest.mark.parametrize(
    ("resources", "lowered"),
    [
        (
            {"requests": {"memory": "1Gi"}, "limits": {"memory": "128Gi", "cpu": 2}},
            {"memory": 2**33},
        ),
        ({"limits": {"memory": "8Gi"}}, {"cpu": 4}),
        ({"limits": {"memory": "8Gi", "cpu": 4}}, {}),
    ],
)
async def test_a_limit_above_the_whole_quota_is_lowered_to_it(resources, lowered):
    decision = (await judged({"cpu": 4, "memory": "8Gi"}, resources)).decision
    assert {size.resource: size.limit for size in decision.lowered} == lowered
