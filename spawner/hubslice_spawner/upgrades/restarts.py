"""Restarts a server into an upgrade, with the old one to fall back on, or off a lost node."""

import dataclasses
import logging
from contextlib import ExitStack
from typing import Any, NamedTuple

from msgspec.structs import replace

from hubslice_config.charges import Charge

from ..admission.gate import Candidate, Gate
from ..cluster.placement import Demand
from ..cluster.workload_pod import WorkloadPod
from ..hub.rest_api import HubApi
from ..notices.notifier import Notifier
from ..policy.availability import Shortage
from ..policy.sizes import enlargement
from ..store.audit import HUBSLICE, Step
from ..store.restarts import Restart
from ..store.upgrade_requests import Refused, UpgradeRequest
from .requests import Asker, UpgradeRequests
from .storage import Storage, all_of, storage_of

ENLARGED = "enlarged"
"""The user option with which a server starts at the size that its grants come to."""

AWAITS_STORAGE = "Waiting for your storage to be attached."

_RESUME_WITHIN_SECONDS = 3600
_DETACH_SECONDS = 600  # Kubernetes takes a volume from a dead node after six minutes


class Plan(NamedTuple):
    """A restart that was found possible. Good until the next `await`."""

    storage: Storage
    charge: Charge
    demand: Demand
    free: int | None


class Restarter:
    def __init__(
        self,
        gate: Gate,
        desk: UpgradeRequests,
        hub: HubApi,
        messenger: Notifier,
        log: logging.Logger,
    ) -> None:
        self._gate, self._desk, self._hub = gate, desk, hub
        self._messenger, self._log = messenger, log
        self.under_way: dict[tuple[str, str], str] = {}
        """By account and server name, the present step in words."""
        self.failed: set[tuple[str, str]] = set()
        """Those whose last restart did not end in the upgrade."""

    async def plan(self, asker: Asker, request: UpgradeRequest) -> Plan:
        """Raises RequestRefused, and stops nothing, if the new server could not start."""
        gate, view, account = self._gate, self._gate.view, asker.person.account
        before = self._desk.running(asker)
        if before is None or request.status != "approved" or request.wish.kind == "budget":
            raise Refused(409, "A restart needs a running server and an approved request.")
        storage = await storage_of(view.pod(before.key), view.requests)
        payers = await gate.payers(asker.person, [asker.team] if asker.team else [])
        server = self._desk.running(asker)
        if not server or server.uid != before.uid or (account, asker.server_name) in self.under_way:
            raise Refused(409, "The server is being restarted or stopped already.")
        if request.grant_id and request.grant_id not in gate.grants_of(payers):
            raise Refused(409, "The grant has ended.")

        wish, larger = request.wish, None
        candidate = self._desk.candidate(asker, wish)
        if wish.kind == "size":
            if asker.menu and wish.template not in asker.menu:
                raise Refused(409, "The hub no longer knows how this server was started.")
            grants = gate.size_grants_for(payers, asker.server_name, wish.template)
            larger = ("", enlargement(self._desk.base_size(server), grants))
        with view.reservations.replacing(server.key, account):
            decision = gate.decide(candidate, gate.standing(payers, larger))
            if decision.refused:
                raise Refused(409, f"{decision.status}. {decision.reason}")
            return self._within_reach(candidate, storage, decision.free)

    def _within_reach(self, candidate: Candidate, storage: Storage, free: int | None) -> Plan:
        pod, ask, _, _ = self._gate.size(candidate)
        demand = replace(pod.demand, terms=all_of(pod.demand.terms, *storage.terms))
        if storage.terms:
            room = self._gate.view.room(dataclasses.replace(pod, demand=demand))
            if room.free == 0 and ask.fixed_pool:
                lacking = "has room" if room.shortage is Shortage.BUSY else "can run it"
                raise Refused(409, f"No node that can reach your storage {lacking}.")
            storage, free = (
                storage._replace(unchecked=storage.unchecked or not room.free),
                room.free,
            )
        return Plan(storage, ask.charge, demand, free)

    def begin(
        self, asker: Asker, request: UpgradeRequest, plan: Plan, options: dict[str, Any]
    ) -> None:
        """`options` are those with which the running server was started."""
        gate, server, wish = self._gate, self._desk.running(asker), request.wish
        assert server
        # Should the old one come back, it starts at its own size and grows in place again.
        options = {name: value for name, value in options.items() if name != ENLARGED}
        new = options | {ENLARGED: True} if wish.kind == "size" else {"profile": wish.template}
        new |= {"team": asker.team} if asker.team else {}
        restart = Restart(
            asker.person.account,
            asker.server_name,
            request.id,
            gate.clock(),
            server.stamp.run,
            options,
            new,
        )
        kept = ExitStack()
        kept.enter_context(gate.view.reservations.restarting(server, plan.charge, plan.demand))
        self.under_way[restart.account, restart.server] = "Stopping your server."
        gate.view.in_background(self._carry_out(restart, asker.person.name, kept, stop=True))

    async def bring_back(self, lost: WorkloadPod, user: str, options: dict[str, Any]) -> None:
        """Start a server anew that has ended with its node."""
        who, now = (lost.stamp.account, lost.name), self._gate.clock()
        restart = Restart(*who, None, now, lost.stamp.run, options, options)
        if who not in self.under_way:
            await self._write(restart, user, "node_lost", lost.node, finished=False)
            await self._move(restart, user)

    async def _move(self, restart: Restart, user: str) -> None:
        await self._hub.settle(user, restart.server, restart.old_run)
        while failure := await self._hub.start(user, restart.server, restart.new_options):
            in_time = self._gate.clock() < restart.began_at + _DETACH_SECONDS
            if not (in_time and failure.endswith(AWAITS_STORAGE)):
                break
        outcome = (
            f"could not be started on another. {failure.rstrip('.')}"
            if failure
            else "was started on another. What was only in its memory is gone"
        )
        kind, what = "stopped" if failure else "info", f"lost its node, and {outcome}"
        await self._messenger.tell(restart.account, user, restart.server, kind, what)
        await self._write(restart, user, "restart_failed" if failure else "restarted", failure)

    async def resume(self) -> None:
        """After a crash of the hub. A server that still runs is left alone."""
        gate = self._gate
        await gate.view.signals.until(lambda: gate.view.knows_holdings, None, 3600)
        for restart in gate.restarts.unfinished:
            person = gate.people.with_account(restart.account)
            runs = (s for s in gate.view.servers.values() if s.stamp.run == restart.old_run)
            stale = gate.clock() > restart.began_at + _RESUME_WITHIN_SECONDS
            if person is None or stale or any(not server.terminating for server in runs):
                await self._write(restart, person.name if person else "", "restart_dropped")
            elif restart.request_id is None:
                gate.view.in_background(self._move(restart, person.name))
            else:
                self.under_way[restart.account, restart.server] = "Starting the new server."
                gate.view.in_background(
                    self._carry_out(restart, person.name, ExitStack(), stop=False)
                )

    async def _carry_out(self, restart: Restart, user: str, kept: ExitStack, stop: bool) -> None:
        key = (restart.account, restart.server)
        self.failed.add(key)
        try:
            if stop:
                await self._write(restart, user, "restart_began", finished=False, by=user)
                await self._hub.stop_and_wait(user, restart.server)
            else:
                await self._hub.settle(user, restart.server, restart.old_run)
            self.under_way[key] = "Starting the new server."
            failure = await self._hub.start(user, restart.server, restart.new_options)
            if not failure:
                self.failed.remove(key)
                return await self._write(restart, user, "restarted")
            self.under_way[key] = f"{failure} Bringing your former server back."
            lost = await self._hub.start(user, restart.server, restart.old_options)
            outcome = "is stopped, and you can start it again" if lost else "is back as it was"
            kind, what = "stopped" if lost else "info", f"{outcome}. The upgrade failed: {failure}"
            await self._messenger.tell(
                restart.account, user, restart.server, kind, what.rstrip(".")
            )
            await self._write(restart, user, "restart_failed" if lost else "rolled_back", failure)
        except Exception:
            self._log.exception("HubSlice could not restart the server of %s", user)
            what = "could not be restarted. If it is stopped, you can start it again"
            await self._messenger.tell(restart.account, user, restart.server, "info", what)
            await self._write(restart, user, "restart_failed")
        finally:
            kept.close()
            del self.under_way[key]

    async def _write(
        self,
        restart: Restart,
        user: str,
        action: str,
        detail: str = "",
        finished: bool = True,
        by: str = HUBSLICE,
    ) -> None:
        step = Step(self._gate.clock(), by, action, user, detail, restart.request_id)
        await self._gate.restarts.write(restart, step, finished)
