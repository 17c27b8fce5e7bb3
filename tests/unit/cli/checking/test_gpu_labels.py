"""A pool's `gpu` section against its nodes' labels."""

import msgspec
import pytest

from hubslice_cli.checking.gpu_labels import label_warnings
from hubslice_config import load_catalog
from hubslice_spawner.cluster.objects import Node

T4, A100 = {"model": "T4"}, {"model": "A100-80GB"}
SINGLE, MIXED = A100 | {"mig": "single"}, A100 | {"mig": "mixed"}
SLICED = {"gpu.product": "NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", "gpu.replicas": "1"}


def found(gpu, labels, resource):
    labels = {f"nvidia.com/{key}": value for key, value in labels.items()}
    status = {"allocatable": {f"nvidia.com/{resource}": "4"}}
    nodes = {
        pool: msgspec.convert(
            {"metadata": {"name": pool, "labels": labels | {"pool": pool}}, "status": status}, Node
        )
        for pool in ("p", "other")
    }
    catalog = load_catalog({"pools": {"p": {"labels": {"pool": "p"}, "gpu": gpu}}})
    return [message for _, message in label_warnings(catalog, nodes)]


@pytest.mark.parametrize(
    ("gpu", "labels", "resource", "declared", "labelled"),
    [
        (T4, {"gpu.replicas": "4"}, "gpu", "replicas: 1", "4"),
        (T4 | {"replicas": 4}, {"gpu.replicas": "1"}, "gpu", "replicas: 4", "1"),
        (T4 | {"replicas": 4}, {"gpu.replicas": "8"}, "gpu.shared", "replicas: 4", "8"),
        (MIXED, {"mig-1g.10gb.replicas": "2"}, "mig-1g.10gb", "replicas: 1", "2"),
        (SINGLE | {"profile": "3g.40gb"}, SLICED, "gpu", "3g.40gb slices", "1g.10gb"),
        (A100, SLICED, "gpu", "whole cards", "1g.10gb slices under mig: single"),
        (
            SINGLE | {"profile": "1g.10gb"},
            {"gpu.product": "NVIDIA-A100-SXM4-80GB"},
            "gpu",
            "1g.10gb slices",
            "whole cards",
        ),
    ],
)
def test_a_difference_is_found(gpu, labels, resource, declared, labelled):
    assert found(gpu, labels, resource) == [
        f"the catalog says {declared}, but the labels of p say {labelled}; "
        "the hub charges by a node's labels"
    ]


@pytest.mark.parametrize(
    ("gpu", "labels", "resource"),
    [
        (T4 | {"replicas": 4}, {"gpu.replicas": "4"}, "gpu"),
        (T4 | {"replicas": 4}, {}, "gpu"),
        (T4 | {"replicas": 4}, {"gpu.replicas": "many"}, "gpu"),
        (MIXED, {"gpu.replicas": "0", "mig.config": "all-1g.10gb"}, "mig-1g.10gb"),
        (SINGLE, SLICED, "gpu"),
        (SINGLE | {"profile": "1g.10gb"}, SLICED, "gpu"),
        (SINGLE | {"profile": "1g.10gb"}, {}, "gpu"),
    ],
)
def test_labels_that_agree_or_say_nothing_pass(gpu, labels, resource):
    assert found(gpu, labels, resource) == []
