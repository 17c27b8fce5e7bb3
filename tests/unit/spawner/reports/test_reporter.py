"""Reports against the ledger, on an injected clock, in SQLite and PostgreSQL."""

import asyncio
import csv
import io
import random
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import count, pairwise
from zoneinfo import ZoneInfo

import msgspec
import pytest
import sqlalchemy as sa

from hubslice_cli.report_table import as_table
from hubslice_config import load_catalog
from hubslice_config.charges import as_decimal
from hubslice_spawner.policy.idle import Span
from hubslice_spawner.reports.report import Cause, Question
from hubslice_spawner.store import bulk, history, sums, tables
from hubslice_spawner.store.journal import Intervention
from hubslice_spawner.store.ledger import Ending, ledger_row
from hubslice_spawner.web.reports.charts import charts_of
from hubslice_spawner.web.reports.spreadsheet import as_csv
from hubslice_spawner.workloads.usage import Reading
from tests.support.ledgers import add_rows, catch_up, reporter_of, row
from tests.support.simulation import HOUR, Simulation, epoch

CATALOG = {
    "time_zone": "Europe/Berlin",
    "currency": "EUR",
    "rates": {"cpu": "0.10", "gpu": "7"},
    "pools": {"a100": {"labels": {"pool": "a100"}, "gpu": {"model": "A100-80GB", "mig": "mixed"}}},
    "templates": {
        "cpu": {"cpu": 2, "memory": "4Gi"},
        "three": {"pool": "a100", "cpu": 1, "gpu": {"mig": "3g.40gb"}},
    },
    "teams": {"a": {"cost_center": "C1"}, "b": {}},
}
DAY = 24 * HOUR
MONDAY = date(2100, 1, 4)
FIELDS = {by: by for by in ("team", "cost_center", "template", "pool", "kind")} | {
    "person": "account"
}
# Clocks that change by an hour, by half an hour and at midnight, and an offset of 5:45.
ZONES = ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"]


class Reporting(Simulation):
    async def boot(self):
        await super().boot()
        self.reporter = reporter_of(self)

    async def restart(self):
        await self.crash()
        await self.boot()

    async def report(self, by="team", since=MONDAY, days=7, teams=None):
        return await self.reporter.report(Question(since, since + timedelta(days), by, teams))

    async def move_to(self, zone):
        self.catalog = load_catalog(CATALOG | {"time_zone": zone})
        await self.parts.use(self.catalog)

    async def sum_days(self, days):
        self.reporter.behind = True
        for _ in range(days):
            await self.reporter.reconcile()

    def reads(self, user, seconds, cpu=None, memory=None, gpu=None):
        (run,) = [run for run in self.parts.ledger.runs.values() if run.user_name == user]
        for listener in self.parts.usage.listeners:
            listener(run, Reading(self.now, seconds, cpu, memory, gpu, None))

    async def count(self, table):
        query = sa.select(sa.func.count()).select_from(table)
        return await self.database.transact(lambda db: db.scalar(query))


@pytest.fixture(autouse=True)
def _short_blocks(monkeypatch):
    monkeypatch.setattr(history, "BLOCK_ROWS", 16)


@pytest.fixture
async def hub(database_url):
    async with Reporting(CATALOG, database_url) as hub:
        hub.people.groups = {"ann": ["a"], "bob": ["b"]}
        yield hub


def midnight(day, zone):
    return int(datetime.combine(day, time(), ZoneInfo(zone)).timestamp())


def random_row(rng, zone):
    def moment():
        edge = midnight(date(2099, 3, 20) + timedelta(rng.randrange(230)), zone)
        return edge + rng.choice([0, 0, 1, -1, HOUR, rng.randrange(DAY)])

    start = moment()
    end = rng.choice([start, start + rng.randrange(3 * DAY), max(start, moment())])
    return row(
        f"u{rng.randrange(6)}",
        start,
        end,
        team=rng.choice(["a", "b", None]),
        cost_center=rng.choice(["C1", 'Ω "2"', None]),
        template=rng.choice(["cpu", "three", ""]),
        kind=rng.choice(["notebook", "job"]),
        pool=rng.choice(["a100", None]),
        cpu=rng.choice(["0.000000", "0.125000", "3.001000"]),
        gpus=rng.choice(["0", "1/7", "3/7", "1/48", "1/53", "8"]),
        # The last is too large for a sum in 64 bits.
        rate=rng.choice(["0.000000", "0.000001", "0.417143", "98765432109.876543"]),
        currency=rng.choice(["EUR", "IDR"]),
    )


def worked_out(rows, start, end, currencies):
    """Row by row, in fractions."""
    spans = [(r, max(r["started_at"], start), min(r["ended_at"], end)) for r in rows]
    spans = [(r, first, last) for r, first, last in spans if first < last]

    def total(amount):
        return sum(Fraction(amount(r)) * (last - first) for r, first, last in spans) / Fraction(
            HOUR
        )

    def peak(amount):
        changes = defaultdict(Fraction)
        for r, first, last in spans:
            changes[first] += Fraction(amount(r))
            changes[last] -= Fraction(amount(r))
        level = highest = 0
        for moment in sorted(changes):
            level += changes[moment]
            highest = max(highest, level)
        return pytest.approx(highest, abs=0.000051)

    amounts = (lambda r: 1, lambda r: r["cpu"], lambda r: r["gpus"])
    cost = {
        each: Decimal(as_decimal(total(lambda r, each=each: r["currency"] == each and r["rate"])))
        for each in currencies
    }
    return [float(total(amount)) for amount in amounts], cost, [peak(amount) for amount in amounts]


def figures(line):
    peaks = [line.peak_servers, line.peak_cpu, line.peak_gpus]
    return [line.hours, line.cpu_hours, line.gpu_hours], line.cost, peaks


def check(report, rows, zone, teams=None):
    seen = [r for r in rows if teams is None or r["team"] in teams]
    start, end = midnight(report.since, zone), midnight(report.before, zone)
    within = [r for r in seen if max(r["started_at"], start) < min(r["ended_at"], end)]
    currencies = {r["currency"] for r in within}
    assert figures(report.total) == worked_out(within, start, end, currencies)
    groups = defaultdict(list)
    for r in within:
        groups[r[FIELDS[report.by]] or None].append(r)
    assert {line.account or line.name: figures(line) for line in report.rows} == {
        key: worked_out(group, start, end, currencies) for key, group in groups.items()
    }
    days = [date.fromisoformat(line.name) for line in report.series] + [report.before]
    assert days[0] == report.since
    assert [figures(line) for line in report.series] == [
        worked_out(within, midnight(first, zone), midnight(after, zone), currencies)
        for first, after in pairwise(days)
    ]


@pytest.mark.parametrize("seed", range(3))
async def test_every_figure_equals_the_ledgers_through_restarts_and_changes_of_zone(hub, seed):
    rng, rows, zone = random.Random(seed), [], ZONES[0]
    changes_of_clocks = [date(2099, 3, 28), date(2099, 4, 3), date(2099, 9, 5), date(2099, 10, 3)]
    for turn in range(12):
        if rng.random() < 0.5:
            await hub.move_to(zone := rng.choice(ZONES))
        if turn == 0 or rng.random() < 0.5:
            rows += (more := [random_row(rng, zone) for _ in range(rng.randrange(1, 40))])
            await add_rows(hub.database, more)
        if rng.random() < 0.4:
            await hub.restart()
        await hub.sum_days(rng.choice([0, 5, 20, 80]))

        by, teams = list(FIELDS)[turn % 6], rng.choice([None, None, None, {"a"}, {"a", "b"}])
        since = rng.choice(changes_of_clocks) - timedelta(rng.randrange(9))
        report = await hub.report(by, since, rng.choice([1, 5, 30, 200, 400]), teams)
        check(report, rows, zone, teams)


@pytest.mark.parametrize("seed", range(2))
async def test_runs_count_once_as_they_start_end_and_end_unseen_over_many_days(hub, seed):
    rng, running = random.Random(seed), set()
    for turn in range(40):
        user = rng.choice(["ann", "bob", "cy", "di"])
        if user not in running:
            await hub.start(user, rng.choice(["cpu", "three"]))
        elif rng.random() < 0.7:
            hub.delete(user)
        else:  # the past is summed before the hub finds out when this one ended
            await hub.crash()
            hub.delete(user)
            hub.now += 2 * DAY
            await hub.boot()
            await catch_up(hub.reporter)
        running ^= {user}
        await hub.tick()
        await hub.tick(rng.choice([HOUR, DAY, 3 * DAY]))
        await hub.sum_days(rng.randrange(5))

        runs = hub.parts.ledger.runs.values()
        rows = await hub.rows() + [ledger_row(run, Ending(hub.now, "")) for run in runs]
        check(await hub.report(list(FIELDS)[turn % 6], days=120), rows, ZONES[0])


async def test_each_teams_saved_sums_equal_its_rows_where_people_work_for_several(hub):
    rng = random.Random(0)
    rows = [random_row(rng, ZONES[0]) for _ in range(80)]
    await add_rows(hub.database, rows)
    await catch_up(hub.reporter)
    for by in FIELDS:
        for teams in (None, {"a"}, {"b"}):
            check(await hub.report(by, date(2099, 3, 1), 400, teams), rows, ZONES[0], teams)


async def test_summed_days_are_not_read_again_even_when_a_long_run_ends(hub):
    await add_rows(hub.database, [row("eve", hub.now - 200 * DAY, hub.now - DAY, team="b")])
    await hub.start("ann", "cpu")
    await hub.tick()
    await hub.tick(3 * DAY)
    await catch_up(hub.reporter)
    hub.delete("ann")
    await hub.tick()
    rename = tables.ledger.update().filter_by(user_name="eve").values(template="edited")
    await hub.database.transact(lambda db: db.execute(rename))
    await hub.restart()

    async def hours(teams=None):
        report = await hub.report("template", date(2099, 1, 1), 400, teams)
        return {line.name: line.hours for line in report.rows}

    assert await hours() == {"cpu": 202 * 24}
    assert await hours({"b"}) == {"cpu": 199 * 24}
    for table in (tables.sums, tables.sums_progress, tables.blocks):  # as the manual says
        await hub.database.transact(lambda db, table=table: db.execute(table.delete()))
    await hub.restart()
    assert await hours() == {"cpu": 3 * 24, "edited": 199 * 24}


@pytest.mark.parametrize("went_through", [False, True])
async def test_a_failure_at_any_step_loses_and_repeats_nothing(hub, monkeypatch, went_through):
    """Each round fails one transaction later than the last, until one gets through them all."""
    monkeypatch.setattr(bulk, "_TRANSACTION_SECONDS", 0)
    monkeypatch.setattr(sums, "_SHARDS", 2)
    monkeypatch.setattr(sums, "_PERIOD_DAYS", (1, 2))
    transact, rows = hub.database.transact, []

    async def failing(work):
        if next(steps_left) != 0:
            return await transact(work)
        if went_through:
            await transact(work)
        raise ConnectionError

    async def check_people(zone):
        report = await hub.report("person", MONDAY - timedelta(3))
        report.rows = [line for line in report.rows if line.hours]
        check(report, rows, zone)

    await hub.start("ann", "cpu")
    for step in count():
        rows.append(row(f"u{step % 3}", hub.now - 40 * HOUR, hub.now - step, currency="EUR"))
        await add_rows(hub.database, rows[-1:])
        hub.reads("ann", HOUR, cpu=1)
        await hub.move_to(ZONES[1])
        steps_left = count(step, -1)
        with monkeypatch.context() as patch, suppress(ConnectionError):
            patch.setattr(hub.database, "transact", failing)
            hub.reporter.behind = True
            for _ in range(4):
                await hub.reporter.reconcile()
        assert (await hub.report(since=MONDAY - timedelta(3))).total.measured_hours == step + 1
        await hub.restart()
        for zone in (ZONES[1], ZONES[0]):
            await hub.move_to(zone)
            await check_people(zone)
        await catch_up(hub.reporter)
        await check_people(ZONES[0])
        if next(steps_left) >= 0:
            break
    assert step > 40


async def test_days_on_which_the_clocks_change_have_23_and_25_hours(hub):
    await add_rows(hub.database, [row("ann", epoch("2099-01-01T00:00Z"), hub.now)])
    for day, hours in ((date(2099, 3, 28), [24, 23, 24]), (date(2099, 10, 24), [24, 25, 24])):
        assert [line.hours for line in (await hub.report(since=day, days=3)).series] == hours


@pytest.mark.parametrize(
    ("days", "step", "second"),
    [
        (93, "day", "2099-01-08"),
        (365, "week", "2099-01-12"),
        (800, "month", "2099-02-01"),
        (300_000, "year", "2100-01-01"),
    ],
)
def test_steps_follow_the_calendar(days, step, second):
    question = Question(date(2099, 1, 7), date(2099, 1, 7) + timedelta(days), "team")
    edges = question.edges()
    assert (question.step, str(edges[1]), edges[-1]) == (step, second, question.before)


async def test_the_longest_period_holds_everything(hub):
    await add_rows(hub.database, [row("ann", hub.now - 2 * HOUR, hub.now)])
    report = await hub.reporter.report(Question(date(2000, 1, 1), date(3000, 1, 2), "pool"))
    assert (report.total.hours, report.total.peak_servers) == (2, 1)


async def test_an_empty_ledger_gives_zeros_and_no_utilisation(hub):
    report = await hub.report("person")
    assert (report.rows, report.causes, len(report.series)) == ([], [], 7)
    assert (report.total.hours, report.total.cost, report.total.cpu_utilisation) == (0, {}, None)


async def test_a_run_counts_up_to_now_and_once_even_as_it_ends(hub):
    await hub.start("ann", "three")
    await hub.start("bob", "cpu", bind=False)
    await hub.tick(7 * HOUR)
    (line,) = (await hub.report("cost_center")).rows
    assert (line.name, line.hours, line.gpu_hours, line.cost) == (
        "C1",
        7,
        3,
        {"EUR": Decimal("21.7")},
    )
    await hub.tick(HOUR)
    assert (await hub.report()).total.hours == 8

    hub.delete("ann")
    before, _, after = await asyncio.gather(hub.report(), hub.tick(), hub.report())
    await hub.tick(HOUR)
    assert len(await hub.rows()) == 1
    assert [each.total.hours for each in (before, after, await hub.report())] == [8, 8, 8]


async def test_a_person_is_their_account_under_their_latest_name(hub):
    span = (hub.now - HOUR, hub.now)
    names = [("ann", "1:x"), ("anne", "1:x"), ("ann", "2:y")]
    await add_rows(hub.database, [row(name, *span, account=account) for name, account in names])
    rows = (await hub.report("person")).rows
    assert [(r.name, r.account, r.hours) for r in rows] == [("anne", "1:x", 2), ("ann", "2:y", 1)]


async def test_utilisation_counts_only_what_was_measured_and_changes_no_charge(hub):
    for user, template in (("ann", "three"), ("bob", "cpu"), ("eve", "cpu")):
        await hub.start(user, template)
    await hub.tick(4 * HOUR)
    unmeasured = await hub.report("person")
    hub.reads("ann", HOUR, cpu=1, gpu=0.9)
    hub.reads("ann", 2 * HOUR, cpu=0.25, gpu=None)
    hub.reads("bob", HOUR, cpu=0, memory=2**30)
    hub.reads("eve", HOUR)

    report = await hub.report("person")
    assert [
        (r.name, r.measured_hours, r.cpu_utilisation, r.memory_utilisation, r.gpu_utilisation)
        for r in [*report.rows, report.total]
    ] == [
        ("ann", 3, 0.5, None, 0.9),
        ("bob", 1, 0, 0.25, None),
        ("eve", 0, None, None, None),
        (None, 4, 0.3, 0.25, 0.9),
    ]
    assert [figures(r) for r in report.rows] == [figures(r) for r in unmeasured.rows]
    assert (await hub.report(teams=frozenset("b"))).total.cpu_utilisation == 0
    gpu = next(chart for chart in charts_of(report) if chart.title == "GPU utilisation")
    assert [bar.height for bar in gpu.bars[:2]] == [90, None]


async def test_simulated_utilisation_says_so(hub):
    await hub.start("ann", "three")
    await hub.tick(HOUR)
    (run,) = hub.parts.ledger.runs.values()
    hub.parts.usage.record(run, [Span(60, cpu=1, gpu=0.5)], hub.now, simulated=True)
    report = await hub.report()
    assert (report.total.gpu_utilisation, report.rows[0].gpu_simulated) == (0.5, True)
    assert "Simulated GPU utilisation" in [chart.title for chart in charts_of(report)]
    assert "simulated" in as_table(msgspec.to_builtins(report))


async def test_utilisation_keeps_its_days_over_restarts(hub):
    await hub.start("bob", "cpu")
    for day in range(5):
        for _ in range(2):
            hub.reads("bob", HOUR, cpu=day / 2)
            await hub.reporter.reconcile()
            await hub.tick(60)
            await hub.reporter.reconcile()
        if day == 2:
            await hub.restart()
        await hub.tick(DAY)

    for _ in range(2):
        series = (await hub.report(days=6)).series
        assert [line.cpu_utilisation for line in series] == [0, 0.25, 0.5, 0.75, 1, None]
        assert [line.measured_hours for line in series] == [2] * 5 + [0]
        await hub.restart()
    assert await hub.count(tables.tallies) == 5


async def test_use_and_refusals_that_come_after_their_day_was_summed_still_count(hub):
    await hub.start("bob", "cpu")
    await hub.tick(14 * HOUR + 60)  # a minute past midnight
    await catch_up(hub.reporter)
    hub.reads("bob", HOUR, cpu=1)
    assert [line.measured_hours for line in (await hub.report(days=2)).series] == [1, 0]
    await catch_up(hub.reporter)
    late = Intervention(hub.now - HOUR, "refusal", True, "1:bob", "bob", "b", "cpu", "full", "")
    await hub.parts.journal.record(late._replace(workload_kind="job"))
    for _ in range(2):
        rows = (await hub.report("kind")).rows
        assert [(r.name, r.measured_hours, r.refusals) for r in rows] == [
            ("notebook", 1, 0),
            ("job", 0, 1),
        ]
        await catch_up(hub.reporter)
    assert hub.reporter.causes == [Cause("refusal", "full", True, 1)]


async def test_refusals_are_counted_by_line_day_and_cause(hub):
    def event(day, kind, enforced, user, team, template, cause):
        at = hub.now + day * DAY
        return Intervention(at, kind, enforced, f"1:{user}", user, team, template, cause, "")

    for each in [
        event(-1, "refusal", True, "ann", "a", "three", "full"),
        event(0, "refusal", True, "ann", "a", "three", "full"),
        event(1, "refusal", True, "ann", "a", "three", "full"),
        event(1, "refusal", False, "ann", "a", "cpu", "over_quota"),
        event(2, "stop", True, "bob", "b", "cpu", "budget"),
    ]:
        await hub.parts.journal.record(each)
    await hub.tick(2 * DAY)
    await catch_up(hub.reporter)

    for by, name in {"person": "ann", "cost_center": "C1", "pool": "a100"}.items():
        report = await hub.report(by)
        assert {(r.name, r.refusals) for r in report.rows if not r.forced_stops} == {(name, 2)}
    assert [line.refusals for line in report.series[:3]] == [1, 1, 0]
    stop = Cause("stop", "budget", True, 1)
    observed = Cause("refusal", "over_quota", False, 1)
    assert report.causes == [Cause("refusal", "full", True, 2), observed, stop]
    of_b = await hub.report("person", teams=frozenset("b"))
    assert ([r.name for r in of_b.rows], of_b.causes) == (["bob"], [stop])


async def test_names_stay_text_in_a_spreadsheet_and_a_terminal(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1"]
    plain = ["a;=1", 'say "x", =1', "two\n=lines", "\x1b[2J", "zoë"]
    async with Reporting(CATALOG, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        span, price = (hub.now - HOUR, hub.now), {"rate": "1.500000", "currency": "EUR"}
        rows = [row("ann", *span, template=name, **price) for name in formulas + plain]
        await add_rows(hub.database, [*rows, row("ann", *span, template="zoë", currency="USD")])
        report = await hub.report("template")

    text = await as_csv(report)
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert {r["template"] for r in rows} == {f"'{name}" for name in formulas} | set(plain)
    assert '\n"a;=1",' in text
    assert {(r["cost_EUR"], r["cost_USD"], r["cpu_utilisation"]) for r in rows} == {
        ("1.500000", "0.000000", "")
    }
    assert sum(float(r["hours"]) for r in rows) == report.total.hours
    lines = as_table(msgspec.to_builtins(report)).split("\n")
    assert all(line.isprintable() for line in lines)
    assert lines[-1].split()[:6] == ["Total", "14.00", "14.00", "0.00", "19.50", "0.00"]
