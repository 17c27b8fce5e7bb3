"""A report's rows as CSV, in which no name can turn into a formula."""

import csv
import io
import re
from operator import attrgetter

from ...pacing import in_turns
from ...reports.report import Report, Row

# Spreadsheets skip blanks before a formula, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
_FIGURES = [field for field in Row.__struct_fields__ if field not in ("name", "account", "cost")]


def as_text(name: str | None) -> str:
    return f"'{name}" if name and _FORMULA.match(name) else name or ""


async def as_csv(report: Report) -> str:
    """Without a row of totals, so that a column can be summed. Each currency has a column."""
    text, by_person, figures = io.StringIO(), report.by == "person", attrgetter(*_FIGURES)
    # Quoted, a name stays in one cell even where a spreadsheet also splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    costs = [f"cost_{currency}" for currency in report.total.cost]
    writer.writerow([report.by, *(["account"] if by_person else []), *_FIGURES, *costs])
    async for row in in_turns(report.rows):
        names = [row.name, row.account] if by_person else [row.name]
        writer.writerow([*map(as_text, names), *figures(row), *row.cost.values()])
    return text.getvalue()
