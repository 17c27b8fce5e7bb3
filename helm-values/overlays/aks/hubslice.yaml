# Change the labels' values to the names of your node pools, and max_nodes to their autoscaler's.
x-gpu-taint: &gpu-taint [{key: sku, value: gpu, effect: NoSchedule}]

pools:
  cpu:
    labels: {kubernetes.azure.com/agentpool: notebooks}
    autoscale: {max_nodes: 10}
  t4:  # Standard_NC8as_T4_v3
    labels: {kubernetes.azure.com/agentpool: t4}
    tolerations: *gpu-taint
    gpu: {model: T4}
    autoscale: {max_nodes: 4}
  a100:  # Standard_NC24ads_A100_v4, made with the GPU instance profile MIG1g; the plugin's strategy is single
    labels: {kubernetes.azure.com/agentpool: a100}
    tolerations: *gpu-taint
    gpu: {model: A100-80GB, mig: single, profile: 1g.10gb}

templates:
  small: {pool: cpu, cpu: 1, memory: 2Gi, default: true}
  slice: {pool: a100, cpu: 3, memory: 24Gi, gpu: 1, description: A seventh of an A100.}
  t4: {pool: t4, cpu: 6, memory: 32Gi, gpu: 1, shm: 4Gi, max_hours: 12, description: A whole T4.}

quotas:
  default: {cpu: 8, memory: 32Gi, gpus: 1}
