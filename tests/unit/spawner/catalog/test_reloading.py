"""Following and saving the catalog's file, on an injected clock."""

import codecs
import errno
import os
import shutil
from contextlib import asynccontextmanager

import pytest
from sqlalchemy.exc import OperationalError
from traitlets.config import Application, Config

from hubslice_config import CatalogError, check_catalog, load_catalog
from hubslice_spawner import configure
from hubslice_spawner.catalog.changes import doubt_about
from hubslice_spawner.catalog.reloader import TOPIC, CatalogReloader, first_catalog
from hubslice_spawner.catalog.sources import CatalogFile, GivenCatalog
from hubslice_spawner.notices.alerts import Alerts
from hubslice_spawner.policy.errors import Refused
from hubslice_spawner.store import catalogs
from tests.support.simulation import Simulation

GOOD = """\
# Ask the cluster's admins before you change this.
templates:
  small: {cpu: 1}  # for café reading
  large: {cpu: 4}
quotas:
  default:
    cpu: 8
    gpus: 1
"""
MORE = GOOD.replace("cpu: 8", "cpu: 16")
BAD = GOOD.replace("small: {cpu", "small: {cpus").replace("gpus: 1", "gpus: -1")
CUT = GOOD[: GOOD.index("quotas")]


class Hub:
    def __init__(self, simulation, path):
        self.simulation, self.path, self.seconds = simulation, path, 0

    async def boot(self):
        parts, file = self.simulation.parts, CatalogFile(self.path)
        self.history = catalogs.History(parts.database, file.name)
        in_force, _ = await first_catalog(file, self.history, parts.clock())
        await parts.use(in_force.catalog)
        self.alerts = Alerts(parts.notifier, parts.people)
        self.reloader = CatalogReloader(
            file, self.history, in_force, self.alerts, parts.clock, parts.use, lambda: self.seconds
        )

    async def wait(self, seconds):
        for _ in range(int(seconds * 2)):
            self.seconds += 0.5
            await self.reloader.reconcile()

    async def save(self, text, digest=None, note="", on_purpose=False):
        digest = digest or self.reloader.source.read().digest
        await self.reloader.save(text, digest, "ada", note, on_purpose)

    @property
    def cores(self):
        return self.simulation.parts.catalog.quotas.default.cpu

    @property
    def alert(self):
        return self.alerts.by_topic.get(TOPIC)

    async def summaries(self):
        return [(each["actor"], each["summary"]) for each in await self.history.versions()]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config").mkdir()
    path = tmp_path / "config/hubslice.yaml"
    path.write_text(GOOD)
    return path


@asynccontextmanager
async def hub_on(path, database_url="sqlite://"):
    async with Simulation({}, database_url) as simulation:
        hub = Hub(simulation, path)
        await hub.boot()
        yield hub


@pytest.fixture
async def hub(path):
    async with hub_on(path) as hub:
        yield hub


async def test_an_edit_is_in_force_within_seconds_and_on_record(hub, path):
    path.write_text(MORE)
    await hub.wait(2)
    assert hub.cores == 16
    await hub.wait(10)
    assert await hub.summaries() == [("", "quotas.default"), ("", "as the hub found it")]
    assert (hub.alert, hub.simulation.sent) == (None, [])


async def test_a_configmaps_swap_is_followed(tmp_path):
    def publish(folder, text):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "hubslice.yaml").write_text(text)
        os.utime(tmp_path / folder / "hubslice.yaml", (1, 1))
        (tmp_path / "..data_tmp").symlink_to(folder)
        (tmp_path / "..data_tmp").replace(tmp_path / "..data")

    publish("..first", GOOD)
    (tmp_path / "hubslice.yaml").symlink_to("..data/hubslice.yaml")
    async with hub_on(tmp_path / "hubslice.yaml") as hub:
        publish("..second", GOOD.replace("cpu: 8", "cpu: 9"))  # as long, and as old
        shutil.rmtree(tmp_path / "..first")
        await hub.wait(2)
        assert hub.cores == 9


SPOILED = {
    "errors": (lambda path: path.write_text(BAD), "line 3: templates.small.cpus: unknown key"),
    "emptied": (lambda path: path.write_text(""), "it has no pool, template or limit"),
    "comments alone": (lambda path: path.write_text(GOOD[:20]), "looks cut short"),
    "cut": (lambda path: path.write_text(CUT), "it would lift every quota"),
    "cut in the quotas": (lambda path: path.write_text(CUT + "quotas:\n  default:"), "every quota"),
    "zeroed": (lambda path: path.write_bytes(bytes(200)), "cannot be used"),
    "vanished": (lambda path: path.unlink(), "No such file"),
}


@pytest.mark.parametrize(("spoil", "told"), SPOILED.values(), ids=SPOILED)
async def test_the_last_good_catalog_stays_across_a_restart(hub, path, spoil, told):
    path.write_text(MORE)
    await hub.wait(2)
    spoil(path)
    await hub.wait(20)
    assert hub.cores == 16
    assert told in hub.alert
    assert [body for _, body in hub.simulation.sent] == [hub.alert]

    await hub.boot()
    assert hub.cores == 16
    await hub.wait(20)
    assert hub.cores == 16
    assert told in hub.alert

    path.write_text(MORE)
    await hub.wait(2)
    assert hub.alert is None
    assert len(await hub.summaries()) == 2


async def test_a_slow_writer_changes_nothing_until_it_is_done(hub, path):
    text = MORE.replace("  large", "  other")
    for length in range(len(text) - 1):
        path.write_text(text[:length])
        await hub.wait(3 if length > len(CUT) else 1)
        assert hub.reloader.in_force.text == GOOD
    path.write_text(text)
    await hub.wait(2)
    assert hub.cores == 16


async def test_a_writer_that_stalls_opens_no_template(hub, path):
    text = "quotas: {default: {cpu: 8}}\ntemplates:\n  large:\n    cpu: 4\n    on_request: true\n"
    await hub.save(text)
    path.write_text(text[: text.index("    on_request")])
    await hub.wait(60)
    assert hub.simulation.parts.catalog.templates["large"].on_request
    assert "large would be open to more people" in hub.alert
    path.write_text(text.replace("true", "false"))
    await hub.wait(2)
    assert not hub.simulation.parts.catalog.templates["large"].on_request


TEAMS = "teams:\n  vision:\n    leads: [ann]\n    cpu: 64\n  speech:\n    cpu: 16\n"


@pytest.mark.parametrize(
    ("lost", "told"),
    [
        (TEAMS, "it would remove every team"),
        (TEAMS[TEAMS.index("    cpu") :], "it would lift every team's limit"),
        ("6\n", "it ends in the middle of a line"),
        (" 16\n", "it ends in the middle of a line"),
    ],
)
@pytest.mark.parametrize("beginning", [GOOD, MORE], ids=["as it was", "edited"])
async def test_a_file_that_is_cut_among_its_teams_is_held_back(hub, path, beginning, lost, told):
    await hub.save(GOOD + TEAMS)
    path.write_text((beginning + TEAMS).removesuffix(lost))
    for _ in ("running", "restarted"):
        await hub.wait(20)
        assert hub.reloader.in_force.text == GOOD + TEAMS
        assert told in hub.alert
        await hub.boot()
    await hub.save(path.read_text(), on_purpose=True)
    await hub.wait(2)
    assert (hub.reloader.in_force.text, hub.alert) == (path.read_text(), None)


@pytest.mark.parametrize(
    ("former", "new"),
    [
        (TEAMS, TEAMS[: TEAMS.index("\n  speech")]),
        (TEAMS, TEAMS[: TEAMS.index("speech")]),
        (TEAMS, TEAMS.replace("16\n", "6")),
        (TEAMS, TEAMS.replace("16\n", "1\n")),
        (TEAMS.rstrip(), TEAMS.replace("16\n", "1")),
        (TEAMS.replace("16", "16  # for now"), TEAMS.replace("ann", "bob").rstrip()),
    ],
)
async def test_an_edit_of_the_last_lines_is_no_cut(hub, path, former, new):
    await hub.save(GOOD + former)
    path.write_text(GOOD + new)
    await hub.wait(6)
    assert (hub.reloader.in_force.text, hub.alert) == (GOOD + new, None)


async def test_a_file_past_the_limit_is_neither_shown_in_part_nor_replaced(hub, path):
    path.write_text(long := GOOD + "# a note\n" * 30_000 + TEAMS)
    await hub.wait(2)
    assert "larger than 256 KiB" in hub.alert
    assert hub.reloader.source.read().text == ""
    with pytest.raises(Refused, match="larger than 256 KiB"):
        await hub.save(MORE)
    assert path.read_text() == long


async def test_limits_can_be_dropped_or_lifted_on_purpose(hub, path):
    path.write_text(GOOD.replace("    gpus: 1\n", ""))
    await hub.wait(6)
    assert hub.simulation.parts.catalog.quotas.default.gpus is None
    path.write_text(CUT + "quotas: {default: {cpu: unlimited}}")
    await hub.wait(2)
    assert (hub.cores, hub.alert) == (None, None)


@pytest.mark.parametrize(
    ("former", "new", "doubted"),
    [
        ({}, {}, False),
        ({"quotas": {"default": {"cpu": "unlimited"}}}, {}, False),
        ({"templates": {"a": {}}}, {"currency": "EUR"}, True),
        ({"teams": {"t": {"cpu": 0}}}, {"templates": {"a": {}}}, True),
        ({"quotas": {"users": {"ann": {"cpu": 1}}}}, {"teams": {"t": {"cpu": 1}}}, True),
        ({"teams": {"t": {"leads": ["ann"]}}}, {"templates": {"a": {}}}, True),
        ({"teams": {"t": {"cpu": 1}}}, {"teams": {"u": {"cpu": 1}}}, False),
    ],
)
def test_what_looks_cut_short(former, new, doubted):
    assert bool(doubt_about(load_catalog(former), load_catalog(new))) == doubted


async def test_a_first_start_with_a_bad_catalog_lists_every_error(hub, path):
    hub.path = path.with_name("another.yaml")
    hub.path.write_text(BAD)
    with pytest.raises(CatalogError, match=r"another.yaml:\n  line 3: .*\n  line 8: "):
        await hub.boot()


async def test_history_is_bounded_and_audited(path, database_url, monkeypatch):
    monkeypatch.setattr(catalogs, "VERSIONS_KEPT", 2)
    async with hub_on(path, database_url) as hub:
        await hub.save(MORE, note="Exams")
        await hub.save(MORE + "# why\n")
        await hub.wait(3)
        assert await hub.summaries() == [
            ("ada", "comments or layout"),
            ("ada", "Exams (quotas.default)"),
        ]
        assert [await hub.history.text_of(number) for number in (1, 2)] == [None, MORE]
        step = (await hub.simulation.parts.journal.audit(5))[1]
        assert (step["actor"], step["action"]) == ("ada", "catalog_changed")
        assert step["detail"] == "Exams (quotas.default)"


async def test_a_save_outlasts_an_outage_of_the_database(hub, monkeypatch):
    async def fail(_):
        raise OperationalError("", None, OSError())

    with monkeypatch.context() as outage:
        outage.setattr(hub.simulation.database, "transact", fail)
        await hub.save(MORE)
    assert hub.cores == 16
    await hub.wait(0.5)
    assert (await hub.summaries())[0] == ("ada", "quotas.default")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_saving_keeps_comments_encoding_line_ends_mode_and_links(path, encoding, line_end):
    path.write_text(GOOD, encoding, newline=line_end)
    path.chmod(0o640)
    link = path.parent.with_name("link.yaml")
    link.symlink_to(path)
    async with hub_on(link) as hub:
        assert hub.reloader.source.read().text == GOOD
        with path.open("rb") as reader:
            await hub.save(MORE)
            assert check_catalog(reader.read()).catalog.quotas.default.cpu == 8
        assert hub.cores == 16
    assert path.read_bytes() == MORE.replace("\n", line_end).encode(encoding)
    assert (path.stat().st_mode & 0o777, link.is_symlink()) == (0o640, True)
    assert list(path.parent.iterdir()) == [path]


def test_big_endian_text_is_read(path):
    path.write_bytes(codecs.BOM_UTF16_BE + GOOD.encode("utf-16-be"))
    assert CatalogFile(path).read().text == GOOD


async def test_a_refused_save_changes_nothing(hub, path, monkeypatch):
    async def refusal(*args):
        with pytest.raises(Refused) as raised:
            await hub.save(*args)
        assert (hub.cores, list(path.parent.iterdir())) == (8, [path])
        assert path.read_text() == GOOD + "# theirs\n"
        return raised.value.status

    def disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    began_with = hub.reloader.source.read().digest
    path.write_text(GOOD + "# theirs\n")
    assert await refusal(MORE, began_with) == 409
    assert [await refusal(text) for text in (BAD, CUT, "")] == [400] * 3
    monkeypatch.setattr(os, "fsync", disk_full)
    assert await refusal(MORE) == 507
    path.chmod(0o444)
    assert await refusal(MORE) == 405


async def test_a_held_file_can_be_confirmed_where_it_is_read_only(hub, path):
    path.write_text(CUT)
    path.chmod(0o444)
    await hub.wait(2)
    await hub.save(CUT, on_purpose=True)
    assert (hub.cores, hub.alert) == (None, None)
    await hub.boot()
    await hub.wait(2)
    assert (hub.cores, hub.alert) == (None, None)


async def test_a_vanished_file_can_be_saved_anew(hub, path):
    path.unlink()
    await hub.wait(2)
    await hub.save(GOOD)
    assert (path.read_text(), hub.alert) == (GOOD, None)


def test_outside_a_hub_a_bad_file_is_refused_at_once(path, monkeypatch):
    monkeypatch.setattr(Application, "_instance", None)
    path.write_text(BAD)
    with pytest.raises(CatalogError, match="line 3"):
        configure(Config(), path)


def test_a_dict_is_shown_as_yaml_that_says_the_same():
    given = {
        "pools": {"p": {"labels": {"version": "1.10", "gpu": True}}},
        "templates": {"z": {"cpu": 0.5, "groups": ("a", "b")}, "a": {"description": "é: #1"}},
        "quotas": {"users": {"007": {"cpu": 1}}},
    }
    source = GivenCatalog(given)
    shown = source.read().check().catalog
    assert shown == load_catalog(given)
    assert list(shown.templates) == ["z", "a"]
    assert source.why_read_only()
