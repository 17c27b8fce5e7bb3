# Notebooks have the GPUs on weekdays from 06:00 to midnight. Otherwise, Jobs in the namespace
# `batch` have four fifths of the nodes. Copy `hours` to a pool of your own catalog.
time_zone: Europe/Berlin

pools:
  a100:
    labels: {pool: a100}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    gpu: {model: A100-80GB, mig: mixed}
    hours:
      open: 06:00-24:00
      days: mon-fri
      holidays: [12-24..01-01]
      keep: 20%
      batch: {namespaces: [batch], notice_minutes: 15}

templates:
  small: {cpu: 1, memory: 2Gi, default: true}
  slice: {pool: a100, cpu: 2, memory: 8Gi, gpu: {mig: 1g.10gb}}
  train: {pool: a100, cpu: 16, memory: 64Gi, gpu: {mig: 3g.40gb}, shm: 8Gi, on_request: true}

quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 1}
