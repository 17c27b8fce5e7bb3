"""Chromium and the accessibility checker, for every test that needs a browser."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.paths import ROOT

AXE = ROOT / "labextension/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=30_000)  # on a busy machine, the usual 5 s can pass with nothing wrong


@contextmanager
def launch_chromium():
    """Yield a headless browser: the one on PATH, or else Playwright's own.

    Sync Playwright runs an event loop of its own, so leave this before an async test starts.
    """
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        yield it


def axe_violations(page, selector):
    """Return one line for each accessibility fault inside `selector`."""
    # Evaluated rather than added as a script tag, which a content security policy could refuse.
    page.evaluate(f"() => {{ {AXE.read_text()} }}")
    # Halfway from one theme to the other, colours have little contrast.
    page.evaluate("document.getAnimations().forEach(a => a instanceof CSSTransition && a.finish())")
    violations = page.evaluate("async root => (await axe.run(root)).violations", selector)
    return [
        f"{violation['id']} at {node['target']}: {node['failureSummary']}"
        for violation in violations
        for node in violation["nodes"]
    ]
