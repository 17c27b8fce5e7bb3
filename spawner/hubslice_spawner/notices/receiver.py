"""Delivers notices through Apprise."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore
from urllib.parse import quote

log = logging.getLogger(__name__)

_BACKLOG = 1000
_MARKUP = re.compile(r"[<>@\[\]`*~|]")


class AppriseReceiver:
    """An Apprise URL with a thread of its own, so that a slow one delays nothing else."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="hubslice-notices")
        self._backlog = BoundedSemaphore(_BACKLOG)

    def send(self, users: Sequence[str], title: str, body: str) -> None:
        """A URL that names no `{user}` is a channel, and gets it once."""
        body = _MARKUP.sub("_", body)  # it may quote an admin, a catalog or a hook
        for user in users if "{user}" in self._url else [""]:
            self._queue(user, title, body)

    def _queue(self, user: str, title: str, body: str) -> None:
        if self._backlog.acquire(blocking=False):
            self._thread.submit(self._deliver, user, title, body)
        else:
            log.warning("HubSlice dropped a notice: %d wait for a receiver", _BACKLOG)

    def close(self, _: object = None) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _deliver(self, user: str, title: str, body: str) -> None:
        import apprise  # slow to import, and most hubs have no receiver

        try:
            receiver = apprise.Apprise(self._url.replace("{user}", quote(user, safe="")))
            if not receiver.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
                scheme = self._url.partition(":")[0]  # the rest holds secrets
                log.warning("HubSlice could not send a notice to its %s receiver", scheme)
        finally:
            self._backlog.release()
