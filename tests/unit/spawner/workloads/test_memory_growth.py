"""A server that has come and gone leaves nothing behind in the hub's memory."""

import gc
import json

from tests.support.simulation import Simulation


def entries_held_by(*roots):
    """In all the dicts, lists and sets that our objects lead to."""
    seen, found, entries = set(), list(roots), 0
    while found:
        thing = found.pop()
        is_collection = isinstance(thing, dict | list | set)
        if id(thing) not in seen and (is_collection or "hubslice" in type(thing).__module__):
            seen.add(id(thing))
            entries += len(thing) if is_collection else 0
            found += gc.get_referents(thing)
    return entries


async def test_starts_and_stops_leave_nothing_behind(tmp_path):
    catalog = {"templates": {"timed": {"cpu": 1, "max_hours": 2}}}
    async with Simulation(catalog, f"sqlite:///{tmp_path}/store.sqlite") as hub:
        events = hub.parts.pods.events("hub")
        await hub.parts.tasks.cancel_all()

        async def held_after(rounds):
            for _ in range(rounds):
                await hub.start("ann", "timed")
                pod = hub.pods["hub/ann-"]["metadata"]
                event = {"metadata": {"name": pod["uid"]}, "involvedObject": pod}
                events.watch.handle(json.dumps({"type": "ADDED", "object": event}).encode())
                await hub.tick(60)
                hub.delete("ann")
                await hub.tick(60)
            # The watch keeps each event's name until Kubernetes drops it.
            events.watch._generations.clear()
            return entries_held_by(hub.parts, *hub._workers)

        assert await held_after(5) == await held_after(10)
