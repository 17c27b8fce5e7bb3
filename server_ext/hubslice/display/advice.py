"""Advice in words."""

from hubslice.advice import Needs
from hubslice.display import quantities
from hubslice.hub.client import Json


def describe_advice(needs: Needs, template: Json, run: Json, gpu_remark: str) -> dict[str, str]:
    name, gpu = template["display_name"], template["gpu"]
    step = f"Pick {name} at your next start."
    if needs.gpu_memory:
        found = f"peaked at {quantities.size(max(needs.gpu_memory))} of GPU memory{gpu_remark}"
        step += " With less compute, heavy work takes longer."
    elif run["gpu"]:
        found = f"has not used its GPU{gpu_remark}"
    else:
        found = f"peaked at {quantities.size(needs.memory)} of memory"
    offer = f"A {gpu['profile']} slice" if gpu and gpu["profile"] and gpu["count"] == 1 else name
    free = template["free"]
    supply = f", and {free} {'is' if free == 1 else 'are'} free" if free else ""
    return {"text": f"This run {found}. {offer} would do{supply}.", "detail": step}
