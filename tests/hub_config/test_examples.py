import re
from pathlib import Path

import pytest

from hubslice_config import load_catalog

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CATALOGS = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(
        re.findall(r"```yaml\n(# hubslice.yaml\n.*?)```", page.read_text(), re.DOTALL)
    )
]


def test_the_example_catalog_is_sound():
    catalog = load_catalog(ROOT / "hub_config/examples/hubslice.yaml")
    assert [team.limits["gpu_hours"].amount for team in catalog.teams.values()] == [100] * 5


@pytest.mark.parametrize("text", CATALOGS)
def test_catalogs_in_the_docs_are_sound(tmp_path, text):
    (tmp_path / "hubslice.yaml").write_text(text)
    assert load_catalog(tmp_path / "hubslice.yaml").model_fields_set
