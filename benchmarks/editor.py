"""The catalog's editor in Chromium, with a file at the size limit."""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from hubslice_cli.local.control_plane import ControlPlane
from hubslice_config.yaml_text import MAX_BYTES
from tests.support.browser import launch_chromium
from tests.support.editor import API, catalog_of_size, text_field
from tests.support.hubs import log_in, running_hub, with_hubslice

KEYS = ["Enter", *"# a note"] * 5
TIME_KEYS = """() => {
  window.delays = [];
  addEventListener("keydown", ({ timeStamp }) => requestAnimationFrame(
    () => setTimeout(() => delays.push(performance.now() - timeStamp))), true);
}"""


def _opening(page):
    times = []
    for _ in range(5):
        page.reload()
        ready = "() => !document.getElementById('hs-editor').hidden && performance.now()"
        times.append(page.wait_for_function(ready).json_value())
        page.get_by_text("No errors").wait_for()
    median = statistics.median(times)
    return Figure("Editor, 256 KiB: opening", f"{median:.0f} ms", "", "under 1 s", median < 1000)


def _typing(page, place, key):
    text_field(page).press(key)
    page.wait_for_timeout(1000)
    page.evaluate("delays.length = 0")
    for each in KEYS:
        page.keyboard.press(each, delay=80)
    delays = page.evaluate("delays")
    median = statistics.median(delays)
    text = f"median {median:.0f} ms, worst {max(delays):.0f} ms"
    name = f"Editor, 256 KiB: from a key to its frame, at the {place}"
    return Figure(name, text, "", "median under 50 ms", median < 50)


def _finding(page):
    page.wait_for_timeout(10_000)  # for the checks of what was typed before
    began = time.perf_counter()
    page.keyboard.insert_text("\nslip: 1")
    page.locator(".cm-lint-marker-error").wait_for()
    seconds = time.perf_counter() - began
    return Figure("Editor, 256 KiB: from a slip to its mark", f"{seconds:.1f} s", "", "", None)


def run():
    with tempfile.TemporaryDirectory() as name, ControlPlane(Path(name)) as plane:
        path = Path(name, "hubslice.yaml")
        path.write_text(catalog_of_size(MAX_BYTES - 200))  # with room for what is typed
        with (
            running_hub(plane, Path(name, "hub"), with_hubslice(str(path))) as hub,
            launch_chromium() as browser,
        ):
            page = log_in(browser, hub.url, "admin", hub.local.password, f"/hub{API}")
            opening = _opening(page)
            page.evaluate(TIME_KEYS)
            start = _typing(page, "start", "End")
            return [opening, start, _typing(page, "end", "Control+End"), _finding(page)]
