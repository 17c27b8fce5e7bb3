"""What was spent in a former currency is worth, going by how the rates changed with it."""

from fractions import Fraction
from statistics import median_low

from msgspec.structs import replace

from hubslice_config import Catalog

from ..policy.names import Exchange, Names


def follow_currency(names: Names, catalog: Catalog) -> tuple[Names, Exchange | None]:
    """No exchange is needed where only the currency's name has changed."""
    if not catalog.currency:
        return names, None
    currency, rates, worth, exchange = (
        catalog.currency.casefold(),
        _rates(catalog),
        names.worth,
        None,
    )
    if names.currency not in ("", currency):
        ratios = [rate / names.rates[key] for key, rate in rates.items() if key in names.rates]
        factor = 1 / worth[currency] if currency in worth else median_low(ratios or [Fraction(1)])
        worth = {name: it * factor for name, it in (worth | {names.currency: Fraction(1)}).items()}
        exchange = Exchange(catalog.currency, factor) if factor != 1 else None
    return replace(names, currency=currency, rates=rates, worth=worth), exchange


def _rates(catalog: Catalog) -> dict[str, Fraction]:
    found = {f"templates.{name}": it.rate for name, it in catalog.templates.items()}
    for name, rates in (("", catalog.rates), *((n, it.rates) for n, it in catalog.pools.items())):
        found |= {f"{name}.{unit}": rate for unit, rate in rates}
    return {key: rate for key, rate in found.items() if rate}
