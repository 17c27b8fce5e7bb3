"""What fits where, on nodes as real clusters report them."""

import random
from contextlib import suppress

import msgspec
import pytest

from hubslice_cli.local.nodes import node
from hubslice_spawner.cluster import objects
from hubslice_spawner.cluster.amounts import held_by
from hubslice_spawner.cluster.effective_pod import ApiServerRules, effective_pod
from hubslice_spawner.cluster.occupancy import Occupancy
from hubslice_spawner.cluster.placement import NodeFacts
from hubslice_spawner.policy.availability import Availability, Shortage
from tests.support.differential import GPU, random_node, random_notebook, random_spec

MIG = "nvidia.com/mig-"

# Allocatable amounts from public bug reports. Where one gave no CPU or memory, those are made up.
A100_MIXED = node(  # NVIDIA/gpu-operator#637
    "a100",
    cpu="64",
    memory="519659388Ki",
    pods=160,
    resources={GPU: 2, f"{MIG}1g.10gb": 6, f"{MIG}2g.20gb": 4, f"{MIG}3g.40gb": 0},
)
H100_BALANCED = node(  # davidB/kubectl-view-allocations#258
    "h100", resources={GPU: 0, f"{MIG}1g.12gb": 2, f"{MIG}2g.24gb": 1, f"{MIG}3g.47gb": 1}
)
SHARED_SLICES = node(  # bottlerocket-os/bottlerocket#4418
    "shared",
    cpu="191450m",
    memory="2095606484Ki",
    pods=100,
    resources={GPU: 0, f"{GPU}.shared": 128},
)
TIME_SLICED = node(  # NVIDIA/gpu-operator#684
    "sliced", cpu="7910m", memory="31696348Ki", pods=29, resources={GPU: 12}
)


def cluster(*nodes):
    occupancy = Occupancy()
    for each in nodes:
        put(occupancy, each)
    return occupancy


def put(occupancy, each):
    occupancy.set_node(each["metadata"]["name"], NodeFacts.of(msgspec.convert(each, objects.Node)))


def admitted(spec):
    return effective_pod(msgspec.convert(spec, objects.PodSpec), ApiServerRules())


def demand(limits):
    return admitted({"containers": [{"resources": {"limits": limits}}]}).demand


@pytest.mark.parametrize(
    ("dump", "limits", "room"),
    [
        (A100_MIXED, {f"{MIG}1g.10gb": 1, "cpu": 2}, Availability(6)),
        (A100_MIXED, {f"{MIG}1g.10gb": 1, "cpu": 16}, Availability(4)),
        (
            A100_MIXED,
            {f"{MIG}3g.40gb": 1},
            Availability(0, Shortage.NO_NODES, "None of its nodes offers nvidia.com/mig-3g.40gb."),
        ),
        (H100_BALANCED, {f"{MIG}3g.47gb": 1}, Availability(1)),
        (SHARED_SLICES, {f"{GPU}.shared": 1}, Availability(100)),
        (
            TIME_SLICED,
            {GPU: 1, "cpu": 8},
            Availability(
                0, Shortage.TOO_SMALL, "It needs 8 cores, and its nodes offer at most 7.91 cores."
            ),
        ),
        (TIME_SLICED, {GPU: 1, "memory": "8Gi"}, Availability(3)),
    ],
)
def test_real_nodes(dump, limits, room):
    assert cluster(dump).availability(demand(limits)) == room


def test_a_gpu_on_a_node_with_no_cores_left_is_not_free():
    occupancy = cluster(TIME_SLICED)
    occupancy.occupy("batch", "sliced", 0, {"cpu": 7000, GPU: 4})

    assert occupancy.availability(demand({GPU: 1})) == Availability(8)
    assert occupancy.availability(demand({GPU: 1, "cpu": 1})) == Availability(
        0, Shortage.BUSY, "No node with a free GPU has 1 core left."
    )


def test_a_start_in_flight_takes_a_place_and_waits_for_one_ahead_of_newcomers():
    occupancy, slices = cluster(H100_BALANCED), demand({f"{MIG}1g.12gb": 1})
    for key in "abc":
        occupancy.expect(key, slices)
    assert occupancy.availability(slices).free == 0

    with occupancy.without("a"):
        assert occupancy.availability(slices).free == 1, "its own place stays its own"
    occupancy.vacate("a")
    assert occupancy.availability(slices).free == 0
    occupancy.vacate("b")
    assert occupancy.availability(slices).free == 1


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"resourceClaims": [{"name": "gpu"}]}, "resource claims"),
        (
            {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{}]}}},
            "required pod affinity",
        ),
        ({"containers": [{"ports": [{"hostPort": 80}]}]}, "host ports"),
        ({"priorityClassName": "unreadable"}, "a priority class"),
    ],
)
def test_what_cannot_be_judged_is_named(spec, named):
    assert named in admitted(spec).unjudgeable


@pytest.mark.parametrize(
    ("conditions", "millicores"), [([], 4000), ([{"reason": "Infeasible"}], 2000)]
)
def test_a_pod_being_resized_holds_the_larger_size(conditions, millicores):
    def sized(cpu):
        return [{"name": "a", "resources": {"requests": {"cpu": cpu}}}]

    status = {"containerStatuses": sized("2"), "conditions": conditions}
    pod = msgspec.convert({"spec": {"containers": sized("4")}, "status": status}, objects.Pod)
    assert held_by(pod) == {"cpu": millicores}


@pytest.mark.parametrize("seed", range(10))
def test_counts_kept_through_changes_equal_counts_from_scratch(seed):
    rng = random.Random(seed)
    demands = [admitted(random_notebook(rng)).demand for _ in range(4)]
    kept, nodes, pods = Occupancy(), {}, {}
    for _ in range(150):
        name, key = f"n{rng.randrange(6)}", f"p{rng.randrange(12)}"
        match rng.randrange(6):
            case 0 | 1:
                nodes[name] = random_node(rng, name)
                put(kept, nodes[name])
            case 2:
                nodes.pop(name, None)
                kept.set_node(name, None)
            case 3 | 4:
                pods[key] = (name, rng.choice([-10, 0]), admitted(random_spec(rng)).requests)
                kept.occupy(key, *pods[key])
            case 5:
                with suppress(KeyError):
                    del pods[key]
                kept.vacate(key)
        fresh = cluster(*nodes.values())
        for key, place in pods.items():
            fresh.occupy(key, *place)
        asked = rng.choice(demands)
        assert kept.availability(asked) == fresh.availability(asked)


def test_counts_stay_right_while_thousands_of_nodes_come_and_go():
    occupancy, gpu = cluster(TIME_SLICED), demand({GPU: 1})
    for number in range(2500):
        put(occupancy, node(f"passing-{number}", resources={GPU: 1}))
        assert occupancy.availability(gpu).free == 13
        occupancy.set_node(f"passing-{number}", None)
    assert occupancy.availability(gpu).free == 12
