import json

import jsonschema
import pytest

from hubslice_config import load_catalog
from tests.support.paths import ROOT

SCHEMA = json.loads((ROOT / "hub_config/hubslice.schema.json").read_text())


@pytest.mark.parametrize(("bare", "count", "mig"), [("1g.10gb", 1, "1g.10gb"), (2, 2, None)])
def test_a_bare_gpu_is_a_slice_or_a_count(bare, count, mig):
    pool = {"gpu": {"model": "A100-80GB", "mig": "mixed"}}
    catalog = {"pools": {"a100": pool}, "templates": {"one": {"pool": "a100", "gpu": bare}}}
    gpu = load_catalog(catalog).templates["one"].gpu

    assert (gpu.count, gpu.mig) == (count, mig)
    jsonschema.validate(catalog, SCHEMA)
