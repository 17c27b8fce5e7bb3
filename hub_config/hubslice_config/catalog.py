"""The catalog's schema."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from .fields import (
    Bytes,
    BytesLimit,
    CardsLimit,
    Cores,
    CoresLimit,
    LabelKey,
    LabelValue,
    Name,
    Names,
    ResourceName,
    Section,
    Size,
    Text,
)
from .gpu_facts import MODELS, canonical_mig, find_model, mig_share, vgpu_share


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
    mig: Literal["mixed", "single", "vgpu"] | None = None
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


class Pool(Section):
    """Nodes that are alike, found by their labels."""

    labels: dict[LabelKey, LabelValue] = {}
    tolerations: list[Toleration] = []
    """Added to the hub's own."""
    gpu: PoolGpu | None = None
    autoscale: Autoscale | None = None


class TemplateGpu(Section):
    count: NonNegativeInt = 1
    mig: Annotated[Text, AfterValidator(canonical_mig)] | None = None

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
    kubespawner_override: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.image and self.images:
            raise ValueError("give image or images, not both")
        if self.default and self.on_request:
            raise ValueError("the default template cannot be on_request")
        return self


class Quota(Section):
    """Limits over all of one person's servers. `unlimited` lifts one."""

    cpu: CoresLimit = None
    memory: BytesLimit = None
    gpus: CardsLimit = None


class Quotas(Section):
    default: Quota = Quota()
    groups: dict[Text, Quota] = {}
    users: dict[Text, Quota] = {}

    def limits_for(self, user: str, groups: Iterable[str]) -> dict[str, Fraction | None]:
        """Each resource by itself: the user's, else the most generous group's, else the default."""
        member_of = {group.casefold() for group in groups}
        tiers = (
            [self.users[user]] if user in self.users else [],
            [quota for group, quota in self.groups.items() if group.casefold() in member_of],
            [self.default],
        )
        limits: dict[str, Fraction | None] = dict.fromkeys(Quota.model_fields)
        for resource in limits:
            for tier in tiers:
                if named := [getattr(q, resource) for q in tier if resource in q.model_fields_set]:
                    limits[resource] = None if None in named else max(named)
                    break
        return limits


class Catalog(Section):
    pools: dict[Name, Pool] = {}
    templates: dict[Name, Template] = Field(default={}, max_length=500)
    quotas: Quotas = Quotas()

    def pool_of(self, template: Template) -> Pool | None:
        return self.pools[template.pool] if template.pool else None
