"""Synthetic users, clusters and catalogs of a given size."""

import random
from datetime import datetime

import sqlalchemy as sa
from jupyterhub import orm

from hubslice_cli.local.nodes import node

SLICES = {"1g.10gb": 14, "2g.20gb": 3, "3g.40gb": 2}
FIRST_ID, CREATED = 100, datetime(2020, 1, 1)


def catalog(templates):
    pools = {"cpu": {"labels": {"pool": "cpu"}}} | {
        "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}
    }
    sizes = list(SLICES)
    listed = {
        f"t{n}": {"description": f"Suits work of kind {n}.", "cpu": 1 + n // 4, "memory": "4Gi"}
        | ({"pool": "a100", "gpu": {"mig": sizes[n % 4]}} if n % 4 < 3 else {"pool": "cpu"})
        for n in range(templates)
    }
    quota = {"cpu": 8, "memory": "32Gi", "gpus": 1}
    return {"pools": pools, "templates": listed, "quotas": {"default": quota}}


def nth_node(number):
    gpu = number % 3 == 0
    resources = {f"nvidia.com/mig-{size}": count for size, count in SLICES.items()} if gpu else {}
    labels = {f"example.org/feature-{n}": "true" for n in range(30)}
    labels["pool"] = "a100" if gpu else "cpu"
    return node(f"node-{number}", cpu=64, memory="256Gi", labels=labels, resources=resources)


def nth_pod(number, nodes):
    """Some 7 kB of JSON, as real pods are."""
    rng = random.Random(number)
    on = rng.randrange(nodes)
    limits = {"cpu": f"{rng.randrange(1, 30)}00m", "memory": f"{rng.randrange(1, 64) * 128}Mi"}
    if on % 3 == 0 and rng.random() < 0.5:
        limits["nvidia.com/mig-1g.10gb"] = "1"
    env = [{"name": f"SETTING_{n}", "value": f"{rng.getrandbits(160):x}"} for n in range(45)]
    container = {"name": "main", "image": "batch:1", "env": env}
    container["resources"] = {"limits": limits, "requests": limits}
    metadata = {"name": f"pod-{number}", "namespace": "default", "labels": {"app": f"a{on}"}}
    return {"metadata": metadata, "spec": {"nodeName": f"node-{on}", "containers": [container]}}


def write_users(database, count, teams):
    """Straight into a hub's SQLite file: u0 and so on, dealt out to the groups team0 and so on."""
    with sa.create_engine(f"sqlite:///{database}", poolclass=sa.NullPool).begin() as db:
        role = db.scalar(sa.select(orm.Role.id).filter_by(name="user"))
        users = range(count)
        rows = {
            "users": [{"id": FIRST_ID + n, "name": f"u{n}", "created": CREATED} for n in users],
            "groups": [{"id": FIRST_ID + n, "name": f"team{n}"} for n in range(teams)],
            "user_group_map": [
                {"user_id": FIRST_ID + n, "group_id": FIRST_ID + n % teams} for n in users
            ],
            "user_role_map": [{"user_id": FIRST_ID + n, "role_id": role} for n in users],
        }
        for table, values in rows.items():
            db.execute(orm.Base.metadata.tables[table].insert(), values)
