"""What runs inside the node agent's process. `agent.NodeAgent` starts it."""

# Pod annotations that steer the agent.
FROZEN = "local.hubslice/frozen"  # "true": leave this pod, and its deletion, to the test
PULL_SECONDS = "local.hubslice/pull-seconds"  # how long its image takes to pull

READY_MESSAGE = "Watching pods"
SHUTDOWN_GRACE = 3  # seconds that notebooks get when the agent itself is stopped
