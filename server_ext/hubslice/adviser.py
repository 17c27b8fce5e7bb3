"""Gathering what advice needs from the monitor and the hub."""

from dataclasses import dataclass

from hubslice.advice import needs_of, smaller_template
from hubslice.display.advice import describe_advice
from hubslice.display.gpus import remark
from hubslice.hub.account import Account
from hubslice.hub.client import Json
from hubslice.monitor import Monitor

# Judging every template costs the hub more than its other answers do.
OFFERS_FRESH_SECONDS = 60


@dataclass(frozen=True)
class Adviser:
    monitor: Monitor
    after_seconds: float

    async def advise(self, account: Account, run: Json | None) -> dict[str, str] | None:
        history, gpus = self.monitor.history, self.monitor.sample.gpus
        # A run that was killed needed more than any sample shows.
        if not run or run["last_oom"] or self.monitor.oom.kills:
            return None
        if history.seconds < self.after_seconds or not (needs := needs_of(history, gpus, run)):
            return None
        offers = await account.offers.get(OFFERS_FRESH_SECONDS)
        quota = await account.quota.get(OFFERS_FRESH_SECONDS)
        if offers.hub != "connected" or quota.hub != "connected":
            return None
        template = smaller_template(needs, run, offers.field("templates"), quota.field("limits"))
        return describe_advice(needs, template, run, remark(gpus)) if template else None
