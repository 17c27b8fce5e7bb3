"""Python and the widget, in a real JupyterLab that speaks to the hub as one of its servers."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

from tests.support.browser import launch_chromium
from tests.support.server_ext.kernels import notebook_kernel
from tests.support.server_ext.lab import SHOW_WIDGET, command, open_notebook, run_cell
from tests.support.server_ext.servers import hub_server

from .timing import Timing, ms_of, timed

USER = "u3"
TIME_IT = """
time.sleep(0.3)  # samples are a tenth of a second apart at least
began = time.perf_counter()
{}
print(1000 * (time.perf_counter() - began))
"""
CALLS = {
    "usage()": "hubslice.usage()",
    "quota()": "assert hubslice.quota().limits",
    "request_upgrade()` and `withdraw()": "hubslice.request_upgrade('train').withdraw()",
    "upgrade_requests()": "assert hubslice.upgrade_requests()",
    "ResourceWidget()": "hubslice.ResourceWidget()",
}


def _python(run):
    run("import time, hubslice")
    for name, code in CALLS.items():
        first, *later = (float(run(TIME_IT.format(code))) for _ in range(4))
        yield Timing(f"Python: `{name}`, the first time", first)
        yield Timing(f"Python: `{name}`, later", sorted(later)[1])


def _widget(server):
    with launch_chromium() as browser:
        page, _ = open_notebook(browser, server, SHOW_WIDGET)
        widget, times = page.locator(".hubslice-widget"), []

        def until_it_shows(text):
            """In the page, since Playwright's own waits back off by 100 ms and more."""
            shows = "t => document.querySelector('.hubslice-widget')?.innerText.includes(t)"
            page.wait_for_function(shows, arg=text)

        def draw():
            run_cell(page, 0)
            until_it_shows("GPU-hours")

        for _ in range(5):
            command(page, "notebook:clear-all-cell-outputs")
            widget.wait_for(state="detached")
            time.sleep(0.5)
            times.append(ms_of(draw))
        yield Timing("Widget: from running its cell to use and quota", sorted(times)[2])

        def open_the_form(_):
            widget.get_by_role("button", name="Request upgrade").dispatch_event("click")
            until_it_shows("train")

        yield timed("Widget: from a click to the request form", open_the_form, rounds=1)


def timings(hub):
    home = hub.catalog.parent / "home"
    home.mkdir()
    environment = {
        "JUPYTERHUB_API_TOKEN": hub.token(USER, [f"users:activity!user={USER}"]),
        "JUPYTERHUB_USER": USER,
        "JUPYTERHUB_OAUTH_ACCESS_SCOPES": json.dumps([f"access:servers!user={USER}"]),
    }
    api = SimpleNamespace(url=f"{hub.url}/hub/api")
    with ExitStack() as stack:
        started = hub_server(home, api, environment, token=hub.token(USER), interval=2)
        server = stack.enter_context(started)
        for number in range(hub.size.kernels):
            run = stack.enter_context(notebook_kernel(server, f"{number}.ipynb"))
        yield from _python(run)
        yield from _widget(server)
