"""What the REST API and the pages accept, with its limits."""

from datetime import date
from fractions import Fraction
from typing import Annotated, Literal, Self, TypeVar

from msgspec.structs import replace
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from tornado import web

from hubslice_config.fields import Bytes, Cores, Number

from ..policy.grants import Wish
from ..policy.quota import PERSONAL
from .bad_input import BadInput

MAX_HOURS = 720
MAX_TEXT = 1000
LARGEST = {"cpu": 10**4, "memory": 2**50, "amount": 10**9}

Hours = Annotated[float, Field(gt=0, le=MAX_HOURS)]
Words = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT, pattern=r"^[^\x00]*$")
]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=255, pattern=r"^[^\x00]*$")
]
Options = Annotated[dict[Name, Name | int | float | None], Field(max_length=32)]
RowId = Annotated[int, Field(ge=0, lt=2**31)]
PageSize = Annotated[int, Field(gt=0, le=1000)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(3000, 1, 1))]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Lenient(Fields):
    """Ignores the fields that it does not know."""

    model_config = ConfigDict(extra="ignore")


F = TypeVar("F", bound=Fields)


def parse(model: type[F], fields: object) -> F:
    try:
        return model.model_validate({} if fields is None else fields)
    except ValidationError as error:
        raise BadInput(error.errors()) from None


def message_of(error: web.HTTPError) -> str:
    """For a page."""
    if isinstance(error, BadInput):
        return error.in_labels
    return (error.log_message or "") % error.args


def _up_to(name: str, in_words: str) -> AfterValidator:
    def check(amount: Fraction | int) -> Fraction | int:
        if not 0 < amount <= LARGEST[name]:
            raise ValueError(f"must be above 0, and at most {in_words}")
        return amount

    return AfterValidator(check)


class Amounts(Fields):
    template: Name | None = None
    cpu: Annotated[Cores, _up_to("cpu", "10,000")] | None = None
    memory: Annotated[Bytes, _up_to("memory", "1,048,576 GiB")] | None = None
    amount: Annotated[Number, _up_to("amount", "1,000,000,000")] | None = None


class Wanted(Amounts):
    hours: Hours = 8
    budget: Literal["gpu_hours", "cpu_hours", "cost"] | None = None

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        kinds = [self.template, self.cpu or self.memory, self.budget or self.amount]
        if sum(map(bool, kinds)) != 1 or bool(self.budget) != bool(self.amount):
            raise ValueError("name one of: a template; cpu or memory; a budget and an amount")
        return self

    def wish(self, scope: str, running_template: str = "") -> Wish:
        if self.budget:
            return Wish(self.hours, budget=self.budget, scope=scope, amount=self.amount)
        return Wish(self.hours, self.template or running_template, self.cpu, self.memory)


class Peak(Fields):
    """As the server measured it, in cores and bytes."""

    cpu: Annotated[float, Field(ge=0, le=LARGEST["cpu"])] | None = None
    memory: Annotated[float, Field(ge=0, le=LARGEST["memory"])] | None = None
    gpu_memory: Annotated[float, Field(ge=0, le=LARGEST["memory"])] | None = None


class NewRequest(Wanted):
    scope: Name = PERSONAL
    server: Name = ""
    team: Name | None = None
    reason: Words = ""
    peak: Peak = Peak()
    options: Options = {}
    """For a template: as for a start, such as `image`, `cpu` and `memory`."""
    after: RowId | None = None
    """The id of their newest request as last read, or 0. The same call twice then files one."""


class Answer(Amounts):
    """To a request. What it names replaces what was asked for."""

    hours: Hours | None = None
    message: Words = ""

    def applied_to(self, wish: Wish) -> Wish:
        changes = {name: value for name, value in self if value and name != "message"}
        allowed = {"template": {"template"}, "size": {"cpu", "memory"}, "budget": {"amount"}}
        if other := changes.keys() - allowed[wish.kind] - {"hours"}:
            raise web.HTTPError(400, f"{other.pop()} does not apply to this request.")
        changed = replace(wish, **changes)
        return changed if changed.template == wish.template else replace(changed, choices=())


class Consent(Fields):
    lose_home: bool = False
    """Restart even though the home directory is on no volume."""


class Extension(Fields):
    server: Name = ""
    hours: Hours = 1
    key: Name | None = None
    """The run's `extension_key`, as last read. If it has been extended since, nothing is added."""


class ServerQuery(Lenient):
    server: str = ""


class PayerQuery(ServerQuery):
    team: str | None = None


class Page(Fields):
    before: RowId | None = None
    limit: PageSize = 100


class LedgerQuery(Fields):
    since: Day = date(2000, 1, 1)
    before: Day = date(3000, 1, 1)
    after: RowId = 0
    limit: PageSize = 1000
