import pytest

from hubslice_cli.demo.editable import EditableCatalog
from hubslice_config import CatalogError, check_catalog


def test_the_demos_catalog_is_a_copy_whose_edits_count_and_last(tmp_path):
    catalog = EditableCatalog(tmp_path, None)
    assert catalog.path == tmp_path / "catalog.yaml"
    assert check_catalog(catalog.path.read_bytes()).warnings == []
    assert catalog.max_autoscaled_nodes() == 2
    catalog.path.write_text(catalog.path.read_text().replace("max_nodes: 2", "max_nodes: 5"))
    assert catalog.max_autoscaled_nodes() == 5
    assert EditableCatalog(tmp_path, None).max_autoscaled_nodes() == 5
    catalog.path.write_text("pools: [")
    assert catalog.max_autoscaled_nodes() == 5


def test_a_bad_catalog_is_left_to_a_hub_that_has_run_before(tmp_path):
    (given := tmp_path / "mine.yaml").write_text("pools: [")
    with pytest.raises(CatalogError):
        EditableCatalog(tmp_path, given)
    (tmp_path / "hub").mkdir()
    (tmp_path / "hub/hubslice.sqlite").touch()
    assert EditableCatalog(tmp_path, given).path == given
