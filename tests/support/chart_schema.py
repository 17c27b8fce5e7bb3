"""What the Zero to JupyterHub chart accepts as values."""

import pytest

from tests.support.chart import read
from tests.support.public_data import CHART_SCHEMA

TEXT, FLAG, NUMBER = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
MAP, TEXTS = {"type": "object"}, {"type": "object", "additionalProperties": TEXT}
MAPS = {"type": "array", "items": MAP}


def only(**keys):
    return {"type": "object", "properties": keys, "additionalProperties": False}


IMAGE = only(name=TEXT, tag=TEXT)
SIZE = only(guarantee={"type": ["number", "string"]})
# The keys that our values may set. Add one only after finding it in the chart's reference.
KNOWN_KEYS = only(
    cull=only(timeout=NUMBER),
    hub=only(
        config=MAP,
        db=only(type={"enum": ["sqlite-pvc", "postgres"]}, url=TEXT),
        extraConfig=TEXTS,
        extraVolumeMounts=MAPS,
        extraVolumes=MAPS,
        image=IMAGE,
        resources=MAP,
    ),
    prePuller=only(extraTolerations=MAPS),
    proxy=only(chp=only(resources=MAP), service=only(type=TEXT)),
    singleuser=only(
        cloudMetadata=only(blockWithIptables=FLAG),
        cpu=SIZE,
        extraAnnotations=TEXTS,
        extraEnv=TEXTS,
        extraTolerations=MAPS,
        image=IMAGE,
        memory=SIZE,
        startTimeout=NUMBER,
    ),
)


def without_required(schema):
    """The chart's own defaults supply what its schema requires."""
    if not isinstance(schema, dict):
        return schema
    kept = {k: v for k, v in schema.items() if not (k == "required" and isinstance(v, list))}
    return {key: without_required(value) for key, value in kept.items()}


def chart_schemas():
    """Our own list of keys always, and the chart's whole schema where it is at hand."""
    schemas = [pytest.param(KNOWN_KEYS, id="known keys")]
    if CHART_SCHEMA.exists():
        schemas.append(pytest.param(without_required(read(CHART_SCHEMA)), id="whole schema"))
    return schemas
