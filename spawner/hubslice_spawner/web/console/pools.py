"""Each pool's nodes with their cards and slices, free or held."""

from collections import Counter
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from hubslice_config.gpu_requests import GpuRequest, gpus_in

from ...cluster.amounts import Amounts, add
from ...cluster.node_marks import CLOSED
from ...cluster.placement import NodeFacts, is_passing
from ...cluster.pools import PRODUCT, Membership, NodePools
from ...pacing import in_turns
from ...parts import Parts
from ..answers import console as answers
from ..answers.common import Number
from ..forms import Name
from .holders import Holders, is_promise, occupants_on
from .listing import SortedListing
from .viewer import Viewer

NO_POOL = "-"
"""Stands for the nodes that are in none. No pool can have this name."""


class PoolsQuery(SortedListing):
    sort: Literal["gpus", "free_gpus", "free_cpu", "name"] = "gpus"
    pool: Name = ""
    node: Name = ""


class _Stock(NamedTuple):
    """Of one node or a whole pool, by resource."""

    offered: Amounts
    held: Amounts
    promised: Amounts
    free: Amounts


class _Sees(NamedTuple):
    nodes: bool
    pods: bool


class _Node(NamedTuple):
    facts: NodeFacts
    member: Membership
    stock: _Stock
    in_service: bool
    closed: bool


async def list_pools(viewer: Viewer, query: PoolsQuery) -> answers.Pools:
    parts, holders = viewer.parts, Holders(viewer)
    sees = _Sees(parts.nodes.live, parts.view.knows_capacity)
    pools = NodePools(parts.catalog)
    totals = {name: _Stock({}, {}, {}, {}) for name in [*parts.catalog.pools, NO_POOL]}
    openings = {
        name: parts.schedule.opening(parts.catalog, "", name, parts.clock())
        for name in parts.catalog.pools
    }
    closed = {name for name, opening in openings.items() if opening.closed}
    hours = {name: it.note for name, it in openings.items() if it.opens_at or not it.closed}
    counts: Counter[str] = Counter()
    found: list[tuple[Any, _Node]] = []
    nodes = parts.occupancy.nodes if sees.nodes else _nodes_of_our_servers(parts)
    async for name, facts in in_turns(sorted(nodes.items())):
        node = _take_stock(parts, facts, pools.of(facts), closed)
        own = node.member.pools or [NO_POOL]
        for pool in own:
            counts[pool] += 1
            for total, amounts in zip(totals[pool], node.stock, strict=True):
                add(total, amounts)
            if pool in closed:  # though the node may be open as part of a narrower pool
                totals[pool].free.clear()
        if (
            query.pool in ("", *own)
            and query.node in ("", name)
            and _matches(query, facts, holders)
        ):
            found.append((_sort_value(node, query.sort), node))

    listed = query.sorted(found, lambda pair: pair[0])
    pool_models = [
        answers.Pool(
            name,
            *_stock_models(total, None if name == NO_POOL else pools.unit_of(name), sees),
            nodes=counts[name] if sees.nodes else None,
            closed=name in closed,
            hours=hours.get(name, ""),
        )
        for name, total in totals.items()
        if name != NO_POOL or counts[name]
    ]
    node_models = [
        _node_model(node, holders, sees) async for _, node in in_turns(query.page_of(listed))
    ]
    return answers.Pools(*query.extent(listed), *sees, pool_models, node_models)


def _nodes_of_our_servers(parts: Parts) -> dict[str, NodeFacts]:
    """All that is known of nodes by a hub that may not list them."""
    labels: dict[str, dict[str, str]] = {}
    for server in parts.pods.by_key.values():
        if server.node and not server.finished:
            pool = parts.catalog.pools.get(server.stamp.pool or "")
            labels.setdefault(server.node, {}).update(pool.labels if pool else {})
    return {name: NodeFacts(name, known, (), {}) for name, known in labels.items()}


def _take_stock(
    parts: Parts, facts: NodeFacts, member: Membership, closed_pools: set[str]
) -> _Node:
    held: Amounts = {}
    promised: Amounts = {}
    for key, takes in occupants_on(parts, facts):
        add(promised if is_promise(key) else held, takes)
    closed = CLOSED in facts.labels or not closed_pools.isdisjoint(member.pools[:1])
    in_service = not any(map(is_passing, facts.taints))
    free = {
        resource: max(amount - held.get(resource, 0) - promised.get(resource, 0), 0)
        for resource, amount in facts.allocatable.items()
        if in_service and not closed
    }
    return _Node(facts, member, _Stock(facts.allocatable, held, promised, free), in_service, closed)


def _matches(query: PoolsQuery, node: NodeFacts, holders: Holders) -> bool:
    return query.finds(node.name) or query.finds(node.name, *holders.words_on(node))


def _sort_value(node: _Node, sort: str) -> Any:
    match sort:
        case "gpus":
            return node.member.cards(node.stock.held), node.member.cards(node.stock.offered)
        case "free_gpus":
            return node.member.cards(node.stock.free)
        case "free_cpu":
            return node.stock.free.get("cpu", 0)
    return node.facts.name


def _node_model(node: _Node, holders: Holders, sees: _Sees) -> answers.Node:
    return answers.Node(
        node.facts.name,
        *_stock_models(node.stock, node.member.unit, sees),
        pools=list(node.member.pools),
        product=node.facts.labels.get(PRODUCT),
        in_service=node.in_service,
        closed=node.closed,
        holders=holders.on(node.facts),
    )


def _stock_models(
    stock: _Stock, gpu: GpuRequest | None, sees: _Sees
) -> tuple[answers.Stock, answers.Stock, list[answers.GpuStock]]:
    """Of cores, of memory, and of each kind of GPU."""

    def figures(
        resource: str, unit: Fraction | int = 1
    ) -> tuple[Number | None, Number, Number, Number | None]:
        total, held, promised, free = (part.get(resource, 0) * unit for part in stock)
        return total if sees.nodes else None, held, promised, free if sees.pods else None

    present = add(add(dict(stock.offered), stock.held), stock.promised)
    kinds = sorted(gpus_in(present, gpu), key=lambda kind: (kind.share, kind.resource))
    return (
        answers.Stock(*figures("cpu", Fraction(1, 1000))),
        answers.Stock(*figures("memory")),
        [answers.GpuStock(*figures(it.resource), it.resource, it.unit_label) for it in kinds],
    )
