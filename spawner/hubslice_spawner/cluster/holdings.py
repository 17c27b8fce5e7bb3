"""Each person's servers, running or on their way."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..policy.quota import Holding


class Holdings:
    def __init__(self) -> None:
        self._by_key: dict[str, Holding] = {}
        self._by_user: dict[str, dict[str, Holding]] = {}

    def of(self, user: str) -> list[Holding]:
        return list(self._by_user.get(user, {}).values())

    def belongs_to(self, key: str, user: str) -> bool:
        return key in self._by_user.get(user, ())

    def set(self, key: str, holding: Holding | None) -> None:
        if former := self._by_key.pop(key, None):
            del self._by_user[former.user][key]
            if not self._by_user[former.user]:
                del self._by_user[former.user]
        if holding:
            self._by_key[key] = self._by_user.setdefault(holding.user, {})[key] = holding

    @contextmanager
    def without(self, keys: Iterable[str]) -> Iterator[None]:
        away = {key: self._by_key[key] for key in keys}
        for key in away:
            self.set(key, None)
        try:
            yield
        finally:
            for key, holding in away.items():
                self.set(key, holding)
