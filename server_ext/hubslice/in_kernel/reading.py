"""`hubslice.usage()` and `hubslice.quota()`."""

import asyncio
import logging
import os
from concurrent.futures import ThreadPoolExecutor

from pydantic import TypeAdapter

from hubslice import local_socket
from hubslice.hub.account import Account
from hubslice.hub.remembered import PATIENCE_SECONDS
from hubslice.in_kernel.values import Quota, Usage
from hubslice.measure.kernels import RunningKernel
from hubslice.monitor import Monitor
from hubslice.topics import quota_answer

_USAGE, _QUOTA = TypeAdapter(Usage), TypeAdapter(Quota)


def usage() -> Usage:
    """Measure this server now. Outside any server, measure this process and its GPUs."""
    return _USAGE.validate_json(_answer("usage", 0))


def quota(patience: float = PATIENCE_SECONDS) -> Quota:
    """Your limits and budgets. After `patience` seconds, the hub's last answer will do."""
    return _QUOTA.validate_json(_answer("quota", patience))


def _answer(topic: str, patience: float) -> bytes:
    if answer := local_socket.ask(topic, patience):
        return answer
    # A kernel's own thread runs an event loop already.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _answer_alone(topic, patience)).result()


async def _answer_alone(topic: str, patience: float) -> bytes:
    if topic == "quota":
        return await quota_answer(Account.from_environment(os.environ), patience)
    monitor = Monitor(_no_kernels, None, logging.getLogger(__name__))
    await monitor.take_sample()
    return monitor.answer


async def _no_kernels() -> list[RunningKernel]:
    return []
