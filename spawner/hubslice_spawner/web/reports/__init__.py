"""Reports, as pages, JSON and CSV."""

from ..paths import API
from .handlers import ReportHandler, ReportPage

ROUTES: list[tuple[str, type]] = [
    (f"{API}/reports", ReportHandler),
    ("/hubslice/reports", ReportPage),
]
