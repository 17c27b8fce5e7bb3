"""Our values as the REST API gives them."""

import zlib
from typing import cast, overload

from hubslice_config import Catalog
from hubslice_config.gpu_requests import gpus_in
from hubslice_config.quantities import GIB

from ..admission.sizing import Sized
from ..notices.notice import Notice, Text
from ..policy.quota import Limit
from ..policy.stops import SHRINK, Stop
from ..policy.words import sentence
from .answers import common, notices, quota, servers


@overload
def iso(moment: int, catalog: Catalog) -> str: ...
@overload
def iso(moment: int | None, catalog: Catalog) -> str | None: ...
def iso(moment: int | None, catalog: Catalog) -> str | None:
    return None if moment is None else catalog.local_time(moment).isoformat()


def parts_model(text: Text, catalog: Catalog) -> common.TextParts:
    return tuple(p if isinstance(p, str) else common.Moment(iso(p.at, catalog)) for p in text)


def notice_model(notice: Notice, catalog: Catalog, hub_url: str) -> notices.Notice:
    return notices.Notice(
        id=zlib.crc32(notice.key.encode()),
        key=notice.key,
        at=iso(notice.at, catalog),
        kind=notice.kind,
        level=notice.level,
        code=notice.code,
        message=notice.message,
        parts=parts_model(notice.text, catalog),
        url=f"{hub_url}hubslice/line" if notice.kind == "offer" else "",
        upgrade=notice.upgrade,
    )


def limit_model(limit: Limit, catalog: Catalog) -> quota.Limit:
    budget = limit.budget
    return quota.Limit(
        scope=limit.scope,
        resource=limit.resource,
        used=limit.used,
        limit=limit.limit,
        per=cast(quota.Per, budget.per) if budget else None,
        resets=iso(budget.window.end, catalog) if budget else None,
        currency=budget.currency if budget else None,
    )


def stop_model(stop: Stop | None, catalog: Catalog) -> servers.Stop | None:
    if stop is None:
        return None
    return servers.Stop(iso(stop.at, catalog), sentence(stop.reason), shrinks=stop.code == SHRINK)


def gpu_model(size: Sized) -> servers.Gpu | None:
    for gpu in gpus_in(size.pod.requests, size.priced.gpu):
        return servers.Gpu(
            label=gpu.label,
            profile=gpu.profile,
            cards=gpu.cards,
            memory=gpu.memory_gb and gpu.memory_gb * GIB,
            count=gpu.count,
            shared=gpu.shared,
        )
    return None
