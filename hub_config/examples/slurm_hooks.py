"""Lends a closed pool's nodes to Slurm, which must know them by the same names.

Add this to jupyterhub_config.py, and give the pool `hours: {batch: {external: true}}`. The hub
needs Slurm's commands, and an administrator's rights there. To begin, drain the nodes once with the
reason below.
"""

import re
import subprocess

c = get_config()  # noqa: F821 - JupyterHub supplies it

REASON = "jupyterhub"


def slurm(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr.strip()}")
    return done.stdout


def why_drained(node):
    reason = re.search(
        r"^\s*Reason=(.*?)(?: \[.*\])?$", slurm("scontrol", "show", "node", node), re.M
    )
    return reason and reason[1]


def lend_to_slurm(handover):
    for node in handover.nodes:
        if why_drained(node) == REASON:  # one that an admin has drained stays so
            slurm("scontrol", "update", f"NodeName={node}", "State=UNDRAIN")


def take_back_from_slurm(handover):
    for node in handover.nodes:
        if not why_drained(node):
            slurm("scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={REASON}")
    nodes = f"--nodelist={','.join(handover.nodes)}"
    listing = slurm("squeue", "--all", "--noheader", "--format=%A %T", nodes)
    jobs = dict(line.split() for line in listing.splitlines())
    if not handover.seconds_left:
        for job, state in jobs.items():
            if state != "COMPLETING":
                try:
                    slurm("scontrol", "requeue", job)
                except RuntimeError:  # an interactive job, or one that forbids it
                    slurm("scancel", job)
    return not jobs  # False has the hub ask again


c.HandoverHooks.closing_hook = lend_to_slurm
c.HandoverHooks.opening_hook = take_back_from_slurm
