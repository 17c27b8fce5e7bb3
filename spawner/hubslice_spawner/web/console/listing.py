"""Long lists: searched, sorted and paged."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from hubslice_config import Catalog

from ..forms import Fields, Name

T = TypeVar("T")


def names_of(catalog: Catalog, template: str | None) -> tuple[str, str]:
    """A search finds a template by either: its key in the catalog, and its display name."""
    return template or "", catalog.title_of(template or "")


class Extent(NamedTuple):
    total: int
    page: int
    limit: int


class Listing(Fields):
    search: Name = ""
    page: Annotated[int, Field(gt=0, le=10**6)] = 1
    limit: Annotated[int, Field(gt=0, le=500)] = 25

    def finds(self, *texts: str | None) -> bool:
        """Whether each word of the search is in one of these."""
        if not self.search:
            return True
        text = " ".join(filter(None, texts)).casefold()
        return all(word in text for word in self.search.casefold().split())

    def page_of(self, found: Sequence[T]) -> Sequence[T]:
        return found[(self.page - 1) * self.limit : self.page * self.limit]

    def extent(self, found: Sequence[T]) -> Extent:
        return Extent(len(found), self.page, self.limit)


class SortedListing(Listing):
    sort: str
    order: Literal["asc", "desc"] | None = None

    @property
    def descends(self) -> bool:
        """Unless told otherwise, names ascend and amounts descend."""
        return self.order == "desc" if self.order else self.sort != "name"

    def sorted(self, found: Iterable[T], value_of: Callable[[T], Any]) -> list[T]:
        """Equals keep their order. Unknown is not zero, so it comes last either way."""
        pairs = [(value_of(each), each) for each in found]
        known = [pair for pair in pairs if pair[0] is not None]
        known.sort(key=lambda pair: pair[0], reverse=self.descends)
        return [each for _, each in known] + [each for value, each in pairs if value is None]
