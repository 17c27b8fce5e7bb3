"""Changes a server's cores and memory in place, and takes the change back where it cannot be had.

Each pass compares the approved size with the pod's, so a crash neither loses nor repeats a step.
"""

import asyncio

import aiohttp
from msgspec.structs import replace

from ..cluster.servers import Server
from ..cluster.watch import ApiRefused
from ..gate import Gate
from ..policy.decision import needs
from ..policy.grants import Enlargement, Resize
from ..policy.quota import exceeds
from ..policy.stops import Warned
from ..policy.words import describe_size
from ..store.audit import HUBSLICE, Step
from ..store.ledger import Run
from ..store.requests import Request
from ..upkeep.messenger import Messenger

_PATIENCE_SECONDS = 60
_NODE_SAYS = {
    "Deferred": "Its node has no room for that now.",
    "Infeasible": "Its node cannot give it that size.",
    "Error": "Its node could not apply that size.",
}


class Resizer:
    def __init__(self, gate: Gate, messenger: Messenger) -> None:
        self._gate, self._messenger = gate, messenger

    async def rest(self) -> None:
        await self._gate.view.signals.wait("servers", 0.5)
        await asyncio.sleep(0.02)

    async def reconcile(self) -> None:
        gate = self._gate
        if not gate.view.knows_holdings:
            return
        resizes = gate.requests.resizes
        for run_id in resizes.keys() - gate.ledger.runs.keys():
            del resizes[run_id]
        for run_id in [
            key for key, run in gate.ledger.runs.items() if run.resize or key in resizes
        ]:
            while await self._step(run_id):
                pass

    async def _step(self, run_id: str) -> bool:
        """Whether the next step can follow at once."""
        gate = self._gate
        run = gate.ledger.runs.get(run_id)
        server = gate.view.servers.get(run.pod_key) if run else None
        if (
            not (run and server and server.stamp.run == run_id)
            or server.terminating
            or run.stop_code
        ):
            return False
        job, request = run.resize, gate.requests.resizes.get(run_id)
        if job and job.state == "applying":
            await self._apply(run, server, job)
        elif job and job.state == "needs_restart" and server.size == job.wanted != job.before:
            await gate.view.requests.resize(server.key, server.uid, job.before)
        elif request and server.ready and not (job and job.request_id == request.id):
            await self._begin(run, server, request)
            return True
        return False

    async def _begin(self, run: Run, server: Server, request: Request) -> None:
        wanted = server.size.as_wished(request.wish)
        job = Resize(request.id, server.size, wanted, self._gate.clock(), request.grant_id)
        await self._gate.ledger.amend(run.stamp.run, resize=job)

    async def _apply(self, run: Run, server: Server, job: Resize) -> None:
        if server.size == server.actual_size == job.wanted:
            await self._succeed(run, job)
        elif self._gate.clock() > job.began_at + _PATIENCE_SECONDS and server.size == job.wanted:
            await self._fail(run, job, "Its node did not apply that size in time.")
        elif server.size == job.wanted:
            if server.resize_problem:
                await self._fail(
                    run, job, _NODE_SAYS.get(server.resize_problem, _NODE_SAYS["Error"])
                )
        elif cause := await self._patch(run, server, job):
            await self._fail(run, job, cause)

    async def _patch(self, run: Run, server: Server, job: Resize) -> str:
        """Returns why it cannot be done."""
        gate, view = self._gate, self._gate.view
        payers = await gate.payers_of(run)
        extra, standing = job.wanted.beyond(server.size), gate.standing(payers)
        if job.grant_id and job.grant_id not in gate.grants_of(payers):
            return "Its grant has ended."
        for limit in standing.limits if standing.enforced else ():
            if (limit.team or not job.grant_id) and not limit.budget and exceeds(extra, limit):
                return needs(extra, limit)
        try:
            with view.reservations.growing(server, extra):
                await view.requests.resize(server.key, server.uid, job.wanted)
                await view.signals.until(
                    lambda: view.servers.get(server.key) != server, server.key, 5
                )
        except ApiRefused as error:
            if error.status >= 429:
                raise
            return _in_plain_words(error)
        except aiohttp.ClientError:
            pass  # the next pass tries again
        return ""

    async def _succeed(self, run: Run, job: Resize) -> None:
        gate, name = self._gate, self._gate.owner_of(run).name
        base = run.enlargement.base if run.enlargement else job.before
        await gate.grants.use(job.grant_id, run.stamp.account, name)
        action = "shrunk" if job.shrinks else "resized"
        await gate.ledger.amend(
            run.stamp.run,
            Step(
                gate.clock(),
                HUBSLICE,
                action,
                name,
                describe_size(job.wanted),
                job.request_id or None,
            ),
            resize=replace(job, state="applied"),
            enlargement=Enlargement(job.grant_id, base, job.wanted) if job.grant_id else None,
            warned=Warned(),
        )
        if job.shrinks:
            await self._messenger.inform(
                run, f"is back to {describe_size(job.wanted)}, since the approved hours are over"
            )
        elif run.warned.level:
            await self._messenger.warn(run, None)

    async def _fail(self, run: Run, job: Resize, cause: str) -> None:
        gate = self._gate
        step = Step(
            gate.clock(),
            HUBSLICE,
            "resize_failed",
            gate.owner_of(run).name,
            cause,
            job.request_id or None,
        )
        stop = {
            "stop_code": "grant",
            "stop_reason": "its approved hours are over, and it could not shrink",
        }
        failed = replace(job, state="needs_restart", cause=cause)
        await gate.ledger.amend(run.stamp.run, step, resize=failed, **stop if job.shrinks else {})


def _in_plain_words(error: ApiRefused) -> str:
    if "exceeded quota" in str(error):
        return "The hub has used up its share of the cluster."
    if "QOS" in str(error):
        return "That would change its quality-of-service class, which a running server cannot do."
    if "pods/resize" in str(error) and error.status == 403:
        return "The hub has no right to resize a running server."
    if error.status in (404, 405):
        return "This cluster cannot resize a running server."
    return "The cluster refused to resize it."
