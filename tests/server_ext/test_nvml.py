"""The NVML reader, through the real binding, in a fresh process for each case."""

import json
import subprocess
import sys
from ctypes.util import find_library

import pytest

GIB = 2**30
READ = """
import json
from hubslice.usage.nvml import GpuUnreadable, NvmlReader
try:
    print(json.dumps(NvmlReader().read(), default=vars))
except GpuUnreadable as error:
    print(json.dumps({"unreadable": str(error)}))
"""


def read(**environment):
    return json.loads(subprocess.check_output([sys.executable, "-c", READ], env=environment))


def figures(gpus):
    return [(g["kind"], g["memory"]["used"], g["memory"]["limit"], g["utilization"]) for g in gpus]


def test_whole_cards(fake_driver):
    assert figures(read(**fake_driver, FAKE_GPUS="cc")) == [
        ("card", 20 * GIB, 80 * GIB, 0),
        ("card", 21 * GIB, 80 * GIB, 30),
    ]


def test_slices_are_read_from_their_own_handles(fake_driver):
    gpus = read(**fake_driver, FAKE_GPUS="m")
    assert figures(gpus) == [("slice", 2 * GIB, 10 * GIB, None), ("slice", 5 * GIB, 10 * GIB, None)]
    assert [gpu["id"] for gpu in gpus] == ["MIG-102", "MIG-105"]
    assert gpus[0]["name"] == "A100-80GB MIG 1g.10gb (simulated)"


def test_one_cards_trouble_spares_the_others(fake_driver):
    assert figures(read(**fake_driver, FAKE_GPUS="lpvc")) == [
        ("card", None, None, None),
        ("card", 22 * GIB, 80 * GIB, None),
        ("card", 23 * GIB, 80 * GIB, 90),
    ]


@pytest.mark.skipif(bool(find_library("nvidia-ml")), reason="this machine has NVIDIA's library")
def test_no_library_means_no_gpus():
    assert read() == []


def test_no_driver_means_no_gpus(fake_driver):
    assert read(**fake_driver, FAKE_GPUS="c", FAKE_NVML_INIT="9") == []


def test_a_broken_driver_is_not_taken_for_no_gpus(fake_driver):
    assert "mismatch" in read(**fake_driver, FAKE_GPUS="c", FAKE_NVML_INIT="18")["unreadable"]
