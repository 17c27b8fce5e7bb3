"""Real kernels: their figures, and the Python interface that runs in them."""

import os
import subprocess
import sys

import pytest

import hubslice
from tests.support.manual import example, examples
from tests.support.server_ext.fake_hub import GIB, SERVER_TOKEN, request, size_of
from tests.support.server_ext.kernels import notebook_kernel
from tests.support.server_ext.servers import answer

MIB = 2**20


@pytest.fixture(scope="module")
def run(anns_server):
    with notebook_kernel(anns_server, "first.ipynb") as run:
        run("import hubslice, os, subprocess, sys")
        yield run


def test_each_kernel_is_charged_with_what_it_and_its_children_use(anns_server, run):
    with notebook_kernel(anns_server, "big.ipynb") as run_big:
        program = "import ctypes; ctypes.CDLL('libcuda.so.1'); x = b'x' * 2**28\nwhile True: pass"
        child = run_big(
            "import subprocess, sys\n"
            f"print((child := subprocess.Popen([sys.executable, '-c', {program!r}])).pid)"
        )
        # The second is a host's process id that happens to be the idle kernel's in here.
        (anns_server.home / "gpu-pids").write_text(f"{child} {run('print(os.getpid())')}")

        def settled(usage):
            top = usage["kernels"][0]
            return top["gpu_memory"] and (top["cpu"] or 0) > 0.3 and top["memory"] > 256 * MIB

        usage = answer(anns_server, "usage", settled)
        run_big("child.kill()")
    big, idle = usage["kernels"]
    assert (big["name"], big["gpu_memory"]) == ("big.ipynb", 2 * GIB)
    assert (idle["name"], idle["gpu_memory"]) == ("first.ipynb", None)
    assert idle["memory"] < 200 * MIB
    assert usage["kernel_rows"][0]["meter"]["detail"].endswith("2 GiB on GPU (simulated)")


def test_usage_is_typed_readable_and_fresh(run):
    grown = run("""
before = hubslice.usage()
held = b"x" * 2**27
after = hubslice.usage()
del held
assert isinstance(after, hubslice.Usage) and after.gpus[0].memory.limit == 10 * 2**30
print(after.memory.used - before.memory.used)
""")
    assert int(grown) == pytest.approx(128 * MIB, rel=0.25)
    text = run("print(repr(after))")
    for part in ("of 8 GiB", "(simulated)", "GPU compute  unavailable", "first.ipynb"):
        assert part in text


def test_quota_is_typed_and_readable(run, fake_hub):
    assert run("it = hubslice.quota().limits[-1]; print(it.left, it.resets.year)") == "61.0 2030"
    assert "61 of 100 GPU-hours left, resets Monday" in run("print(repr(hubslice.quota()))")


def test_the_command_prints_the_same(run):
    text = run("print(subprocess.check_output([sys.executable, '-m', 'hubslice'], text=True))")
    assert "first.ipynb" in text
    assert text.endswith(run("print(hubslice.quota())"))


def test_a_request_from_python_is_followed_to_its_end(anns_server, run, fake_hub):
    anns_server.get("hubslice/requests")
    text = run("print(asked := hubslice.request_upgrade(memory='16Gi', reason='A join'))")
    [sent], number = fake_hub.posted, fake_hub.requests[0]["id"]
    assert text == f"Request {number}: Training for 4 hours\n  Waiting for approval."
    assert (sent["memory"], sent["server"], sent["peak"]["memory"] > 20 * MIB) == ("16Gi", "", True)
    assert anns_server.get("hubslice/requests").json()["rows"][0]["reason"] == "A join"

    fake_hub.requests = [request(number, "approved", "applying")]
    assert "not settled" in run("try: asked.wait(0)\nexcept TimeoutError as e: print(e)")
    fake_hub.requests = [request(number, "approved", "applied")]
    fake_hub.run["memory"] = size_of(16 * GIB)
    now = run("print(asked.wait().progress.state, hubslice.usage().memory.limit // 2**30)")
    assert now == "applied 16"
    assert run("print(hubslice.request_upgrade('train').withdraw().status)") == "withdrawn"

    fake_hub.failure = 409, {"status": 409, "message": "This can never fit."}
    refused = "try: hubslice.request_upgrade(cpu=999)\nexcept hubslice.HubError as e: print(e)"
    assert run(refused) == "This can never fit."
    fake_hub.reset()


def test_the_manuals_examples_run(anns_server, fake_hub):
    reading, observing, asking = examples("notebook-api", "python")
    ask, wait = (line.removeprefix(">>> ") for line in asking.splitlines()[:2])
    with notebook_kernel(anns_server, "manual.ipynb") as run:
        run(reading)
        assert int(run(observing)) > 20 * MIB
        run(f"widget.close()\n{ask}")
        fake_hub.requests = [request(fake_hub.requests[0]["id"], "approved", "applied")]
        assert "Approved." in run(f"print({wait})")
        for page in ("install", "notebook"):
            run(example(page, "python", "ResourceWidget"))


def test_without_a_hub_a_request_says_so(monkeypatch):
    monkeypatch.delenv("JUPYTERHUB_API_URL", raising=False)
    with pytest.raises(hubslice.HubError, match="not started by a hub"):
        hubslice.request_upgrade("train")


def test_only_this_account_can_reach_the_socket(run):
    mode = run("print(os.stat(os.path.dirname(os.environ['HUBSLICE_SOCKET'])).st_mode)")
    assert int(mode) & 0o077 == 0


def test_traits_refresh_when_read_and_after_a_cell_but_never_by_themselves(run):
    run("""
import time
widget, changes = hubslice.ResourceWidget(), []
widget.observe(changes.append, "usage")
""")
    assert run("print(len(changes)); time.sleep(1); print(len(changes))").split() == ["1", "1"]
    assert run("print(len(changes), widget.usage.source, len(changes))") == "2 processes 3"
    assert run("print(widget.quota.hub, {'usage', 'quota'} & set(widget.get_state()))") == (
        "connected set()"
    )
    closed = run("widget.close(); print(len(changes))")
    assert run("print(len(changes))") == closed


@pytest.mark.parametrize("has_hub", [False, True])
def test_outside_any_server_the_command_measures_for_itself(fake_driver, fake_hub, has_hub):
    hub = {"API_URL": fake_hub.url, "USER": "ann", "API_TOKEN": SERVER_TOKEN} if has_hub else {}
    environment = {f"JUPYTERHUB_{name}": value for name, value in hub.items()}
    environment |= fake_driver | {"FAKE_GPUS": "c", "HUBSLICE_SOCKET": os.devnull}
    text = subprocess.check_output([sys.executable, "-m", "hubslice"], env=environment, text=True)
    assert "6 GiB of 79 GiB" in text
    assert ("Your quota" if has_hub else "No quota") in text
