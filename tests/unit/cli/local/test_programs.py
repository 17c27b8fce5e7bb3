import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hubslice_cli.local import programs
from hubslice_cli.local.errors import LocalClusterError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBSLICE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_failed_download_names_the_cause_and_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "CHANNEL", (tmp_path / "missing-channel").as_uri())
    for _ in range(2):
        with pytest.raises(LocalClusterError, match=r"Could not download .*: .*missing-channel"):
            programs.ensure_programs()


def test_callers_at_once_share_one_download(monkeypatch):
    installs = []

    def slow_install(packages, prefix, downloads):
        installs.append(prefix)
        time.sleep(0.1)
        (prefix / "bin").mkdir(parents=True)

    monkeypatch.setattr(programs, "_install", slow_install)
    with ThreadPoolExecutor() as pool:
        found = pool.map(lambda _: programs.ensure_programs().is_dir(), range(4))
    assert all(found)
    assert len(installs) == 1


def test_a_cache_that_cannot_be_written_is_named(cache):
    cache.write_text("a file in the way")
    with pytest.raises(LocalClusterError, match=r"Could not write to .*HUBSLICE_CACHE"):
        programs.ensure_programs()
