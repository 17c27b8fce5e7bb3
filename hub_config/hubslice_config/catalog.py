"""The catalog's schema."""

import re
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
    Verbatim,
    typed_as,
)
from .gpu_facts import MODELS, canonical_mig, find_model, mig_share, vgpu_share
from .idleness import IdleReclaim
from .opening_hours import OpeningHours, PoolHours
from .quotas import Quotas, Team, TypedPeriod

Hours = Annotated[float, Field(gt=0, le=100_000)]
CardName = Annotated[Text, typed_as("text", examples=[model.name for model in MODELS])]


class Toleration(Section):
    """Lets pods onto tainted nodes, as in Kubernetes."""

    key: LabelKey | None = None
    """The taint's key. Without one, `Exists` tolerates every taint."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """Whether the taint's value must be `value`, or may be any."""
    value: LabelValue | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. By default, any."""
    tolerationSeconds: int | None = None  # noqa: N815 - as Kubernetes spells it
    """How long a pod may stay after a `NoExecute` taint is set."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("a toleration with operator Exists takes no value")
        if self.operator == "Equal" and not self.key:
            raise ValueError("a toleration needs a key, or operator Exists")
        return self


class PoolGpu(Section):
    """How a pool's nodes offer their GPUs."""

    model: CardName | None = None
    """Such as `A100-80GB`, `H100-NVL` or `T4`. MIG needs a model that HubSlice knows; otherwise any
    name will do."""
    mig: Annotated[Literal["mixed", "single", "vgpu"], ANY_CASE] | None = None
    """How the cards are divided. Absent for whole cards."""
    profile: Text | None = None
    """The one size that a `single` or `vgpu` pool offers."""
    replicas: PositiveInt = 1
    """Time-shares of each card or slice."""
    renamed: bool = False
    """Whether time-shares are offered as `<resource>.shared`."""
    resource: ResourceName = "nvidia.com/gpu"
    """What pods ask for. Under `mixed`, a slice's size names its resource."""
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
            given = f", not {self.model!r}" if self.model else ": give model"
            raise ValueError(f"MIG needs one of the models {capable}{given}")
        if self.renamed and self.replicas == 1:
            raise ValueError("renamed applies to time-slicing: give replicas too")
        if self.profile and self.mig not in ("single", "vgpu"):
            raise ValueError("profile applies only to mig: single and mig: vgpu")
        _ = self.share  # refuses a size that the card does not have
        return self


class Autoscale(Section):
    """Says that the cluster adds nodes to a pool, so that starts are not refused as full."""

    max_nodes: PositiveInt
    """The pool can grow to this size, even from zero."""


class Rates(Section):
    """What an hour costs, for each core, GiB and whole card."""

    cpu: Number | None = None
    """For a core."""
    memory: Number | None = None
    """For a GiB."""
    gpu: Number | None = None
    """For a whole card. A slice costs its share."""

    def stated(self) -> dict[str, Fraction]:
        return {unit: rate for unit, rate in self if rate is not None}


class Pool(Section):
    """Nodes that are alike, found by their labels."""

    labels: dict[LabelKey, LabelValue] = {}
    """Select the pool's nodes."""
    tolerations: list[Toleration] = []
    """Added to the hub's own."""
    gpu: PoolGpu | None = None
    """Absent where the nodes have no GPU."""
    autoscale: Autoscale | None = None
    """Absent where the number of nodes is fixed."""
    hours: PoolHours | None = None
    """When it is open to notebooks. By default, always."""
    rates: Rates = Rates()
    """In place of the catalog's own."""
    formerly: Names = []
    """Its former names. Needed only if its labels change in the same edit."""


class CpuSize(Size[Cores]):
    """Cores: one amount, a guarantee and a limit apart, or a range that the user chooses from."""


class MemorySize(Size[Bytes]):
    """Memory: one amount, a guarantee and a limit apart, or a range that the user chooses from."""


class TemplateGpu(Section):
    """The GPUs of a template."""

    count: NonNegativeInt = 1
    """Cards, slices or time-shares, whichever the pool offers."""
    mig: MigName | None = None
    """The size of a slice, such as `1g.10gb`."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        names_a_slice = isinstance(value, str) and re.match(r"\s*\d\s*[gG]", value)
        return {"mig" if names_a_slice else "count": value}


class ImageChoice(Section):
    """An image that the user may choose."""

    image: Text
    """Its name and tag."""
    display_name: Text | None = None
    """Shown in the list. By default, its key."""
    default: bool = False
    """Selected at first."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"image": value}


class BeforeStop(Section):
    """Runs in the notebook's container when the server is stopped."""

    command: Annotated[list[Verbatim], Field(min_length=1)] | Text
    """A list, or a line for `sh -c`."""
    grace: Annotated[int, Field(gt=0, le=3600)] = 30
    """Seconds that it may take."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"command": value}


class Template(Section):
    """What a user can start."""

    pool: Name | None = None
    """Where it runs. Without one, on any node that fits."""
    display_name: Text | None = None
    """The title of its card. By default, its name."""
    description: Text = ""
    """Plain text on what it suits."""
    category: Text | None = None
    """The heading above its card. By default, `CPU` or `GPU`."""
    default: bool = False
    """Selected at first, and started when no template is named."""
    groups: Names | None = None
    """Only members of these hub groups see it. Letter case is ignored."""
    on_request: bool = False
    """Starts only with an approved request."""
    cpu: CpuSize | None = None
    """Absent, the hub's own settings hold."""
    memory: MemorySize | None = None
    """Absent, the hub's own settings hold."""
    gpu: TemplateGpu | None = None
    """Absent for none."""
    resources: dict[ResourceName, PositiveInt] = {}
    """Other extended resources, such as `aws.amazon.com/neuron`."""
    image: Text | None = None
    """In place of the hub's own."""
    images: dict[Name, ImageChoice] = {}
    """A choice of images, in place of `image`."""
    environment: dict[Text, Verbatim] = {}
    """Variables, taken literally, braces included."""
    shm: Bytes | None = None
    """The size of `/dev/shm`, in place of the hub's own mount. It counts against the memory
    limit."""
    rate: Number | None = None
    """The cost of an hour, in place of the pool's rates."""
    max_hours: Hours | None = None
    """How long a run may last. By default, there is no limit."""
    extend_to_hours: Hours | None = None
    """How long its owner may make a run, by extending it."""
    before_stop: BeforeStop | None = None
    """In place of the hub's own `preStop` hook."""
    restart: Annotated[Literal["never", "on_node_loss"], ANY_CASE] = "never"
    """With `on_node_loss`, a server that ends with its node is started again on another."""
    hours: OpeningHours | None = None
    """When it may run, within the hours of its pool."""
    idle: IdleReclaim | None = None
    """Releases its GPU when that is idle. By default, never."""
    kubespawner_override: dict[str, Any] = {}
    """Raw KubeSpawner settings, applied over the rest."""
    formerly: Names = []
    """Its former names. Needed only if more than its name changes in the same edit."""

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
    """For members of these hub groups. By default, for everyone."""
    templates: Names | None = None
    """For these templates. By default, for any."""
    cpu: Cores | None = None
    """The most cores that a server may grow to."""
    memory: Bytes | None = None
    """The most memory that a server may grow to."""
    max_hours: Hours
    """The longest request that it approves."""
    cap_hours: Hours
    """For each person in a period, so that asking again and again does not make it permanent."""
    per: TypedPeriod
    """The period of `cap_hours`."""
    only_when_free: bool = False
    """Approves only while the cluster has room for it."""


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
    """Pools, templates and quotas. Every key is optional."""

    pools: dict[Name, Pool] = {}
    """Kinds of node, by name."""
    templates: dict[Name, Template] = Field(default={}, max_length=500)
    """What users can start, by name, in the picker's order."""
    quotas: Quotas = Quotas()
    """The limits of each person."""
    teams: dict[Name, Team] = {}
    """The limits that groups share, by the team's name."""
    approvals: dict[Name, ApprovalRule] = {}
    """Rules that approve requests at once, by name."""
    waitlist: Waitlist = Waitlist()
    """How the line for full templates works."""
    bookings: Bookings = Bookings()
    """How booked seats are kept."""
    rates: Rates = Rates()
    """Prices, where a pool or template has none of its own."""
    currency: Currency | None = None
    """Of rates and cost budgets, such as `EUR`. Required with rates."""
    time_zone: ZoneInfo | None = None
    """Where days, weeks and months begin. By default, the zone of the hub's machine."""
    mode: Annotated[Literal["enforce", "observe"], ANY_CASE] = "enforce"
    """Under `observe`, a start that breaks a limit is recorded and not refused."""
    pilot_groups: Names = []
    """Under `mode: observe`, those for whom limits hold already."""

    def local_time(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment, UTC).astimezone(self.time_zone)

    def title_of(self, template: str) -> str:
        """Also for one that has left the catalog."""
        known = self.templates.get(template)
        return (known and known.display_name) or template

    def pool_of(self, template: Template) -> Pool | None:
        return self.pools[template.pool] if template.pool else None
