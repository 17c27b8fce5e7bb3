"""What each person's and team's servers hold, running or on their way."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction

from hubslice_config.charges import Charge

from ..policy.stamp import Stamp


class Holdings:
    def __init__(self) -> None:
        self._by_key: dict[str, Stamp] = {}
        self._by_scope: dict[str, dict[str, Stamp]] = {}
        self._totals: dict[str, dict[str, Fraction]] = {}

    def of(self, scope: str) -> dict[str, Stamp]:
        return self._by_scope.get(scope, {})

    def total(self, scope: str) -> Charge:
        return self._totals.get(scope, {})

    def set(self, key: str, stamp: Stamp | None) -> None:
        if stamp == self._by_key.get(key):
            return
        if former := self._by_key.pop(key, None):
            for scope in former.scopes:
                del self._by_scope[scope][key]
                if self._by_scope[scope]:
                    self._add(scope, former.charge, -1)
                else:
                    del self._by_scope[scope], self._totals[scope]
        if stamp:
            self._by_key[key] = stamp
            for scope in stamp.scopes:
                self._by_scope.setdefault(scope, {})[key] = stamp
                self._add(scope, stamp.charge, 1)

    @contextmanager
    def without(self, keys: Iterable[str]) -> Iterator[None]:
        away = {key: self._by_key[key] for key in keys}
        for key in away:
            self.set(key, None)
        try:
            yield
        finally:
            for key, stamp in away.items():
                self.set(key, stamp)

    def _add(self, scope: str, charge: Charge, sign: int) -> None:
        totals = self._totals.setdefault(scope, {})
        for resource, amount in charge.items():
            totals[resource] = totals.get(resource, 0) + sign * amount
