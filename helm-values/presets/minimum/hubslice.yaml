# The minimum preset. At once, it holds ten CPU workspaces of any size.
#
# The templates' sizes are those of Dell's validated design for cnvrg.io. The node sizes below are
# not Dell's: HubSlice derives them, as the templates that a node hosts plus room for the system and
# DaemonSets. The hub's own pods need room too.

pools:
  # 5 nodes of 36 cores and 72 GiB. Each hosts at least 2 workspaces.
  cpu:
    labels: {pool: cpu}

templates:
  default:
    display_name: Default
    description: Reading, writing and trying things out.
    pool: cpu
    cpu: 1
    memory: 1Gi
    default: true
  cpu-small:
    display_name: CPU, small
    description: Everyday analysis.
    pool: cpu
    cpu: 4
    memory: 8Gi
  cpu-medium:
    display_name: CPU, medium
    description: Preparing data.
    pool: cpu
    cpu: 8
    memory: 16Gi
  cpu-large:
    display_name: CPU, large
    description: Large data and classical models.
    pool: cpu
    cpu: 16
    memory: 32Gi

quotas:
  # For each person: enough for any one template.
  default:
    cpu: 16
    memory: 32Gi
