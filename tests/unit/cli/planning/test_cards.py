import itertools
import random
from collections import Counter
from functools import cache

import pytest
import yaml

from hubslice_cli.planning.cards import fewest_cards
from hubslice_cli.planning.mig_config import mig_config_text, node_configs
from hubslice_config.gpu_facts import MODELS, find_model

every_model = pytest.mark.parametrize(
    "model", [model for model in MODELS if model.profiles], ids=lambda model: model.name
)


def placements(model):
    return tuple((profile.starts, profile.span) for profile in model.profiles.values())


@cache
def one_card(rules):
    """Every mix that one card can hold, by trying each set of placements."""
    spots = [
        (size, set(range(start, start + span)))
        for size, (starts, span) in enumerate(rules)
        for start in starts
    ]
    found = [(set(), (0,) * len(rules))]
    for size, cells in spots:
        found += [
            (taken | cells, tuple(n + (i == size) for i, n in enumerate(mix)))
            for taken, mix in found
            if not taken & cells
        ]
    return {mix for _, mix in found}


@cache
def brute_force(rules, wanted):
    if not any(wanted):
        return 0
    rests = {
        tuple(max(0, n - m) for n, m in zip(wanted, mix, strict=True)) for mix in one_card(rules)
    }
    return 1 + min(brute_force(rules, rest) for rest in rests - {wanted})


def mix_of(model, counts):
    return tuple(counts.get(name, 0) for name in model.profiles)


@every_model
def test_the_fewest_cards_are_those_of_brute_force(model):
    most = (8, 4, 3, 2, 2, 1) if len(model.profiles) == 6 else (9, 6, 3)
    every_mix = list(itertools.product(*(range(n + 1) for n in most)))
    # Cards with the same placements differ only in names, so one of them gets every mix.
    first = next(other for other in MODELS if placements(other) == placements(model))
    for mix in every_mix if model is first else every_mix[::17]:
        wanted = Counter(dict(zip(model.profiles, mix, strict=True)))
        layouts = fewest_cards(model, wanted)

        assert layouts.total() == brute_force(placements(model), mix), wanted
        assert Counter(size for card in layouts.elements() for size in card.slices) == wanted
        assert all(
            mix_of(model, layout.counts) in one_card(placements(model)) for layout in layouts
        )


@pytest.mark.parametrize(
    ("wanted", "cards"),
    [
        ({"3g.40gb": 2, "1g.10gb": 1}, 2),  # seven compute slices, but no memory is left
        ({"4g.40gb": 2}, 2),
        ({"4g.40gb": 1, "3g.40gb": 1}, 1),
        ({"2g.20gb": 4}, 2),
        ({"2g.20gb": 3, "1g.20gb": 1}, 1),
        ({"3g.40gb": 2, "1g.10gb": 8}, 2),  # two 3g on one card would take three
        ({"1g.10gb": 1_000_000}, 142_858),
    ],
)
def test_placement_counts_and_not_only_the_sum(wanted, cards):
    assert fewest_cards(find_model("A100-80GB"), wanted).total() == cards


def created(model, order, choose):
    """Whether each slice finds a place, when the driver chooses it."""
    taken = set()
    for profile in map(model.profiles.get, order):
        spots = [set(range(start, start + profile.span)) for start in profile.starts]
        if not (free := [cells for cells in spots if not cells & taken]):
            return False
        taken |= choose(free, key=min)
    return True


@every_model
@pytest.mark.parametrize("choose", [min, max], ids=["first-free", "last-free"])
def test_the_manager_finds_an_order_for_every_layout(model, choose):
    """It names no placements. It tries each order of creation, until the driver takes one."""
    for mix in one_card(placements(model)):
        slices = [name for name, n in zip(model.profiles, mix, strict=True) for _ in range(n)]
        assert any(
            created(model, order, choose) for order in set(itertools.permutations(slices))
        ), mix


@every_model
@pytest.mark.parametrize("cards_a_node", [1, 3, 8])
def test_the_config_names_every_card_once_and_gives_the_slices(model, cards_a_node):
    rng = random.Random(cards_a_node)
    wanted = Counter(rng.choices(list(model.profiles), k=100))
    layouts = fewest_cards(model, wanted)
    configs = node_configs("pool", layouts, cards_a_node)
    config_map = yaml.safe_load(mig_config_text(configs))
    spec = yaml.safe_load(config_map["data"]["config.yaml"])

    assert spec["version"] == "v1"
    assert spec["mig-configs"].pop("all-disabled")[0]["mig-enabled"] is False
    assert sum(config.nodes for config in configs) == -(-layouts.total() // cards_a_node)
    made = Counter()
    for config in configs:
        named = []
        for entry in spec["mig-configs"][config.name]:
            assert entry.keys() == {"devices", "mig-enabled", "mig-devices"}
            assert entry["mig-enabled"] is bool(entry["mig-devices"])
            devices = range(cards_a_node) if entry["devices"] == "all" else entry["devices"]
            named += devices
            for name, count in entry["mig-devices"].items():
                made[name] += count * len(devices) * config.nodes
        assert sorted(named) == list(range(cards_a_node))
    assert made == wanted
