"""A node's pools, and its GPUs in cards."""

import pytest

from hubslice_config import load_catalog
from hubslice_spawner.cluster.placement import NodeFacts
from hubslice_spawner.cluster.pools import PRODUCT, NodePools

GPU = "nvidia.com/gpu"
POOLS = {
    "any": {"labels": {"gpu": "yes"}},
    "mixed": {"labels": {"pool": "mixed"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
    "single": {"labels": {"pool": "single"}, "gpu": {"model": "A100-80GB", "mig": "single"}},
    "t4": {"labels": {"gpu": "yes", "pool": "t4"}, "gpu": {"model": "T4", "replicas": 4}},
}


@pytest.mark.parametrize(
    ("labels", "offered", "pools", "cards"),
    [
        ({}, {GPU: 2, "cpu": 8000}, [], 2),
        ({"pool": "mixed"}, {GPU: 1, "nvidia.com/mig-3g.40gb": 2}, ["mixed"], 13 / 7),
        ({"pool": "single", PRODUCT: "A100-SXM4-80GB-MIG-1g.10gb"}, {GPU: 14}, ["single"], 2),
        ({"gpu": "yes", "pool": "t4"}, {GPU: 8}, ["t4", "any"], 2),
    ],
)
def test_cards_follow_the_most_specific_pool(labels, offered, pools, cards):
    member = NodePools(load_catalog({"pools": POOLS})).of(NodeFacts("n", labels, (), offered))
    assert (member.pools, member.cards(offered)) == (pools, pytest.approx(cards))
