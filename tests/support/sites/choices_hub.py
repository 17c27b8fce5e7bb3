"""The hub of the tests of what the picker and the Waitlist page keep, and how they catch up."""

import json
from contextlib import contextmanager

import pytest

from hubslice_cli.local.nodes import node
from tests.support.browser import launch_chromium
from tests.support.faults.invariants import stamp_of
from tests.support.hubs import eventually, log_in, running_hub, with_hubslice

SLICE = "nvidia.com/mig-1g.10gb"
SIZES = {"cpu": {"min": 1, "max": 12}, "memory": {"min": "1Gi", "max": "16Gi"}}
IMAGES = {"images": {"python": "python:3", "r": "r:4"}}
CATALOG = {
    "time_zone": "UTC",
    "pools": {
        "cpu": {"labels": {"pool": "cpu"}},
        "mig": {"labels": {"pool": "mig"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
        "cloud": {
            "labels": {"pool": "cloud"},
            "gpu": {"model": "T4"},
            "autoscale": {"max_nodes": 1},
        },
    },
    "templates": {
        "large": {"pool": "cpu", "cpu": 8, "memory": "8Gi"},
        "small": {"pool": "cpu", "cpu": 1, "memory": "1Gi"},
        "custom": {"pool": "cpu", **SIZES, **IMAGES},
        "slice": {"display_name": "A100 slice", "pool": "mig", "gpu": {"mig": "1g.10gb"}}
        | SIZES
        | IMAGES,
        "cloud": {"pool": "cloud", "cpu": 1, "memory": "1Gi", "gpu": 1},
    },
    "quotas": {"default": {"cpu": 8}},
    "teams": {"speech": {}, "vision": {}},
    "waitlist": {"hold_minutes": 1},
}
CONFIG = """
c.JupyterHub.named_server_limit_per_user = 2
c.JupyterHub.init_spawners_timeout = 1
"""


@pytest.fixture(scope="module")
def catalog_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalog") / "hubslice.yaml"
    path.write_text(json.dumps(CATALOG))
    return path


@pytest.fixture(scope="module")
def shared_hub(plane, add_nodes, tmp_path_factory, catalog_file):
    add_nodes(
        node("cpu", cpu=64, memory="128Gi", labels={"pool": "cpu"}),
        node("mig", cpu=16, memory="64Gi", labels={"pool": "mig"}, resources={SLICE: 1}),
    )
    config = CONFIG + with_hubslice(str(catalog_file))
    with running_hub(plane, tmp_path_factory.mktemp("hub"), config) as hub:
        yield hub


@pytest.fixture
def hub(shared_hub):
    yield shared_hub
    for waiter in shared_hub.client.get("/hubslice/waitlist").json()["waitlist"]:
        shared_hub.client.post(f"/hubslice/users/{waiter['user']}/waitlist/leave")
    shared_hub.stop_all()
    eventually(lambda: not shared_hub.pods())


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as it:
        yield it


@pytest.fixture
def visit(hub, browser):
    def visit(user, path="/hub/spawn", **context):
        return log_in(browser, hub.url, user, hub.local.password, path, **context)

    yield visit
    for context in browser.contexts:
        context.close()


@contextmanager
def edited(hub, catalog_file, **sections):
    """With these sections of the catalog replaced."""

    def put(catalog):
        versions = hub.client.get("/hubslice/catalog/versions").json()["versions"]
        catalog_file.write_text(json.dumps(catalog))
        eventually(
            lambda: hub.client.get("/hubslice/catalog/versions").json()["versions"] != versions, 30
        )

    put(CATALOG | sections)
    try:
        yield
    finally:
        put(CATALOG)


def card(page, slug):
    return page.locator(f".hs-card[data-slug={slug}]")


def press_start(page):
    page.get_by_role("button", name="Start", exact=True).click()


def choose(page, slug, team="vision", cores="3", memory="2", image="r"):
    page.get_by_label("Team that pays").select_option(team)
    card(page, slug).get_by_label("Cores").fill(cores)
    card(page, slug).get_by_label("GiB").fill(memory)
    card(page, slug).get_by_label("Image").select_option(image)


def started_with(hub, user, server=""):
    """The team, cores, memory and image, as `choose` takes them."""
    pod = eventually(lambda: hub.pod(user, server), 30)
    (notebook,) = pod["spec"]["containers"]
    limits, stamp = notebook["resources"]["limits"], stamp_of(pod)
    memory = str(int(limits["memory"]) // 2**30)
    return stamp.get("team"), limits["cpu"], memory, notebook["image"].partition(":")[0]


def place(hub, user):
    return hub.client.get(f"/hubslice/users/{user}/waitlist").json()["place"]


def join(hub, user, template="slice", **body):
    return hub.client.post(f"/hubslice/users/{user}/waitlist", json={"template": template} | body)
