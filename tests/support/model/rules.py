"""The catalog of the model test, in ids that never change, and the edits that admins make to it."""

import copy
import json
import re
from dataclasses import dataclass, field
from fractions import Fraction

GPU = "nvidia.com/gpu"
TEAMS, POOLS = ("T0", "T1"), ("P0", "P1")
TEMPLATES = ("Small", "Wide", "Roaming", "Special", "Share")
NODES = {"a-1": 2, "a-2": 2, "b-1": 4}
REPLICAS = {"a-1": 1, "a-2": 1, "b-1": 2}
"""The labels of the nodes say so, and the catalog does not."""
TERM = {"start": "2100-01-01", "end": "2100-03-31"}
FIRST = {
    "time_zone": "UTC",
    "currency": "eur",
    "pools": {
        "P0": {"labels": {"pool": "a"}, "gpu": {"model": "T4"}, "rates": {"gpu": 2}},
        "P1": {"labels": {"pool": "b"}, "gpu": {"model": "T4"}, "rates": {"gpu": 6}},
    },
    "templates": {
        "Small": {"pool": "P0", "cpu": 1, "gpu": 1, "max_hours": 3},
        "Wide": {"pool": "P0", "cpu": 2, "gpu": 1},
        "Roaming": {"cpu": 3, "gpu": 1},
        "Special": {"pool": "P0", "cpu": 4, "gpu": 1, "on_request": True},
        "Share": {"pool": "P1", "cpu": 5, "gpu": 1},
    },
    "quotas": {
        "default": {"gpus": 2, "gpus_by_pool": {"P0": 1, "P1": 0.5}, "cost": 30, "per": TERM}
    },
    "teams": {
        "T0": {"group": "red", "leads": ["lea"], "gpus": 2, "gpu_hours": 40, "per": "week"},
        "T1": {"group": "blue", "gpus": 1, "gpu_hours": 6, "per": "day"},
    },
}
_CHANGES = [
    ("templates.Wide.gpu", [1, 2]),
    ("templates.Wide.gpu", [1, 2]),
    ("templates.Wide.groups", [None, ["red", "blue"]]),
    ("templates.Small.max_hours", [1, 3]),
    ("quotas.default.per", [TERM, "day", "week"]),
    ("quotas.default.cost", [15, 30, 90]),
    ("quotas.default.gpus_by_pool.P1", [0, 0.5, 1]),
    ("pools.P0.rates.gpu", [2, 4]),
    ("pools.P1.hours", [None, "06:00-14:00"]),
    ("currency", ["eur", "EUR", "Eur"]),
]


@dataclass
class Rules:
    entries: dict = field(default_factory=lambda: copy.deepcopy(FIRST))
    names: dict = field(default_factory=lambda: {it: it for it in (*TEAMS, *POOLS, *TEMPLATES)})
    formerly: dict = field(default_factory=dict)

    def as_typed(self):
        def name(found):
            return f'"{self.names.get(found[1], found[1])}"'

        typed = json.loads(re.sub(r'"(\w+)"', name, json.dumps(self.entries)))
        for one, former in self.formerly.items():
            section = typed["teams" if one in TEAMS else "pools"]
            section.get(self.names[one], {})["formerly"] = former
        return typed

    def __getitem__(self, section):
        return self.entries[section]

    def template_called(self, name):
        return next(it for it in TEMPLATES if self.names[it] == name)

    def team_of(self, groups):
        return next((it for it, team in self["teams"].items() if team["group"] in groups), None)

    def offers(self, template, groups):
        entry = self["templates"].get(template)
        return bool(entry) and bool(set(entry.get("groups") or groups or "-") & set(groups or "-"))

    def is_closed(self, pool, now):
        """A server may stay through the last two minutes before opening."""
        return "hours" in self["pools"][pool] and not 6 * 3600 - 120 <= now % 86400 < 14 * 3600

    def charge(self, template, node):
        """Its pool, its cards and its cost."""
        pool = POOLS[node.startswith("b")]
        cards = Fraction(self["templates"][template]["gpu"], REPLICAS[node])
        return pool, cards, cards * self["pools"][pool]["rates"]["gpu"]

    def edited(self, rng):
        new = copy.deepcopy(self)
        for _ in range(rng.choice([1, 1, 2])):
            rng.choice([new._rename, new._rename, new._change, new._change, new._remove])(rng)
            # A template's body is all that it is known by, so it keeps one or the other.
            if new["templates"] != self["templates"] or new.names != self.names:
                break
        return new

    def _rename(self, rng):
        kind = rng.choice([TEAMS, POOLS, TEMPLATES])
        one = rng.choice(list(self["templates"]) if kind is TEMPLATES else kind)
        former = self.names[one]
        name = rng.choice([one, f"{one}-b"] if kind is TEMPLATES else [*kind, "x", "y"])
        for other in kind:  # whoever has that name gets this one's
            self.names[other] = self.names[one] if self.names[other] == name else self.names[other]
        # A needless `formerly` stays in the file, where a later namesake must not trip over it.
        if kind is not TEMPLATES and one in self["teams"] | self["pools"] and rng.random() < 0.3:
            self.formerly[one] = former
        self.names[one] = name

    def _change(self, rng):
        path, values = rng.choice(_CHANGES)
        *keys, last = path.split(".")
        section = self.entries
        for key in keys:
            section = section.get(key, {})
        section.pop(last, None)
        section |= {} if (value := rng.choice(values)) is None else {last: value}

    def _remove(self, rng):
        """Or put back."""
        section, one = rng.choice(
            [("teams", "T0"), ("templates", "Wide"), ("templates", "Special")]
        )
        kept = self[section].keys() ^ {one}
        self.entries[section] = {
            key: self[section].get(key, copy.deepcopy(usual))
            for key, usual in FIRST[section].items()
            if key in kept
        }
