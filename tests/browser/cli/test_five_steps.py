"""The main job in Chromium, on `hubslice demo` as a user installs it outside the checkout."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.kube_api import KubeApi
from hubslice_cli.local.ports import free_port
from hubslice_cli.local.programs import ensure_programs
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import eventually, log_in, screenshot
from tests.support.paths import ROOT

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(600)]

UV = Path(sys.executable).with_name("uv")
SLOW = 90_000


@pytest.fixture
def installed(tmp_path):
    """A wheel built from the checkout's tracked files, installed where there is no Node."""
    source, environment = tmp_path / "source", tmp_path / "venv"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    with_node = os.environ | {"PATH": f"{ensure_programs()}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([UV, "build", "--quiet", "--wheel"], cwd=source, env=with_node, check=True)

    (wheel,) = source.glob("dist/*.whl")
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    install = [UV, "pip", "install", "--quiet", "--python", environment, f"{wheel}[demo]"]
    subprocess.run(install, env=os.environ | {"PATH": ""}, check=True)
    shutil.rmtree(source)
    return environment / "bin/hubslice"


@pytest.fixture
def demo(installed, tmp_path):
    ready = tmp_path / ".demo/demo.json"
    with subprocess.Popen([installed, "demo", "--port", str(free_port())], cwd=tmp_path) as process:
        try:
            eventually(lambda: ready.exists() or process.poll() is not None, 180)
            yield json.loads(ready.read_text())
        finally:
            process.send_signal(signal.SIGINT)


def card(page, slug):
    return page.locator(f".hs-card[data-slug={slug}]")


def start(page, slug):
    card(page, slug).click()
    page.get_by_role("button", name="Start", exact=True).click()
    lab_is_up(page)


def lab_is_up(page):
    expect(page.locator("#jp-main-dock-panel")).to_be_visible(timeout=SLOW)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0, timeout=SLOW)


def picture_for_the_docs(page):
    """The whole widget, beside the panel."""
    page.set_viewport_size({"width": 1200, "height": 1260})
    page.get_by_title("Show resources and quota").click()
    page.get_by_role("tab", name="File Browser").click()
    expect(page.get_by_role("region", name="Resources")).to_contain_text("Your quota")
    page.locator(".jp-Notebook .jp-InputArea").first.scroll_into_view_if_needed()
    screenshot(page, "widget")


def pod_of(demo, user):
    with closing(KubeApi.from_kubeconfig(demo["kubeconfig"])) as api:
        spec = api.get(f"/api/v1/namespaces/default/pods/jupyter-{user}")["spec"]
        pool = api.get(f"/api/v1/nodes/{spec['nodeName']}")["metadata"]["labels"]["pool"]
    return pool, spec["containers"][0]["resources"]["limits"]


def test_pick_land_watch_ask_and_upgrade(demo):
    with launch_chromium() as browser:
        page = log_in(browser, demo["url"], "ann", demo["password"])
        expect(page.locator(".hs-quota")).to_contain_text("0 of 8 cores")
        for slug, status in {
            "slice": "3 free",
            "finetune": "Full",
            "train": "Needs approval",
            "h100": "Starts a new node",
        }.items():
            expect(card(page, slug).locator(".hs-status")).to_have_text(status)
        card(page, "slice").click()
        screenshot(page, "picker")

        start(page, "slice")
        pool, limits = pod_of(demo, "ann")
        assert (pool, limits["nvidia.com/mig-1g.10gb"]) == ("a100", "1")

        page.locator(".jp-LauncherCard[data-category=Notebook]").first.click()
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle", timeout=SLOW)
        cell = page.locator(".jp-Notebook .cm-content").first
        cell.fill("from hubslice import ResourceWidget; ResourceWidget()")
        cell.press("Shift+Enter")
        widget = page.locator(".jp-Notebook .hubslice-widget")
        expect(widget).to_contain_text("1g.10gb (simulated)", timeout=SLOW)
        expect(widget).to_contain_text(re.compile(r"[\d.]+ (cores? )?of 2 cores"), timeout=SLOW)
        expect(widget).to_contain_text(re.compile(r"\d+ MiB of 8 GiB"))
        expect(widget).to_contain_text(re.compile(r"1/7 \w* ?of 1"))

        widget.get_by_role("button", name="Request upgrade").click()
        widget.get_by_label("Ask for").select_option("train")
        expect(widget.get_by_role("status")).to_contain_text("It needs approval.")
        widget.get_by_label("Reason").fill("The model needs 30 GB.")
        picture_for_the_docs(page)
        widget.get_by_role("button", name="Send request").click()
        expect(widget).to_contain_text("Waiting for approval")

        admin = log_in(browser, demo["url"], "admin", demo["password"], "/hub/home")
        admin.get_by_role("link", name="Console").click()
        expect(admin.get_by_role("form")).to_contain_text("ann asks for A100 training")
        screenshot(admin, "requests")
        admin.get_by_role("button", name="Approve").click()
        expect(admin.get_by_role("table")).to_contain_text("Approved")
        assert axe_violations(admin, "main") == []
        page.bring_to_front()
        expect(widget).to_contain_text("Approved", timeout=15_000)

        widget.get_by_role("button", name="Save all and restart").click()
        page.get_by_role("button", name="Restart now").click()
        lab_is_up(page)
        pool, limits = pod_of(demo, "ann")
        assert (pool, limits["nvidia.com/mig-3g.40gb"], limits["cpu"]) == ("a100", "1", "16")
