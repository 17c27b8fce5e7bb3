"""The catalog's schema."""

from datetime import UTC, datetime
from fractions import Fraction
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from .fields import (
    ANY_CASE,
    Bytes,
    Cores,
    Currency,
    LabelKey,
    LabelValue,
    MigName,
    Name,
    Names,
    Number,
    ResourceName,
    Section,
    Size,
    Text,
)
from .gpu_facts import MODELS, canonical_mig, find_model, mig_share, vgpu_share
from .idleness import IdleReclaim
from .opening_hours import OpeningHours, PoolHours
from .quotas import Quotas, Team, TypedPeriod

Hours = Annotated[float, Field(gt=0, le=100_000)]


class Toleration(Section):
    key: LabelKey | None = None
    operator: Literal["Equal", "Exists"] = "Equal"
    value: LabelValue | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    tolerationSeconds: int | None = None  # noqa: N815 - as Kubernetes spells it

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("a toleration with operator Exists takes no value")
        if self.operator == "Equal" and not self.key:
            raise ValueError("a toleration needs a key, or operator Exists")
        return self


class PoolGpu(Section):
    """How a pool's nodes offer their GPUs."""

    model: Text | None = None
    mig: Annotated[Literal["mixed", "single", "vgpu"], ANY_CASE] | None = None
    """Absent for whole cards."""
    profile: Text | None = None
    """The one size that a `single` or `vgpu` pool offers."""
    replicas: PositiveInt = 1
    """Time-shares of each card or slice."""
    renamed: bool = False
    """Whether time-shares are offered as `<resource>.shared`."""
    resource: ResourceName = "nvidia.com/gpu"
    pack: bool = True
    """Whether to fill one node before starting on the next."""

    @property
    def share(self) -> Fraction | None:
        """The part of a card that `profile` stands for."""
        if self.profile is None:
            return None
        model = find_model(self.model)
        if self.mig == "vgpu":
            return vgpu_share(self.profile, model)
        return mig_share(canonical_mig(self.profile), model)

    @model_validator(mode="after")
    def _check(self) -> Self:
        model = find_model(self.model)
        if self.mig in ("mixed", "single") and not (model and model.profiles):
            capable = ", ".join(known.name for known in MODELS if known.profiles)
            given = f", not {self.model!r}" if self.model else ""
            raise ValueError(f"MIG needs one of the models {capable}{given}")
        if self.renamed and self.replicas == 1:
            raise ValueError("renamed applies to time-slicing: give replicas too")
        if self.profile and self.mig not in ("single", "vgpu"):
            raise ValueError("profile applies only to mig: single and mig: vgpu")
        _ = self.share  # refuses a size that the card does not have
        return self


class Autoscale(Section):
    max_nodes: PositiveInt


class Rates(Section):
    """What an hour costs, for each core, GiB and whole card."""

    cpu: Number | None = None
    memory: Number | None = None
    gpu: Number | None = None

    def stated(self) -> dict[str, Fraction]:
        return {unit: rate for unit, rate in self if rate is not None}


class Pool(Section):
    """Nodes that are alike, found by their labels."""

    labels: dict[LabelKey, LabelValue] = {}
    tolerations: list[Toleration] = []
    """Added to the hub's own."""
    gpu: PoolGpu | None = None
    autoscale: Autoscale | None = None
    hours: PoolHours | None = None
    """When it is open to notebooks. By default, always."""
    rates: Rates = Rates()
    """In place of the catalog's own."""


class TemplateGpu(Section):
    count: NonNegativeInt = 1
    mig: MigName | None = None

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"count": value}


class ImageChoice(Section):
    image: Text
    display_name: Text | None = None
    default: bool = False

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"image": value}


class BeforeStop(Section):
    """Runs in the notebook's container when the server is stopped."""

    command: Annotated[list[Text], Field(min_length=1)] | Text
    """A list, or a line for `sh -c`."""
    grace: Annotated[int, Field(gt=0, le=3600)] = 30
    """Seconds that it may take."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"command": value}


class Template(Section):
    """What a user can start."""

    pool: Name | None = None
    display_name: Text | None = None
    description: Text = ""
    category: Text | None = None
    default: bool = False
    groups: Names | None = None
    """Only members of these hub groups see it."""
    on_request: bool = False
    """Starts only with an approved request."""
    cpu: Size[Cores] | None = None
    memory: Size[Bytes] | None = None
    gpu: TemplateGpu | None = None
    resources: dict[ResourceName, PositiveInt] = {}
    image: Text | None = None
    images: dict[Name, ImageChoice] = {}
    environment: dict[Text, Text] = {}
    shm: Bytes | None = None
    """The size of /dev/shm."""
    rate: Number | None = None
    """The cost of an hour, in place of the pool's rates."""
    max_hours: Hours | None = None
    extend_to_hours: Hours | None = None
    """How long its owner may make a run, by extending it."""
    before_stop: BeforeStop | None = None
    hours: OpeningHours | None = None
    """When it may run, within the hours of its pool."""
    idle: IdleReclaim | None = None
    """Releases its GPU when that is idle. By default, never."""
    kubespawner_override: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.image and self.images:
            raise ValueError("give image or images, not both")
        if self.default and self.on_request:
            raise ValueError("the default template cannot be on_request")
        if self.extend_to_hours and not (self.max_hours and self.max_hours <= self.extend_to_hours):
            raise ValueError("extend_to_hours needs a max_hours that is no larger")
        return self


class ApprovalRule(Section):
    """Approves at once: templates or, where `cpu` or `memory` is given, sizes up to those."""

    groups: Names | None = None
    templates: Names | None = None
    cpu: Cores | None = None
    memory: Bytes | None = None
    max_hours: Hours
    cap_hours: Hours
    """For each person in a period, so that asking again and again does not make it permanent."""
    per: TypedPeriod
    only_when_free: bool = False


class Waitlist(Section):
    """The line for templates that are full."""

    hold_minutes: Annotated[float, Field(gt=0, le=1440)] = 10
    """How long a freed place is held for the first in line."""
    max_hours: Annotated[float, Field(gt=0, le=720)] = 24
    """How long someone stays in line before their place lapses."""


class Bookings(Section):
    """Seats that are booked ahead for a workshop."""

    lapse_minutes: Annotated[float, Field(gt=0, le=1440)] = 30
    """How long after the start a seat that nobody has taken is kept."""
    warm_minutes: Annotated[float, Field(gt=0, le=1440)] = 15
    """How long before the start the seats are cleared and opened, and nodes are brought up."""


class Catalog(Section):
    pools: dict[Name, Pool] = {}
    templates: dict[Name, Template] = Field(default={}, max_length=500)
    quotas: Quotas = Quotas()
    teams: dict[Name, Team] = {}
    approvals: dict[Name, ApprovalRule] = {}
    waitlist: Waitlist = Waitlist()
    bookings: Bookings = Bookings()
    rates: Rates = Rates()
    currency: Currency | None = None
    time_zone: ZoneInfo | None = None
    """Where days, weeks and months begin. By default, the zone of the hub's machine."""
    mode: Annotated[Literal["enforce", "observe"], ANY_CASE] = "enforce"
    pilot_groups: Names = []
    """Under `mode: observe`, those for whom limits hold already."""

    def local_time(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment, UTC).astimezone(self.time_zone)

    def pool_of(self, template: Template) -> Pool | None:
        return self.pools[template.pool] if template.pool else None
