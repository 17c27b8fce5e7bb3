"""The NVML reader, through the real binding, in a fresh process for each case."""

import json
import subprocess
import sys
from importlib.resources import files

import pytest

GIB = 2**30
READ = """
import json, sys, time
from hubslice.measure.nvml import GpuUnreadable, NvmlReader
reader = NvmlReader()
try:
    for pause in sys.argv[1:]:
        reader.read()
        time.sleep(float(pause))
    print(json.dumps(reader.read().gpus, default=vars))
except GpuUnreadable as error:
    print(json.dumps({"unreadable": str(error)}))
"""


def read(*pauses, **environment):
    command = [sys.executable, "-c", READ, *map(str, pauses)]
    return json.loads(subprocess.check_output(command, env=environment))


def figures(gpus):
    return [(g["kind"], g["memory"]["used"], g["memory"]["limit"], g["utilization"]) for g in gpus]


def test_whole_cards_without_the_drivers_reserve_unless_it_is_too_old_to_say(fake_driver):
    assert figures(read(**fake_driver, FAKE_GPUS="cco")) == [
        ("card", 6 * GIB, 79 * GIB, 0),
        ("card", 7 * GIB, 79 * GIB, 30),
        ("card", 9 * GIB, 80 * GIB, None),
    ]


@pytest.mark.parametrize(
    ("card", "pauses", "busy"),
    [
        ("g", [0.2], [62.5, None]),
        ("g", [0.2, 0.2, 0], [62.5, None]),
        ("g", [], [None, None]),
        ("n", [0.2], [None, None]),
    ],
    ids=["a failed metric is not zero", "asked again too soon", "one sample", "not permitted"],
)
def test_a_slices_utilisation_from_gpm(fake_driver, card, pauses, busy):
    gpus = read(*pauses, **fake_driver, FAKE_GPUS=card)
    assert [gpu["utilization"] for gpu in gpus] == busy
    assert [gpu["memory"]["used"] for gpu in gpus] == [2 * GIB, 5 * GIB]


def test_slices_are_read_from_their_own_handles(fake_driver):
    gpus = read(**fake_driver, FAKE_GPUS="m")
    assert figures(gpus) == [("slice", 2 * GIB, 10 * GIB, None), ("slice", 5 * GIB, 10 * GIB, None)]
    assert [(gpu["id"], gpu["card"], gpu["instance"]) for gpu in gpus] == [
        ("MIG-102", "GPU-100", 9),
        ("MIG-105", "GPU-100", 12),
    ]
    assert gpus[0]["name"] == "A100-80GB MIG 1g.10gb (simulated)"


def test_one_cards_trouble_spares_the_others(fake_driver):
    assert figures(read(**fake_driver, FAKE_GPUS="lpvc")) == [
        ("card", None, None, None),
        ("vgpu", 8 * GIB, 79 * GIB, None),
        ("card", 9 * GIB, 79 * GIB, 90),
    ]


def test_no_library_means_no_gpus(tmp_path, fake_driver):
    # An empty file cannot be loaded, and hides any library that this machine has.
    (tmp_path / "libnvidia-ml.so.1").touch()
    folders = f"{tmp_path}:{fake_driver['LD_LIBRARY_PATH']}"
    assert read(LD_LIBRARY_PATH=folders, FAKE_GPUS="c") == []


@pytest.mark.parametrize(
    ("card", "profile", "kind"),
    [("Tesla T4", None, "card"), ("GRID A100D-2-20C", None, "vgpu"), ("A100", "1g.10gb", "slice")],
)
def test_the_demos_stand_in_answers_all_that_is_asked(card, profile, kind):
    driver = files("hubslice_cli.local.kubelet") / "image/driver"
    devices = json.dumps([{"card": card, "mig_profile": profile, "memory": 10 * GIB}])
    [gpu] = read(PYTHONPATH=str(driver), HUBSLICE_SIMULATED_GPUS=devices)
    assert (gpu["kind"], gpu["name"].endswith("(simulated)")) == (kind, True)
    assert 0 < gpu["memory"]["used"] < gpu["memory"]["limit"] <= 10 * GIB


def test_no_driver_means_no_gpus(fake_driver):
    assert read(**fake_driver, FAKE_GPUS="c", FAKE_NVML_INIT="9") == []


def test_a_broken_driver_is_not_taken_for_no_gpus(fake_driver):
    assert "mismatch" in read(**fake_driver, FAKE_GPUS="c", FAKE_NVML_INIT="18")["unreadable"]
