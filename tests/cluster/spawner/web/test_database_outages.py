"""Routes and pages that need a database which fails."""

import sqlite3
from contextlib import closing

from tests.support.hubs import running_hub, with_hubslice

WORDS = "The hub cannot keep its accounts at the moment. Try again in a minute."


def test_they_say_so_plainly_and_recover(plane, tmp_path):
    with running_hub(plane, tmp_path, with_hubslice({"templates": {"small": {}}})) as hub:
        hub.quota("admin")  # by then, HubSlice has made its tables
        store = sqlite3.connect(hub.local.directory / "hubslice.sqlite", timeout=60)
        with closing(store), hub.logged_in("admin") as browser:
            store.execute("ALTER TABLE hubslice_audit RENAME TO away")
            answer, page = hub.client.get("/hubslice/audit"), browser.get("/hubslice/audit")
            assert (answer.status_code, answer.json()) == (503, {"status": 503, "message": WORDS})
            assert (page.status_code, WORDS in page.text) == (503, True)
            store.execute("ALTER TABLE away RENAME TO hubslice_audit")
            assert browser.get("/hubslice/audit").status_code == 200
