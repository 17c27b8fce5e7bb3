"""What a kernel or a terminal can ask for."""

import asyncio
import json

from hubslice.display.quota import describe_quota
from hubslice.hub.account import Account
from hubslice.hub.remembered import PATIENCE_SECONDS, Answer
from hubslice.monitor import Monitor

# Code may ask in a tight loop, and the hub takes 20 calls a second from a server.
_BRISKEST_SECONDS = 0.1


async def quota_answer(account: Account | None, patience: float = PATIENCE_SECONDS) -> bytes:
    answer = await account.quota.get(patience=patience) if account else Answer("absent")
    return json.dumps(describe_quota(answer), default=vars).encode()


async def respond(monitor: Monitor, account: Account | None, topic: str, patience: float) -> bytes:
    if topic == "quota":
        return await quota_answer(account, patience)
    if topic == "peak":
        return json.dumps(await monitor.recent_peak()).encode()
    if topic == "requests":
        if account:
            account.requests.renew()
        return b"{}"
    # It may have been resized just now, which only the hub or a cgroup can tell.
    if account and patience and monitor.sample.source != "cgroup":
        if account.status.last.field("run", max_age=_BRISKEST_SECONDS):
            await asyncio.sleep(_BRISKEST_SECONDS)
        await account.status.get(fresh=0, patience=patience)
    # Code that has just taken memory expects to see it.
    await monitor.sampler.look(fresh=True)
    return monitor.answer
