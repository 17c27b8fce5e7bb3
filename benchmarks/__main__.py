"""Runs the named benchmarks, or all of them, and prints a Markdown table."""

import importlib
import pkgutil
import sys

import benchmarks

HELPERS = {"__main__", "figures", "workloads"}
VERDICTS = {True: "yes", False: "**no**", None: ""}
names = sys.argv[1:] or sorted(
    {module.name for module in pkgutil.iter_modules(benchmarks.__path__)} - HELPERS
)
print("| What | HubSlice | Peer | Goal | Met |\n|---|---|---|---|---|")
for name in names:
    for figure in importlib.import_module(f"benchmarks.{name}").run():
        print("|", " | ".join([*figure[:-1], VERDICTS[figure.met]]), "|", flush=True)
