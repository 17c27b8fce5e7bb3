"""`hubslice.usage()` and `hubslice.quota()`."""

import asyncio
import logging
import os
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pydantic import TypeAdapter

from hubslice import local_socket
from hubslice.hub.account import Account
from hubslice.hub.remembered import PATIENCE_SECONDS
from hubslice.in_kernel.values import Quota, Usage
from hubslice.measure.kernels import RunningKernel
from hubslice.monitor import Monitor
from hubslice.topics import quota_answer

T = TypeVar("T")
SIZE_PATIENCE_SECONDS = 0.5
_USAGE, _QUOTA = TypeAdapter(Usage), TypeAdapter(Quota)


def usage(patience: float = SIZE_PATIENCE_SECONDS) -> Usage:
    """Measure this server now. Outside any server, measure this process and its GPUs.

    Where no cgroup tells the limits, the hub has `patience` seconds to do so.
    """
    return _USAGE.validate_json(_answer("usage", patience))


def quota(patience: float = PATIENCE_SECONDS) -> Quota:
    """Your limits and budgets. After `patience` seconds, the hub's last answer will do."""
    return _QUOTA.validate_json(_answer("quota", patience))


def _answer(topic: str, patience: float) -> bytes:
    if answer := local_socket.ask(topic, patience):
        return answer
    return run_aside(_answer_alone(topic, patience))


def run_aside(work: Coroutine[Any, Any, T]) -> T:
    """A kernel's own thread runs an event loop already."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work).result()


async def _answer_alone(topic: str, patience: float) -> bytes:
    if topic == "quota":
        return await quota_answer(Account.from_environment(os.environ), patience)
    monitor = Monitor(_no_kernels, None, logging.getLogger(__name__))
    await monitor.take_sample()
    return monitor.answer


async def _no_kernels() -> list[RunningKernel]:
    return []
