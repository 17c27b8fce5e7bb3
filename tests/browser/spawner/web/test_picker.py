"""The picker in Chromium."""

import pytest
from playwright.sync_api import expect

from hubslice_cli.local.nodes import node
from tests.support.browser import axe_violations, launch_chromium
from tests.support.hubs import (
    eventually,
    filler_pod,
    log_in,
    running_hub,
    screenshot,
    with_hubslice,
)

SLICE = "nvidia.com/mig-1g.10gb"
CATALOG = {
    "pools": {
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "cloud": {"labels": {"pool": "t4"}, "gpu": {"model": "T4", "replicas": 4}}
        | {"autoscale": {"max_nodes": 2}},
    },
    "templates": {
        "small": {"cpu": 1, "memory": "2Gi", "default": True, "description": "For <b> & more"},
        "custom": {
            "cpu": {"min": 1, "max": 16, "default": 2},
            "memory": {"min": "1Gi", "max": "16Gi"},
            "images": {"python": "python:3", "r": "r:4"},
        },
        "slice": {"pool": "a100", "cpu": 2, "memory": "8Gi", "gpu": {"mig": "1g.10gb"}},
        "shared": {"pool": "cloud", "cpu": 2, "memory": "8Gi", "gpu": 1},
        "train": {"pool": "a100", "cpu": 16, "gpu": {"mig": "3g.40gb"}, "on_request": True},
        "absent": {"pool": "a100", "gpu": {"mig": "7g.80gb"}},
        **{
            f"course-{n}": {"category": f"Term {n % 3 + 1}", "cpu": n % 4 + 1, "memory": "4Gi"}
            for n in range(33)
        },
    },
    "quotas": {"default": {"cpu": 8, "memory": "32Gi", "gpus": 1}},
}
OWN_PROFILE = {
    "display_name": "Legacy",
    "description": "See <a href='/hub/home'>the guide</a>",
    "profile_options": {
        "image": {
            "display_name": "Software",
            "choices": {"base": {"display_name": "Base", "kubespawner_override": {"image": "b"}}},
            "unlisted_choice": {
                "enabled": True,
                "display_name": "Custom image",
                "kubespawner_override": {"image": "{value}"},
            },
        }
    },
}


@pytest.fixture(scope="module")
def hub(plane, add_nodes, tmp_path_factory):
    slices = {SLICE: 3, "nvidia.com/mig-3g.40gb": 1}
    add_nodes(node("a100", cpu=64, memory="256Gi", labels={"pool": "a100"}, resources=slices))
    config = f"c.KubeSpawner.profile_list = [{OWN_PROFILE!r}]\n" + with_hubslice(CATALOG)
    with running_hub(plane, tmp_path_factory.mktemp("hub"), config) as hub:
        yield hub


@pytest.fixture(scope="module")
def visit(hub):
    with launch_chromium() as browser:

        def visit(user=None, path="/hub/spawn", **context):
            for former in browser.contexts:
                former.close()
            return log_in(browser, hub.url, user or hub.user(), hub.local.password, path, **context)

        yield visit


def card(page, slug):
    return page.locator(f".hs-card[data-slug={slug}]")


def status(page, slug):
    return card(page, slug).locator(".hs-status")


def press_start(page):
    page.get_by_role("button", name="Start", exact=True).click()


def notebook(hub, user):
    return eventually(lambda: hub.pod(user))["spec"]["containers"][0]


def test_counts_and_quota_change_without_a_reload(hub, visit):
    user = hub.user()
    page = visit(user)
    expect(status(page, "slice")).to_have_text("3 free")

    hub.run(user, "slice", "other")
    expect(status(page, "slice")).to_have_text("2 free")
    expect(page.locator(".hs-quota")).to_contain_text("1/7 of 1 GPU")
    hub.kube.post("/api/v1/namespaces/default/pods", filler_pod("batch", {SLICE: 2}))
    expect(status(page, "slice")).to_have_text("Full")

    card(page, "slice").click()
    expect(page.locator(".feedback-container")).to_have_attribute("data-chosen", "slice · Full")
    press_start(page)
    expect(page.locator(".spawn-error-msg")).to_contain_text("slice: Full. All are in use.")
    screenshot(page, "picker-refused")
    hub.kube.delete("/api/v1/namespaces/default/pods/batch", gracePeriodSeconds=0)
    expect(status(page, "slice")).to_have_text("2 free")


def test_the_chosen_size_is_judged_and_remembered(hub, visit):
    user = hub.user()
    page = visit(user)
    cores = card(page, "custom").get_by_label("Cores")
    cores.fill("12")
    expect(status(page, "custom")).to_have_text("Over your quota")
    cores.fill("3")
    expect(card(page, "custom").locator(".hs-size")).to_have_text("3 cores · 1 GiB")
    card(page, "custom").get_by_label("Image").select_option("r")
    press_start(page)
    page.wait_for_url("**/user/**")
    assert (notebook(hub, user)["image"], notebook(hub, user)["resources"]["limits"]["cpu"]) == (
        "r:4",
        "3",
    )

    hub.stop(user)
    page.goto(f"{hub.url}/hub/spawn")
    expect(card(page, "custom").get_by_role("radio")).to_be_checked()
    expect(cores).to_have_value("3")
    expect(card(page, "custom").get_by_label("Image")).to_have_value("r")


def test_a_link_preselects_a_template_and_starts_nothing(hub, visit):
    user = hub.user()
    page = visit(user, "/hub/hubslice/start/course-30")

    expect(card(page, "course-30").get_by_role("radio")).to_be_checked()
    expect(card(page, "course-30")).to_be_in_viewport()
    assert hub.pod(user) is None


def test_it_submits_without_javascript(hub, visit):
    user = hub.user()
    page = visit(user, java_script_enabled=False)
    card(page, "legacy").get_by_role("radio").check()
    card(page, "legacy").get_by_label("Software").select_option("unlisted-choice")
    card(page, "legacy").get_by_label("Custom image").fill("mine:1")
    press_start(page)

    assert notebook(hub, user)["image"] == "mine:1"


def test_it_filters_and_starts_by_keyboard(hub, visit):
    user = hub.user()
    page = visit(user)
    page.get_by_label("Filter templates").focus()
    page.keyboard.type("1g.10")
    expect(page.locator(".hs-card:visible")).to_have_count(1)
    for key in ("Enter", "Tab", "Space", "Tab", "Enter"):
        page.keyboard.press(key)

    assert SLICE in notebook(hub, user)["resources"]["limits"]


def test_catalog_text_stays_text_and_a_profiles_html_stays_html(visit):
    page = visit()
    expect(card(page, "small")).to_contain_text("For <b> & more")
    card(page, "legacy").get_by_role("link", name="the guide").click()
    page.wait_for_url("**/hub/home")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 360)])
def test_it_is_accessible_and_fits(visit, scheme, width):
    page = visit(color_scheme=scheme, viewport={"width": width, "height": 900})
    expect(page.locator("html")).to_have_attribute("data-bs-theme", scheme)
    expect(page.locator(".hs-card")).to_have_count(40)
    screenshot(page, f"picker-{scheme}-{width}")

    assert axe_violations(page, ".hs-picker") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_named_servers_start_can_be_cancelled_and_spares_the_default_one(hub, visit):
    user = hub.user()
    hub.run(user, "small")
    page = visit(user, f"/hub/spawn/{user}/second")
    card(page, "shared").click()
    press_start(page)
    expect(page.locator("#progress-message")).to_contain_text("Waiting for a node")
    screenshot(page, "starting")

    page.get_by_role("button", name="Cancel this start").click()

    page.wait_for_url("**/hub/home")
    assert hub.pod(user, "second") is None
    assert hub.quota(user)["cpu"] == (1, 8)
