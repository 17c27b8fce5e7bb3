import json
import random
import subprocess
import sys
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from hubslice_cli.planning.node_counts import Pods, fewest_nodes
from hubslice_cli.planning.presets import PRESETS
from hubslice_cli.planning.resources import Resources
from hubslice_config.quantities import GIB
from tests.support.paths import ROOT
from tests.support.planning import DOMINO, hubslice, sound

SLICES = "slices: {a100 80gb: {1G.10GB: 10, 1g.10gb: 7, 2g.20gb: 4, 3g.40gb: 3}}\n"
A100_NODES = "nodes: {a100: {cpu: 64, memory: 512Gi, gpus: 4, model: A100-80GB}}\n"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(workload, *options):
        (tmp_path / "workload.yaml").write_text(workload)
        return hubslice("plan", "workload.yaml", *options)

    return run


def figures(plan, workload):
    return json.loads(plan(workload, "--json").stdout)


def test_dells_sizing_for_domino(plan):
    sized = figures(plan, DOMINO)
    assert (sized["cpu"], sized["memory_gib"]) == (100, 320)
    assert (sized["gpu_hours_per_team_per_week"], sized["gpu_hours_per_job"]) == (100.8, 33.6)


def test_the_table_shows_its_working(plan):
    rows = {" ".join(line.split()) for line in plan(DOMINO).stdout.splitlines()}
    assert {
        "Workspaces at once 10 5 teams x 4 people x 50% active, rounded up",
        "CPU 100 cores 10 x 4 cores + 15 x 4 cores",
        "Memory 320 GiB 10 x 8 GiB + 15 x 16 GiB",
        "GPU hours a team a week 100.8 3 GPUs x 168 hours / 5 teams",
        "GPU hours a job 33.6 100.8 / 3 jobs a week",
    } <= rows


@pytest.mark.parametrize(("active", "workspaces"), [("0.35", 7), ("36 %", 8), ("0", 0)])
def test_part_of_a_person_takes_a_whole_workspace(plan, active, workspaces):
    assert figures(plan, DOMINO.replace("0.5", active))["workspaces"] == workspaces


@pytest.mark.parametrize(
    ("more", "nodes"),
    [
        ("overhead: {cpu: 0, memory: 0}", 7),  # 4 to a node
        ("", 9),  # the overhead takes the place of one
        ("oversubscribe: {cpu: 2}", 6),  # memory sets the count from here on
        ("oversubscribe: 10", 6),
    ],
)
def test_node_counts_allow_for_overhead_and_oversubscribe_only_cores(plan, more, nodes):
    sized = figures(plan, f"{DOMINO}nodes: {{m: {{cpu: 16, memory: 64Gi}}}}\n{more}")
    assert [(each["pool"], each["nodes"]) for each in sized["nodes"]] == [("cpu", nodes)]
    assert (sized["cpu"], sized["memory_gib"]) == (100, 320)


def test_shapes_are_alternatives_and_the_leanest_is_chosen(plan):
    shapes = """nodes:
      vast: {cpu: 512, memory: 2Ti}
      few-pods: {cpu: 512, memory: 2Ti, max_pods: 20}
      usual: {cpu: 32, memory: 128Gi}
      tiny: {cpu: 4, memory: 16Gi}
      pair: {cpu: 32, memory: 256Gi, gpus: 2}"""
    counts = {
        n["shape"]: (n["nodes"], n["chosen"]) for n in figures(plan, DOMINO + shapes)["nodes"]
    }

    assert counts == {
        "vast": (1, False),
        "few-pods": (3, False),
        "usual": (4, True),
        "pair": (2, True),
    }
    assert "too small for workspaces or services" in plan(DOMINO + shapes).stdout


def test_the_fewest_nodes_are_those_of_brute_force():
    rng = random.Random(1)
    for _ in range(150):
        room, most = Resources(rng.randint(8, 24), rng.randint(8, 24)), rng.randint(2, 9)
        a, b = (Resources(rng.randint(1, 8), rng.randint(1, 8)) for _ in range(2))
        mixes = [
            (i, j)
            for i, j in product(range(most + 1), repeat=2)
            if i + j <= most and min(room.less(a, i).less(b, j)) >= 0
        ]

        @cache
        def brute_force(m, n, mixes=tuple(mixes)):
            rests = {(max(0, m - i), max(0, n - j)) for i, j in mixes} - {(m, n)}
            return 1 + min(brute_force(*rest) for rest in rests) if m or n else 0

        for m, n in product((0, 1, 5, 11), repeat=2):
            assert fewest_nodes(room, most, Pods(m, a), Pods(n, b)) == brute_force(m, n)


def test_slices_come_to_cards_nodes_and_a_config(plan, tmp_path):
    sized = json.loads(plan(SLICES + A100_NODES, "--json", "--write-mig-config", "mig.yaml").stdout)
    (mig,) = sized["mig"]

    assert (mig["model"], mig["cards"], sized["nodes"][0]["nodes"]) == ("A100-80GB", 5, 2)
    for label in mig["node_labels"]:
        assert f"1 node: nvidia.com/mig.config={label}" in (tmp_path / "mig.yaml").read_text()


def test_the_catalog_has_the_sizes_and_each_teams_budget(plan, tmp_path):
    workload = DOMINO.replace("teams: 5", "teams: [a, b, c, d, 007]") + "oversubscribe: 2"
    plan(workload, "--write-catalog", "hubslice.yaml")
    catalog = sound((tmp_path / "hubslice.yaml").read_text())

    service = catalog.templates["service"]
    assert (service.cpu.guarantee, service.cpu.limit) == (2, 4)
    assert service.memory.guarantee == service.memory.limit == 16 * GIB
    assert catalog.templates["training"].groups == list(catalog.teams) == [*"abcd", "007"]
    for team in catalog.teams.values():
        assert (team.gpu_hours, team.per) == (Fraction("100.8"), "week")
        assert team.cpu_hours == Fraction((50 + 3 * 4) * 168, 5)


@pytest.mark.parametrize(
    "workload",
    [
        SLICES,
        SLICES + A100_NODES,
        DOMINO + SLICES + A100_NODES,
        "teams: 1\nservices: {per_team: 0, cpu: 250m, memory: 1.3Gi}\ntraining: {gpus: 1}",
    ],
)
def test_every_catalog_is_sound(plan, tmp_path, workload):
    assert plan(workload, "--write-catalog", "hubslice.yaml").exit_code == 0
    assert sound((tmp_path / "hubslice.yaml").read_text()).templates


def test_no_file_is_replaced_unasked(plan, tmp_path):
    (tmp_path / "mig.yaml").write_text("mine")
    options = ["--write-catalog", "new.yaml", "--write-mig-config", "mig.yaml"]
    refused = plan(SLICES, *options)

    assert (refused.exit_code, (tmp_path / "mig.yaml").read_text()) == (1, "mine")
    assert "--force" in refused.stderr
    assert not (tmp_path / "new.yaml").exists()
    assert plan(SLICES, *options, "--force").exit_code == 0
    assert "mig-configs" in (tmp_path / "mig.yaml").read_text()


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ("", "there is nothing to size"),
        (DOMINO.replace("teams: 5", ""), "teams: is required"),
        (DOMINO.replace("teams: 5", "teams: 0"), "line 2: teams: "),
        (DOMINO.replace("teams: 5", "teams: [a, A]"), "each once"),
        (DOMINO.replace("teams: 5", "teams: [a b]"), "'a b' is not a name"),
        (DOMINO.replace("people_per_team: 4", ""), "people_per_team: is required"),
        (DOMINO.replace("services", "service"), "line 5: service: unknown key"),
        (DOMINO.replace("0.5", "50"), "is more than everyone"),
        (DOMINO.replace("8Gi", "8"), "did you mean 8Gi?"),
        (DOMINO.replace("week: 3", "week: 0"), "must be above 0"),
        (DOMINO + "oversubscribe: {memory: 2}", "memory is never oversubscribed"),
        (DOMINO + "oversubscribe: 0.5", "must be from 1"),
        (DOMINO + "nodes: {m: {cpu: 4, memory: 64Gi}}", "too little for workspaces or services"),
        (DOMINO + "nodes: {m: {cpu: 1, memory: 2Gi}}", "next to nothing left"),
        ("slices: {T4: {1g.5gb: 1}}", "'T4' is not a card with MIG"),
        ("slices: {A30: {1g.5gb: 1}}", "slices.A30.1g.5gb: A30 is planned in the sizes 1g.6gb"),
        ("slices: {A30: {1g.6gb+me: 1}}", "A30 is planned in the sizes"),
        ("slices: {A30: {1g.6gb: 1000001}}", "is not from 0 to 1000000"),
    ],
)
def test_a_faulty_workload_is_refused_with_its_cause(plan, workload, message):
    result = plan(workload)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_the_manuals_workload_and_node_sizes_hold(plan):
    manual = (ROOT / "docs/planning.md").read_text()
    assert figures(plan, manual.split("```yaml")[1].split("```")[0])["cpu"] == 100
    for pool in PRESETS["mainstream"].node_pools:
        counts = [{p.name: p.nodes for p in each.node_pools} for each in PRESETS.values()]
        (row,) = [line for line in manual.splitlines() if line.startswith(f"| `{pool.name}` |")]
        assert [cell.strip() for cell in row.split("|")[4:8]] == [
            f"{pool.cores}, {pool.memory_gib}",
            *(str(count.get(pool.name, "")) for count in counts),
        ]


def test_the_commands_import_none_of_the_extras(tmp_path):
    (tmp_path / "w.yaml").write_text(DOMINO + SLICES)
    script = """
import sys
from hubslice_cli.main import app
for command in ("plan w.yaml --write-catalog c.yaml", "init --preset minimum"):
    app(command.split(), standalone_mode=False)
import hubslice_cli.hub_advice
from hubslice_cli.planning import advice_report, from_cluster, from_values
extras = {"aiohttp", "httpx", "jupyterhub", "kubernetes_asyncio", "msgspec", "sqlalchemy"}
sys.exit(sorted(extras & sys.modules.keys()) or None)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("more", "needs"),
    [
        (A100_NODES, {"cpu": "no gpus"}),
        ("nodes: {m: {cpu: 16, memory: 64Gi}}", {"training": "gpus"}),
        (
            SLICES + "nodes: {m: {cpu: 16, memory: 64Gi}, g: {cpu: 64, memory: 512Gi, gpus: 4}}",
            {"a100-80gb": "model: A100-80GB"},
        ),
        ("", {}),
    ],
)
def test_what_no_shape_can_host_is_not_left_out_in_silence(plan, more, needs):
    rows = [line for line in plan(DOMINO + more).stdout.splitlines() if "not counted" in line]
    assert {row.split()[0]: row.partition("shape with ")[2] for row in rows} == needs
    assert figures(plan, DOMINO + more)["pools_without_a_shape"] == list(needs)


def test_the_workload_is_never_replaced(plan):
    assert plan(DOMINO, "--write-catalog", "./workload.yaml", "--force").exit_code == 1
    assert Path("workload.yaml").read_text() == DOMINO


def test_no_file_is_written_if_another_has_no_folder(plan):
    result = plan(SLICES, "--write-catalog", "new.yaml", "--write-mig-config", "absent/mig.yaml")
    assert "there is no folder absent" in result.stderr
    assert not Path("new.yaml").exists()


def test_a_file_goes_to_standard_output_alone(plan):
    result = plan(DOMINO, "--write-catalog", "-")
    assert sound(result.stdout).teams["team-1"].gpu_hours == Fraction("100.8")
    assert "100 cores" in result.stderr
    assert not Path("-").exists()
