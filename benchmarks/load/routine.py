"""What running servers ask of the hub, at the pace that the real ones keep."""

import asyncio
import json
import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus

from benchmarks.load.crowd import in_turns
from hubslice.display.status import POLL_SECONDS
from hubslice.hub.account import SETTLED_FRESH_SECONDS

ACTIVITY_SECONDS = 300
ONE_LAB_IN = 4
NOISY_CONNECTIONS = 32
SPAN = {"seconds": 60, "cpu": 1, "memory": 2**30, "gpu": 0.5, "gpu_peak": 0.9, "input": True}
NOISE = [
    *(("GET", route, None) for route in ("status", "quota", "templates", "picker", "requests")),
    ("POST", "usage", {"spans": [SPAN] * 15}),
    ("POST", "requests/preview", {"template": "t2"}),
    ("POST", "extend", {"hours": 1, "padding": "x" * 20_000}),
]


class Routine:
    def __init__(self, crowd, users):
        self._crowd, self._users = crowd, users
        self._chores = [(self._tell_activity, user, ACTIVITY_SECONDS) for user in users]
        self.statuses = Counter()

    async def add_hubslice(self):
        """Every server reports once, and so the hub knows how many it must pace."""
        users = self._users
        *_, pace = await in_turns(self._report, users, 8)
        self._chores += [(self._report, user, pace) for user in users]
        status = await self._call(users[0], "GET", f"/hubslice/users/{users[0]}/status")
        for poll, seconds in [
            (self._poll_status, POLL_SECONDS["connected"]),
            (self._poll_requests, SETTLED_FRESH_SECONDS),
        ]:
            seconds = max(seconds, status.get("next_seconds", 0))
            self._chores += [(poll, user, seconds) for user in users[: len(users) // ONE_LAB_IN]]

    async def go_on(self, seconds):
        rng = random.Random(0)

        async def repeat(chore, user, period):
            await asyncio.sleep(rng.uniform(0, period))
            while True:
                await asyncio.gather(chore(user), asyncio.sleep(period))

        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*(repeat(*chore) for chore in self._chores))

    async def go_on_with_noise(self, seconds):
        """The last server calls again as soon as it is answered. Returns how it was answered."""
        user, statuses = self._users[-1], Counter()

        async def pester(method, route, body):
            while True:
                path = f"/hubslice/users/{user}/{route}"
                statuses[(await self._crowd.call(method, path, body, server_of=user))[0]] += 1

        self._chores = [chore for chore in self._chores if chore[1] != user]
        async with asyncio.TaskGroup() as tasks:
            noise = [
                tasks.create_task(pester(*NOISE[n % len(NOISE)])) for n in range(NOISY_CONNECTIONS)
            ]
            await self.go_on(seconds)
            for task in noise:
                task.cancel()
        return statuses

    @property
    def failures(self):
        return self.statuses.total() - self.statuses[HTTPStatus.OK]

    async def _tell_activity(self, user):
        now = {"last_activity": datetime.now(UTC).isoformat()}
        await self._call(user, "POST", f"/users/{user}/activity", now | {"servers": {"": now}})

    async def _report(self, user):
        path, report = f"/hubslice/users/{user}/usage", {"spans": [SPAN] * 3}
        return (await self._call(user, "POST", path, report)).get("next_seconds")

    async def _poll_status(self, user):
        await self._call(user, "GET", f"/hubslice/users/{user}/status")

    async def _poll_requests(self, user):
        await self._call(user, "GET", f"/hubslice/users/{user}/requests")

    async def _call(self, user, method, path, body=None):
        status, answer = await self._crowd.call(method, path, body, server_of=user)
        self.statuses[status] += 1
        return json.loads(answer or "{}")
