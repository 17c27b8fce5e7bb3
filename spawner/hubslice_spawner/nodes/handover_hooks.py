"""The site's own part of a handover, such as telling Slurm."""

import asyncio
import inspect
from typing import Any, NamedTuple

from traitlets import Callable, Float
from traitlets.config import Config, Configurable

from ..policy.handover import Stage
from ..tasks import Tasks

_AGAIN_SECONDS = 10


class Handover(NamedTuple):
    """What a hook is called with."""

    pool: str
    nodes: tuple[str, ...]
    seconds_left: int = 0
    """For the opening hook: until the other work must be gone. At 0, end what still runs."""


class HandoverHooks(Configurable):
    """Each is a function or a coroutine function of a `Handover`, and must be safe to repeat.

    One that raises or returns False is called again.
    """

    closing_hook = Callable(
        None, allow_none=True, help="Gives nodes away, once their notebooks are gone."
    ).tag(config=True)
    opening_hook = Callable(
        None,
        allow_none=True,
        help="Takes nodes back. They stay closed to notebooks while it returns False.",
    ).tag(config=True)
    timeout = Float(60, help="Seconds after which a call counts as failed.").tag(config=True)


class _Call(NamedTuple):
    stage: Stage
    nodes: tuple[str, ...]
    began: int
    task: asyncio.Task[None]


class HookRunner:
    """In the background, so that a slow hook holds up nothing else, and one at a time for a pool,
    so that an opening never overtakes its closing.
    """

    def __init__(self, config: Config, tasks: Tasks) -> None:
        self._hooks, self._tasks = HandoverHooks(config=config), tasks
        self._calls: dict[str, _Call] = {}  # the last of each pool
        self._failures: dict[tuple[str, Stage], str] = {}
        self._done: dict[str, Stage] = {}  # by node

    def is_done(self, node: str, stage: Stage) -> bool:
        return self._hook(stage) is None or self._done.get(node) is stage

    def forget_but(self, stages: dict[str, Stage]) -> None:
        """What was done counts only while the node is in that stage."""
        self._done = {node: it for node, it in self._done.items() if stages.get(node) is it}

    def pursue(self, waiting: dict[Stage, Handover], pool: str, now: int) -> str | None:
        """Call a hook for nodes that wait for one. Returns what is wrong, if anything."""
        self._failures = {
            k: v for k, v in self._failures.items() if k[0] != pool or k[1] in waiting
        }
        last = self._calls.get(pool)
        if last and not last.task.done():
            if now - last.began > self._hooks.timeout:
                return f"its {_name(last.stage)} has not returned within {self._hooks.timeout:g} s"
        elif waiting:
            # By turns, so that one which keeps failing does not starve the other.
            stage = min(waiting, key=lambda each: bool(last and last.stage is each))
            handover = waiting[stage]
            repeats = last and (len(waiting) > 1 or last[:2] == (stage, handover.nodes))
            if not (last and repeats and last.began <= now < last.began + _AGAIN_SECONDS):
                task = self._tasks.start(self._call(stage, handover))
                self._calls[pool] = _Call(stage, handover.nodes, now, task)
        return next((why for (of, _), why in self._failures.items() if of == pool), None)

    def _hook(self, stage: Stage) -> Any:
        hooks = {Stage.LENDING: self._hooks.closing_hook, Stage.RECALLING: self._hooks.opening_hook}
        return hooks.get(stage)

    async def _call(self, stage: Stage, handover: Handover) -> None:
        try:
            result = await asyncio.to_thread(self._hook(stage), handover)
            if inspect.isawaitable(result):
                result = await asyncio.wait_for(result, self._hooks.timeout)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")[:300]
            self._failures[handover.pool, stage] = f"its {_name(stage)} failed with {cause}"
        else:
            self._failures.pop((handover.pool, stage), None)
            if result is not False:
                self._done |= dict.fromkeys(handover.nodes, stage)


def _name(stage: Stage) -> str:
    return "closing hook" if stage is Stage.LENDING else "opening hook"
