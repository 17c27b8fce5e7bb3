"""The two things that a kernel or a terminal can ask for."""

import json

from hubslice.display.quota import describe_quota
from hubslice.hub.account import Account
from hubslice.hub.remembered import PATIENCE_SECONDS, Answer
from hubslice.monitor import Monitor


async def quota_answer(account: Account | None, patience: float = PATIENCE_SECONDS) -> bytes:
    answer = await account.quota.get(patience=patience) if account else Answer("absent")
    return json.dumps(describe_quota(answer), default=vars).encode()


async def respond(monitor: Monitor, account: Account | None, topic: str, patience: float) -> bytes:
    if topic == "quota":
        return await quota_answer(account, patience)
    # Code that has just taken memory expects to see it.
    await monitor.sampler.look(fresh=True)
    return monitor.answer
