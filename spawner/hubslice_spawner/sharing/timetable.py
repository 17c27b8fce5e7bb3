"""What the opening hours mean for starts and for running servers."""

from hubslice_config import Catalog

from ..cluster.servers import Server
from ..cluster.view import ClusterView
from ..policy.decision import Opening
from ..policy.stops import Stop


class Timetable:
    def __init__(self, view: ClusterView) -> None:
        self._view = view

    def opening(self, catalog: Catalog, template: str, pool: str | None, now: int) -> Opening:
        return Opening()

    def stop_of(self, catalog: Catalog, server: Server, now: int) -> Stop | None:
        return None
