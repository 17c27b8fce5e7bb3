import itertools
from datetime import UTC, datetime

from hubslice_cli.local.nodes import node
from hubslice_cli.planning.advice import advise
from hubslice_cli.planning.advice_report import advice_json, advice_text
from hubslice_cli.planning.demand import uses_in
from hubslice_cli.planning.node_dumps import nodes_in
from hubslice_config import load_catalog
from hubslice_config.gpu_requests import gpu_request
from tests.support.planning import gpu_node

CATALOG = load_catalog(
    {
        "pools": {
            "cpu": {"labels": {"pool": "cpu"}},
            "a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}},
            "t4": {"labels": {"pool": "t4"}, "gpu": {"model": "T4"}},
            "cloud": {"labels": {"pool": "cloud"}, "autoscale": {"max_nodes": 4}},
        },
        "templates": {
            "cpu": {"pool": "cpu", "cpu": 4, "memory": "8Gi"},
            "t4": {"pool": "t4", "cpu": 1, "memory": "1Gi", "gpu": 1},
            **{
                size[:2]: {"pool": "a100", "cpu": 1, "memory": "1Gi", "gpu": {"mig": size}}
                for size in ("1g.10gb", "3g.40gb", "7g.80gb")
            },
        },
    }
)
_people = itertools.count()


def at(hour):
    return datetime.fromtimestamp(hour * 3600, UTC).isoformat()


def runs(count, name, start=0, end=4, account=None):
    template = CATALOG.templates[name]
    gpu = gpu_request(template, CATALOG.pool_of(template))
    row = {
        "template": name,
        "pool": template.pool,
        "cpu": float(template.cpu.limit),
        "memory": template.memory.limit,
        "gpus": float(gpu.cards) if gpu else 0,
        "started_at": at(start),
        "ended_at": end and at(end),
    }
    return [row | {"account": account or next(_people)} for _ in range(count)]


def refusals(count, name, hour=1, cause="full", account=None):
    refusal = {"template": name, "at": at(hour), "cause": cause}
    return [refusal | {"account": account or next(_people)} for _ in range(count)]


def advice(rows, refused=(), nodes=None):
    pools = advise(
        CATALOG, uses_in(CATALOG, rows, refused, 0, 24 * 3600), nodes and nodes_in(nodes)
    )
    assert all(pool.reason in advice_text(pools, []) for pool in pools)
    return {pool["pool"]: pool for pool in advice_json(pools, [])["pools"]}


def cpu_nodes(count):
    return [node(f"cpu-{i}", cpu=9, memory="64Gi", labels={"pool": "cpu"}) for i in range(count)]


def a100_node(offers, cards):
    return gpu_node("a100", f"gpu.count={cards}", offers, {"pool": "a100"})


def test_a_pool_that_turned_people_away_grows_and_an_unused_one_shrinks():
    pools = advice(runs(4, "cpu") + runs(1, "1g", end=None), refusals(3, "cpu"))

    verdicts = {name: pool["verdict"] for name, pool in pools.items()}
    assert verdicts == {"cpu": "grow", "a100": "keep", "t4": "shrink", "cloud": "keep"}
    assert (pools["cpu"]["ran"]["cpu"], pools["cpu"]["wanted"]["cpu"]) == (16, 28)
    assert "Make room for 12 cores and 24 GiB more" in pools["cpu"]["reason"]


def test_with_the_nodes_it_says_how_many():
    short = advice(runs(4, "cpu"), refusals(3, "cpu"), cpu_nodes(2))["cpu"]
    spare = advice(runs(3, "cpu") + runs(3, "cpu", 4, 8), [], cpu_nodes(6))["cpu"]
    just_so = advice(runs(4, "cpu"), [], cpu_nodes(2))["cpu"]

    assert (short["verdict"], short["nodes_needed"]) == ("grow", 4)
    assert (spare["verdict"], spare["nodes_needed"]) == ("shrink", 2)
    assert just_so["verdict"] == "keep"


def test_whole_cards_count_and_not_only_cores():
    nodes = [gpu_node(f"t4-{i}", "", "gpu=2", {"pool": "t4"}) for i in range(2)]
    assert "Add 1 node." in advice(runs(4, "t4"), refusals(1, "t4"), nodes)["t4"]["reason"]


def test_trying_again_is_one_wish_which_ends_when_they_get_in():
    tries = [each for hour in (1, 1.1, 1.5) for each in refusals(1, "cpu", hour, account="ann")]
    pool = advice(runs(2, "cpu", 0, 2) + runs(2, "cpu", 2, 4, account="ann"), tries)["cpu"]
    assert (pool["turned_away"], pool["wanted"]["cpu"]) == (1, 12)

    pool = advice(runs(1, "cpu", 0, 2) + runs(3, "cpu", 2, 4, account="ann"), tries)["cpu"]
    assert pool["wanted"]["cpu"] == 12


def test_a_start_that_was_only_observed_and_ran_at_once_counts_once():
    pool = advice(runs(1, "cpu", 1, account="ann"), refusals(1, "cpu", 1, account="ann"))["cpu"]
    assert (pool["verdict"], pool["wanted"]["cpu"]) == ("keep", 4)


def test_a_refusal_of_this_very_second_adds_to_the_runs_under_way():
    assert advice(runs(1, "cpu", end=None), refusals(1, "cpu", 24))["cpu"]["wanted"]["cpu"] == 8


def test_a_quota_or_a_template_that_is_gone_asks_for_no_nodes():
    refused = refusals(5, "cpu", cause="over_quota") + refusals(1, "gone")
    assert advice(runs(1, "cpu"), refused)["cpu"]["verdict"] == "keep"


def test_another_layout_of_the_same_cards_can_serve_everyone():
    nodes = [a100_node("mig-1g.10gb=7 mig-3g.40gb=2", cards=2)]
    pool = advice(runs(7, "1g") + runs(1, "3g"), refusals(4, "1g"), nodes)["a100"]

    assert pool["verdict"] == "repartition"
    assert pool["mig"]["better"]["layouts"] == [
        {"cards": 1, "slices": {"3g.40gb": 1, "1g.10gb": 4}},
        {"cards": 1, "slices": {"1g.10gb": 7}},
    ]
    assert pool["mig"]["better"]["node_labels"] == {"a100-1": 1}
    assert (pool["mig"]["present"]["gpu_hours"], pool["mig"]["better"]["gpu_hours"]) == (
        round((7 * 4 + 4) / 7 + 3 * 4 / 7, 3),
        round((7 * 4 + 4 * 4) / 7 + 3 * 4 / 7, 3),
    )


def test_where_the_cards_are_too_few_it_grows_and_still_finds_a_better_layout():
    rows = runs(1, "7g", 0, 1) + runs(2, "3g", 0, 20)
    nodes = [a100_node("mig-7g.80gb=1 mig-3g.40gb=2", cards=2)]
    pool = advice(rows, refusals(2, "3g"), nodes)["a100"]

    assert (pool["verdict"], pool["nodes_needed"], pool["mig"]["wanted"]["cards"]) == ("grow", 2, 3)
    assert pool["mig"]["better"]["layouts"] == [{"cards": 2, "slices": {"3g.40gb": 2}}]


def test_a_size_that_no_node_offers_is_laid_out_without_the_nodes_too():
    pool = advice(runs(2, "1g"), refusals(1, "3g", cause="never_fits"))["a100"]
    assert pool["mig"]["better"]["layouts"] == [
        {"cards": 1, "slices": {"3g.40gb": 1, "1g.10gb": 2}}
    ]


def test_a_layout_that_served_everyone_is_left_alone():
    pool = advice(runs(3, "1g"), [], [a100_node("mig-1g.10gb=7", cards=1)])["a100"]
    assert (pool["verdict"], pool["mig"]["better"]) == ("keep", None)
