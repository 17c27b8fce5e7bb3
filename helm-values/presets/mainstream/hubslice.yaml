# The mainstream preset. At once, it holds four training and four inference workspaces, two of each
# size, and four CPU ones of any size.
#
# The templates' sizes are those of Dell's validated design for cnvrg.io. The node sizes below are
# not Dell's: HubSlice derives them, as the templates that a node hosts plus room for the system and
# DaemonSets. The hub's own pods need room too.
#
# Each GPU node is a virtual machine that offers its vGPU as one nvidia.com/gpu. For nodes with MIG
# slices of their own, write `mig: single` and a profile such as 3g.40gb. Dell gives gpu-train-large
# and gpu-infer-medium less memory than their vGPU has, so `hubslice check` warns of both: if you
# can, give them and their nodes more.

pools:
  # 2 nodes of 36 cores and 72 GiB. Each hosts at least 2 workspaces.
  cpu:
    labels: {pool: cpu}
  # 2 nodes of 20 cores and 72 GiB. Each has a grid_a100d-3-40c, and hosts one workspace.
  gpu-train-medium:
    labels: {pool: gpu-train-medium}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    gpu: {model: A100-80GB, mig: vgpu, profile: A100D-3-40C}
  # 2 nodes of 36 cores and 72 GiB. Each has a grid_a100d-7-80c, and hosts one workspace.
  gpu-train-large:
    labels: {pool: gpu-train-large}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    gpu: {model: A100-80GB, mig: vgpu, profile: A100D-7-80C}
  # 2 nodes of 12 cores and 24 GiB. Each has a grid_a100d-1-10c, and hosts one workspace.
  gpu-infer-small:
    labels: {pool: gpu-infer-small}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    gpu: {model: A100-80GB, mig: vgpu, profile: A100D-1-10C}
  # 2 nodes of 12 cores and 24 GiB. Each has a grid_a100d-2-20c, and hosts one workspace.
  gpu-infer-medium:
    labels: {pool: gpu-infer-medium}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    gpu: {model: A100-80GB, mig: vgpu, profile: A100D-2-20C}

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
  gpu-train-medium:
    display_name: Training, medium
    description: Models that train in 40 GB.
    pool: gpu-train-medium
    cpu: 16
    memory: 64Gi
    gpu: {count: 1}
  gpu-train-large:
    display_name: Training, large
    description: Models that need a whole card.
    pool: gpu-train-large
    cpu: 32
    memory: 64Gi
    gpu: {count: 1}
  gpu-infer-small:
    display_name: Inference, small
    description: Models that run in 10 GB.
    pool: gpu-infer-small
    cpu: 8
    memory: 16Gi
    gpu: {count: 1}
  gpu-infer-medium:
    display_name: Inference, medium
    description: Models that run in 20 GB.
    pool: gpu-infer-medium
    cpu: 8
    memory: 16Gi
    gpu: {count: 1}

quotas:
  # For each person: enough for any one template.
  default:
    cpu: 32
    memory: 64Gi
    gpus: 1
