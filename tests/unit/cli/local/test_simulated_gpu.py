import json
import runpy
from importlib.resources import files
from types import SimpleNamespace

import pytest

from hubslice_cli.demo.pools import autoscaled_node, fixed_nodes
from hubslice_cli.local.kubelet.devices import devices_for
from hubslice_cli.local.nodes import node

SINGLE = {
    "nvidia.com/gpu.product": "NVIDIA-H100-NVL-MIG-1g.12gb",
    "nvidia.com/gpu.memory": "11008",
}
NODES = {
    each["metadata"]["name"]: each
    for each in [*fixed_nodes(), autoscaled_node("h100-1"), node("single", labels=SINGLE)]
}


@pytest.fixture
def nvml_for(monkeypatch):
    def load(node_name, limits):
        devices = devices_for({"resources": {"limits": limits}}, NODES[node_name])
        monkeypatch.setenv("HUBSLICE_SIMULATED_GPUS", json.dumps(devices))
        source = files("hubslice_cli.local.kubelet") / "image/driver/pynvml.py"
        nvml = SimpleNamespace(**runpy.run_path(str(source)))
        nvml.nvmlInit()
        return nvml

    return load


@pytest.mark.parametrize(
    ("node_name", "resource", "name", "mib"),
    [
        ("a100-1", "mig-1g.10gb", "NVIDIA A100-SXM4-80GB MIG 1g.10gb (simulated)", 9728),
        ("single", "gpu", "NVIDIA H100-NVL MIG 1g.12gb (simulated)", 11008),
    ],
)
def test_a_slice_is_reached_through_a_parent_that_tells_nothing(
    nvml_for, node_name, resource, name, mib
):
    nvml = nvml_for(node_name, {f"nvidia.com/{resource}": "1"})
    parent = nvml.nvmlDeviceGetHandleByIndex(0)
    assert nvml.nvmlDeviceGetMigMode(parent)[0] == nvml.NVML_DEVICE_MIG_ENABLE
    with pytest.raises(nvml.NVMLError_NoPermission):
        nvml.nvmlDeviceGetMemoryInfo(parent)
    with pytest.raises(nvml.NVMLError_NotFound):
        nvml.nvmlDeviceGetMigDeviceHandleByIndex(parent, 1)

    ours = nvml.nvmlDeviceGetMigDeviceHandleByIndex(parent, 0)
    memory = nvml.nvmlDeviceGetMemoryInfo(ours)
    assert nvml.nvmlDeviceGetName(ours) == name
    assert 0 < memory.used < memory.total == mib * 2**20
    for handle in (parent, ours):
        with pytest.raises(nvml.NVMLError_NotSupported):
            nvml.nvmlDeviceGetUtilizationRates(handle)


@pytest.mark.parametrize(
    ("node_name", "limits", "names"),
    [
        ("a100-1", {"cpu": "1"}, []),
        ("t4-1", {"nvidia.com/gpu": "2"}, ["Tesla T4"]),
        ("t4-1", {"nvidia.com/gpu.shared": "1"}, ["Tesla T4"]),
        ("vgpu-1", {"nvidia.com/gpu": "1"}, ["GRID A100D-2-20C"]),
        ("h100-1", {"nvidia.com/gpu": "2"}, ["NVIDIA H100-80GB-HBM3"] * 2),
    ],
)
def test_other_gpus_report_utilisation(nvml_for, node_name, limits, names):
    nvml = nvml_for(node_name, limits)
    cards = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
    assert [nvml.nvmlDeviceGetName(card) for card in cards] == [f"{n} (simulated)" for n in names]
    assert len({nvml.nvmlDeviceGetUUID(card) for card in cards}) == len(names)
    assert all(0 < nvml.nvmlDeviceGetUtilizationRates(card).gpu < 100 for card in cards)
