"""The schema of the file that `hubslice plan` reads."""

from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter, model_validator

from hubslice_config.fields import Bytes, Cores, Name, Number, Section, Text, did_you_mean
from hubslice_config.gpu_facts import MODELS, GpuModel, canonical_mig, find_model
from hubslice_config.quantities import parse_count, parse_number

from .resources import Resources, system_overhead

MAX_TEAMS = 1000
MAX_COUNT = 1_000_000
_DAEMON_PODS = 10


def _count(typed: object, least: int, most: int) -> int:
    count = int(parse_count(typed))
    if not least <= count <= most:
        raise ValueError(f"{typed!r} is not from {least} to {most}")
    return count


def _whole(least: int, most: int = MAX_COUNT) -> PlainValidator:
    return PlainValidator(lambda typed: _count(typed, least, most))


def _above_zero(amount: Any) -> Any:
    if not amount:
        raise ValueError("must be above 0")
    return amount


def _share(typed: object) -> Fraction:
    text = str(typed).strip()
    share = parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if share > 1:
        raise ValueError(f"{typed!r} is more than everyone; write a share, such as 0.5 or 50%")
    return share


def _teams(typed: object) -> list[str]:
    if not isinstance(typed, list):
        return [f"team-{number + 1}" for number in range(_count(typed, 1, MAX_TEAMS))]
    names = TypeAdapter(list[Name]).validate_python(typed)
    if not 0 < len({name.casefold() for name in names}) == len(names) <= MAX_TEAMS:
        raise ValueError(f"name 1 to {MAX_TEAMS} teams, each once")
    return names


def _mig_model(typed: str) -> str:
    model = find_model(typed)
    if not (model and model.profiles):
        capable = [known.name for known in MODELS if known.profiles]
        raise ValueError(f"{typed!r} is not a card with MIG; {did_you_mean(typed, capable)}")
    return typed


Count = Annotated[int, _whole(0)]
ModelAsTyped = Annotated[Text, AfterValidator(_mig_model)]
SizeAsTyped = Annotated[Text, AfterValidator(lambda typed: canonical_mig(typed) and typed)]
SomeCores = Annotated[Cores, AfterValidator(_above_zero)]
SomeBytes = Annotated[Bytes, AfterValidator(_above_zero)]


class Sized(Section):
    cpu: SomeCores
    memory: SomeBytes

    @property
    def size(self) -> Resources:
        return Resources.of(self.cpu, self.memory)


class Workspaces(Sized):
    active: Annotated[Fraction, PlainValidator(_share)] = Fraction(1)
    """The share of people who are logged in at once."""


class Services(Sized):
    per_team: Count


class Training(Section):
    gpus: Count
    """The whole pool, which the teams share equally."""
    jobs_per_team_per_week: Annotated[Number, AfterValidator(_above_zero)] | None = None
    model: Text | None = None


class NodeShape(Sized):
    """A machine at its nominal size."""

    gpus: Annotated[int, _whole(0, 64)] = 0
    model: Text | None = None
    max_pods: Annotated[int, _whole(_DAEMON_PODS + 1, 1000)] = 110

    @property
    def most_pods(self) -> int:
        return self.max_pods - _DAEMON_PODS

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model and not self.gpus:
            raise ValueError(f"say how many {self.model} it has, as in gpus: 4")
        return self


class Overhead(Section):
    """What each node keeps for the system, the kubelet and DaemonSets."""

    cpu: Cores | None = None
    memory: Bytes | None = None


class Oversubscribe(Section):
    cpu: Number = Fraction(1)
    """The cores that are promised for each one that is reserved."""

    @classmethod
    def shorthand(cls, value: object) -> object:
        return {"cpu": value}

    @model_validator(mode="before")
    @classmethod
    def _refuse_memory(cls, value: object) -> object:
        if isinstance(value, dict) and "memory" in value:
            raise ValueError("memory is never oversubscribed: a node that runs out kills servers")
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 1 <= self.cpu <= 100:
            raise ValueError("cpu must be from 1, for none, to 100")
        return self


class Workload(Section):
    teams: Annotated[list[str], PlainValidator(_teams)] = []
    """How many, or their names."""
    people_per_team: Count | None = None
    workspaces: Workspaces | None = None
    services: Services | None = None
    training: Training | None = None
    slices: dict[ModelAsTyped, dict[SizeAsTyped, Count]] = {}
    """By card model, how many of each size."""
    nodes: dict[Name, NodeShape] = Field(default={}, max_length=100)
    overhead: Overhead = Overhead()
    oversubscribe: Oversubscribe = Oversubscribe()

    @property
    def wanted_slices(self) -> dict[GpuModel, dict[str, int]]:
        """Two spellings of one model or size add up."""
        wanted: dict[GpuModel, dict[str, int]] = {}
        for typed, counts in self.slices.items():
            model = find_model(typed)
            for size, count in counts.items():
                if model and count:
                    own, name = wanted.setdefault(model, {}), canonical_mig(size)
                    own[name] = own.get(name, 0) + count
        return wanted

    def usable(self, shape: NodeShape) -> Resources:
        kept, (cores, memory) = self.overhead, system_overhead(shape.size)
        return shape.size.less(
            Resources(
                cores if kept.cpu is None else int(kept.cpu * 1000),
                memory if kept.memory is None else kept.memory,
            )
        )

    def reserved(self, pod: Sized) -> Resources:
        """Only cores are oversubscribed."""
        return pod.size._replace(millicores=max(1, int(pod.cpu * 1000 / self.oversubscribe.cpu)))

    def gpu_shapes(self, model: str | None) -> dict[str, NodeShape]:
        """The shapes with that card, or with any."""
        return {
            name: shape
            for name, shape in self.nodes.items()
            if shape.gpus and (model is None or _card(shape.model or "") == _card(model))
        }


def _card(typed: str) -> str:
    model = find_model(typed)
    return (model.name if model else typed).casefold()
