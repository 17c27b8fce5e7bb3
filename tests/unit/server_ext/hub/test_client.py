"""The hub's client, and the memory of its answers."""

import asyncio
import ssl

import pytest
from certipy import Certipy

from hubslice.hub import remembered as remembering
from hubslice.hub.account import Account
from hubslice.hub.client import HubClient, HubError
from hubslice.hub.remembered import Answer, Remembered
from tests.support.server_ext.fake_hub import LIMITS, SERVER_TOKEN, serve_fake_hub


def client(url, **more):
    settings = {"API_URL": url, "USER": "ann", "API_TOKEN": SERVER_TOKEN} | more
    return HubClient.from_environment({f"JUPYTERHUB_{k}": v for k, v in settings.items()})


async def test_names_are_escaped(fake_hub):
    await client(fake_hub.url, USER="ann b@x?", SERVER_NAME="a&b").call("quota")
    assert fake_hub.paths == ["/hub/api/hubslice/users/ann%20b%40x%3F/quota?server=a%26b"]


@pytest.mark.parametrize(("pace", "calls"), [(0, 4), (60, 2)])
async def test_polls_keep_the_pace_that_a_large_hub_asks_for(fake_hub, pace, calls):
    fake_hub.next_seconds, account = pace, Account(client(fake_hub.url))
    for _ in range(2):
        await account.current_status()
        await account.current_requests()
        account.status._asked_at -= 20
        account.requests._asked_at -= 20
    assert len(fake_hub.paths) == calls


def test_pages_are_on_the_hubs_host():
    hub = client("unused", HOST="https://hub.example.org")
    assert hub.page_url("/jupyter/hub/home") == "https://hub.example.org/jupyter/hub/home"
    assert hub.page_url(None) is None


async def test_a_stopped_hub_is_an_error_fit_to_show():
    with serve_fake_hub() as hub:
        pass
    with pytest.raises(HubError, match="The hub is not answering"):
        await client(hub.url).call("quota")


async def test_internal_ssl(tmp_path):
    store = Certipy(store_dir=str(tmp_path))
    authority = store.create_ca("authority")["files"]["cert"]
    files = store.create_signed_pair("both", "authority", alt_names=["IP:127.0.0.1"])["files"]
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
    tls.load_cert_chain(files["cert"], files["key"])
    tls.verify_mode = ssl.CERT_REQUIRED
    keys = {"SSL_KEYFILE": files["key"], "SSL_CERTFILE": files["cert"]}
    with serve_fake_hub(tls) as hub:
        trusting = client(hub.url, **keys, SSL_CLIENT_CA=authority)
        assert (await trusting.call("quota"))["limits"] == LIMITS
        with pytest.raises(HubError):
            await client(hub.url, **keys).call("quota")


async def test_tabs_share_one_call():
    calls = []

    async def fetch():
        calls.append(None)
        await asyncio.sleep(0)
        return {}

    remembered = Remembered(fetch, clock=lambda: 0)
    await asyncio.gather(*(remembered.get() for _ in range(5)))
    await remembered.get()
    assert len(calls) == 1


async def test_an_answer_from_before_a_change_is_never_given_after_it():
    state, slow = {"n": 1}, asyncio.Event()

    async def fetch():
        seen = dict(state)
        await slow.wait()
        return seen

    remembered = Remembered(fetch)
    waiting = asyncio.create_task(remembered.get())
    await asyncio.sleep(0.01)
    state["n"] = 2
    remembered.renew()
    await asyncio.sleep(0.01)
    slow.set()
    assert [(await waiting).body, (await remembered.get()).body] == [{"n": 2}] * 2


async def test_a_hanging_hub_leaves_the_last_answer_with_its_age(monkeypatch):
    monkeypatch.setattr(remembering, "PATIENCE_SECONDS", 0.01)
    now, answers = 0, asyncio.Queue()
    remembered = Remembered(answers.get, clock=lambda: now)
    answers.put_nowait({"n": 1})
    assert await remembered.get(patience=0.01) == Answer("connected", {"n": 1}, 0)
    now = 90
    assert await remembered.get(patience=0.01) == Answer("away", {"n": 1}, 90)
    answers.put_nowait({"n": 2})
    assert await remembered.get(patience=0.01) == Answer("connected", {"n": 2}, 0)
