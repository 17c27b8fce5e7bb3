"""Driving real JupyterLab and Notebook 7."""

import uuid

from playwright.sync_api import expect

SHOW_WIDGET = "from hubslice import ResourceWidget\nResourceWidget()"
PANEL, SUMMARY, WIDGET = "#hubslice-panel", ".hubslice-summary", ".hubslice-widget"
MARKUP = "<img src=x onerror=alert(1)> **fine**"


def open_notebook(browser, server, *sources, route="lab/workspaces/{workspace}/tree", **context):
    """Open a new notebook with these cells and run the first. Return the page and the file."""
    workspace = uuid.uuid4().hex[:8]  # A new one, so that no earlier notebook is restored.
    name = f"{workspace}.ipynb"
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "cells": [blank | {"source": source} for source in sources],
    }
    server.put(f"api/contents/{name}", json={"type": "notebook", "content": notebook})
    page = browser.new_context(viewport={"width": 1200, "height": 1200}, **context).new_page()
    token = server.headers["Authorization"].split()[1]
    page.goto(f"{server.base_url}{route.format(workspace=workspace)}/{name}?token={token}")
    wait_for_kernel(page)
    run_cell(page, 0)
    expect(page.locator(WIDGET)).to_be_visible(timeout=60_000)
    return page, name


def wait_for_kernel(page):
    page.wait_for_function(
        """() => window.jupyterapp?.shell.currentWidget?.sessionContext
            ?.session?.kernel?.status === "idle" """,
        timeout=90_000,
    )
    expect(page.locator("#jupyterlab-splash")).to_have_count(0, timeout=20_000)


def run_cell(page, index):
    page.evaluate("i => { jupyterapp.shell.currentWidget.content.activeCellIndex = i }", index)
    command(page, "notebook:run-cell")


def command(page, name, **arguments):
    page.evaluate("([name, a]) => { jupyterapp.commands.execute(name, a) }", [name, arguments])


def toast(page, text):
    return page.locator(".Toastify__toast").filter(has_text=text)


def set_theme(page, theme):
    command(page, "apputils:change-theme", theme=theme)
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme, timeout=20_000)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0, timeout=20_000)
