import sys

import pytest
from traitlets.config import Config

from hubslice_config import CatalogError
from hubslice_spawner import HubSliceSpawner
from tests.support.chart import hub_config, mount_catalog, overlay

INLINE = {"custom": {"hubslice": {"templates": {"inline": {"cpu": 1}}}}}
URLS = {
    "sqlite-pvc": "sqlite:///jupyterhub.sqlite",
    "sqlite-memory": "sqlite://",
    "mysql": "mysql+pymysql://hub@db/hub",
    "postgres": overlay("postgresql")["hub"]["db"]["url"],
    "other": "sqlite:////tmp/hub.sqlite",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "z2jh", None)  # and so removed afterwards

    def run(*layers, database="sqlite-pvc", url=None):
        c = Config({"JupyterHub": {"db_url": url or URLS[database]}})
        c.JupyterHub.spawner_class = "kubespawner.KubeSpawner"
        c.JupyterHub.services = [{"name": "culler"}]
        exec(hub_config(tmp_path, {"hub": {"db": {"type": database}}}, *layers), {"c": c})
        return c

    return run


def templates(c):
    return list(c.HubSliceSpawner.hubslice.catalog.templates)


def test_the_mounted_catalog_is_used_and_the_charts_services_stay(run, tmp_path):
    mount_catalog(tmp_path, "templates: {mounted: {cpu: 1}}")
    c = run()
    assert templates(c) == ["mounted"]
    assert c.JupyterHub.spawner_class is HubSliceSpawner
    assert [service["name"] for service in c.JupyterHub.services] == ["culler", "hubslice"]


def test_a_catalog_in_the_values_serves_too_even_an_empty_one(run):
    assert templates(run(INLINE)) == ["inline"]
    assert templates(run({"custom": {"hubslice": {}}})) == []


def test_two_catalogs_are_refused(run, tmp_path):
    mount_catalog(tmp_path, "templates: {mounted: {cpu: 1}}")
    with pytest.raises(SystemExit, match="two catalogs"):
        run(INLINE)


def test_a_missing_config_map_is_named(run):
    with pytest.raises(CatalogError, match=r"(?s)/etc/hubslice/hubslice\.yaml.*No such file"):
        run()


@pytest.mark.parametrize("database", ["sqlite-memory", "mysql", "other"])
def test_a_database_that_cannot_keep_our_data_needs_the_own_volume(run, database):
    with pytest.raises(SystemExit, match=rf"hub\.db\.type {database}.*own-volume"):
        run(INLINE, database=database)
    assert templates(run(INLINE, overlay("own-volume"), database=database)) == ["inline"]


@pytest.mark.parametrize("database", ["postgres", "other"])
def test_postgresql_needs_no_volume(run, database):
    assert templates(run(INLINE, database=database, url=URLS["postgres"])) == ["inline"]
